/** Gets the entries from the daemon, or with none running reads the files here. */
import { lstatSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import type { ConfigRow } from '../config-store/inventory.js';
import { ask, NoDaemon } from '../control/client.js';
import type { ConfigTarget } from '../control/config-requests.js';
import { accountOf } from '../host/accounts.js';
import { attempt } from '../host/attempt.js';
import { becomeUser } from '../host/become-user.js';
import { findHomes } from '../host/homes.js';
import { rawPath, realPath } from '../host/real-path.js';
import { workspaceAt } from '../host/workspace.js';
import { toBytes } from '../policy/bytes.js';
import type { Bytes } from '../policy/model.js';
import { CommandError, EXIT } from './exit.js';

export interface Listing {
  rows: ConfigRow[];
  cut: boolean;
  /** Without it, nothing is known of trust, writers or rules. */
  fromDaemon: boolean;
}

/** A link to a directory is followed. A link to a file is not, since it is the link that an agent would meet. */
export function realName(written: string): Bytes {
  const path = toBytes(resolve(written));
  return attempt(() => statSync(rawPath(path)))?.isDirectory()
    ? realPath(path)
    : join(realPath(dirname(path)), basename(path));
}

export function targetAt(path: Bytes): ConfigTarget | undefined {
  const found = attempt(() => lstatSync(rawPath(path)));
  if (!found) return undefined;
  const isDirectory = found.isDirectory();
  return {
    path,
    isDirectory,
    uid: found.uid,
    workspace: workspaceAt(isDirectory ? path : dirname(path)).workspace,
  };
}

export function targetOf(written: string): ConfigTarget {
  const target = targetAt(realName(written));
  if (!target) throw new CommandError(`${written} does not exist, or cannot be reached`, EXIT.usage);
  return target;
}

export async function askForRows(target: ConfigTarget): Promise<Listing> {
  const rows: ConfigRow[] = [];
  const { cut } = await ask('configList', target, (row) => rows.push(row));
  return { rows, cut, fromDaemon: true };
}

async function readRows({ path, isDirectory, uid: owner = 0 }: ConfigTarget): Promise<Listing> {
  const { listAlone } = await import('../config-store/alone.js');
  const own = realPath(toBytes(homedir()));
  const account = process.getuid?.() === 0 && owner !== 0 ? accountOf(owner) : undefined;
  const read = listAlone(findHomes([own]));
  // Root parses no other user's files.
  if (account) becomeUser(account);
  return { ...(await read(path, isDirectory, account ? account.home : own)), fromDaemon: false };
}

export function rowsOf(target: ConfigTarget): Promise<Listing> {
  return askForRows(target).catch((error) => {
    if (error instanceof NoDaemon) return readRows(target);
    throw error;
  });
}
