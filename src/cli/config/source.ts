/** Gets config entries from the daemon or, if none is running, reads the files in this process. */
import { lstatSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { attempt } from '../../base/attempt.js';
import { type Bytes, toBytes } from '../../base/bytes.js';
import { NoDaemon } from '../../control/client.js';
import { ask } from '../../daemon/client.js';
import type { ConfigRow } from '../../features/config/inventory.js';
import type { ConfigTarget } from '../../features/config/requests/reading.js';
import { accountOf } from '../../sys/accounts.js';
import { becomeUser } from '../../sys/become-user.js';
import { workspaceAt } from '../../sys/git/workspace.js';
import { findHomes } from '../../sys/homes.js';
import { rawPath, realPath } from '../../sys/real-path.js';
import { CommandError, EXIT } from '../exit.js';

export interface Listing {
  rows: ConfigRow[];
  cut: boolean;
  /** Without the daemon, nothing is known of trust, writers or rules. */
  fromDaemon: boolean;
}

/** Resolves symbolic links, except a final link to a file: the link itself is what an agent loads. */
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
  const { listAlone } = await import('../../features/config/alone.js');
  const own = realPath(toBytes(homedir()));
  const account = process.getuid?.() === 0 && owner !== 0 ? accountOf(owner) : undefined;
  const read = listAlone(findHomes([own]));
  // Drop to the owner's rights, so that root never parses another user's files.
  if (account) becomeUser(account);
  return { ...(await read(path, isDirectory, account ? account.home : own)), fromDaemon: false };
}

export function rowsOf(target: ConfigTarget): Promise<Listing> {
  return askForRows(target).catch((error) => {
    if (error instanceof NoDaemon) return readRows(target);
    throw error;
  });
}
