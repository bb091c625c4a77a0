import { posix } from 'node:path';
import { describeWriters, digestOfEntries } from '../config-store/entry.js';
import { type ConfigRow, type Inspected, inventory } from '../config-store/inventory.js';
import { LIMITS } from '../config-store/limits.js';
import { TrustError } from '../config-store/trust-file.js';
import { lookQuestion } from '../config-store/watched-file.js';
import type { ChangeRow, ConfigRequests } from '../control/config-requests.js';
import { Refusal } from '../control/protocol.js';
import { accountOf } from '../host/accounts.js';
import { linkOf } from '../host/process.js';
import { isWithin } from '../host/real-path.js';
import { factsOf } from '../neighbourhoods/neighbourhood.js';
import { fromBytes } from '../policy/bytes.js';
import type { Bytes } from '../policy/model.js';
import { REDACTED } from '../receipts/redact.js';
import { protections } from './config-rules.js';
import { type Exchange, type Handlers, isAdministrator, isLimited, scopeOf } from './exchange.js';
import { type Body, malformed, optional, text } from './request-bodies.js';

const HISTORY_PAGE = 500;

function absolutePath(value: unknown): Bytes {
  const path = text(value, 'path');
  if (path.includes('\0') || /[\u0100-\uffff]/.test(path) || posix.resolve('/', path) !== path)
    throw malformed('path');
  return path;
}

/** Whose files and whose agents the request is about. */
function userOf({ daemon, caller, body }: Exchange): number {
  if (body.uid === undefined || !isAdministrator(daemon, caller)) return caller.uid;
  if (typeof body.uid !== 'number' || body.uid >>> 0 !== body.uid) throw malformed('uid');
  return body.uid;
}

function requirePerson({ daemon, caller }: Exchange): void {
  if (isLimited(daemon, caller))
    throw new Refusal(
      'cannot',
      'only a process outside any limited neighbourhood may change what is trusted',
    );
}

/** Each file as the user may see it, whoever's examiner keeps watch on it. */
async function inspect(
  { daemon: { configStore } }: Exchange,
  paths: Bytes[],
  uid: number,
): Promise<Inspected[]> {
  configStore.catchUp();
  const files = await configStore.keeper.refresh(paths, uid, { asked: true });
  return Promise.all(
    files.map(async ({ path, role, look, entries, uid: keeper }): Promise<Inspected> => {
      if (look && keeper === uid) return { path, role, look, known: entries };
      const { answer } = await configStore.examiners.ask(uid, 'look', lookQuestion(path, role, false));
      return { path, role, look: answer, known: entries };
    }),
  );
}

async function list(exchange: Exchange): Promise<{ cut: boolean }> {
  const { daemon, caller, body, send } = exchange;
  const { keeper } = daemon.configStore;
  const [path, account] = [absolutePath(body.path), accountOf(userOf(exchange))];
  const search = keeper.search(account.uid);
  const directory = body.isDirectory === true ? path : posix.dirname(path);
  const [around, beneath] = await Promise.all([
    search.around(directory, account.home),
    body.isDirectory === true ? search.beneath(path) : { files: [path], cut: false },
  ]);
  // Some lie deeper than a search goes, and came to light when they were written or refused.
  const known = keeper
    .all()
    .flatMap((file) => (file.uid === account.uid && isWithin(file.path, path) ? file.path : []));
  const paths = [...new Set([...around, ...beneath.files, ...known])].sort();
  const files = await inspect(exchange, paths, account.uid);

  const applied = daemon.policies.get('applied');
  const places = { ownHome: account.home, workspace: optional(body.workspace, absolutePath) };
  const facts = factsOf({ ...account, exe: '', argv: [], tags: ['agent'], source: 'declared', places });
  const protectionOf = applied && protections(applied, facts, places);
  for (const file of files) file.protection = protectionOf?.(file.path, file.role, file.look);

  const rows = inventory(files, directory, account.uid, keeper.judgement).filter(
    (row) => body.isDirectory === true || row.path === path,
  );
  // The examiner can read what a rule forbids the caller to.
  const withheld = (row: ConfigRow): ConfigRow => ({
    ...row,
    value: row.key ? REDACTED : null,
    masked: true,
    digest: null,
  });
  await send(isLimited(daemon, caller) ? rows.map(withheld) : rows);
  return { cut: beneath.cut || (body.isDirectory === true && files.length < paths.length) };
}

/** Stores a change of trust, and then holds the kernel to it. */
function changeTrust(
  { daemon, caller }: Exchange,
  files: { path: Bytes; owner: number }[],
  change: 'trusted' | 'untrusted',
  store: () => void,
): { files: string[] } {
  const { keeper, records } = daemon.configStore;
  try {
    store();
  } catch (error) {
    throw error instanceof TrustError ? new Refusal('cannot', error.message) : error;
  }
  const watched = files.flatMap(({ path }) => keeper.get(path) ?? []);
  for (const file of watched) keeper.publish(file);
  const writers = [{ pid: caller.pid, uid: caller.uid, exe: fromBytes(linkOf(caller.pid, 'exe') ?? '') }];
  for (const { path, owner } of files)
    records.append(owner, path, [
      { time: new Date().toISOString(), key: '', change, writers, undone: false },
    ]);
  return { files: files.map(({ path }) => fromBytes(path)) };
}

async function trust(exchange: Exchange): Promise<{ files: string[] }> {
  const { daemon, caller, body } = exchange;
  requirePerson(exchange);
  if (!Array.isArray(body.files) || body.files.length > LIMITS.trustRecords) throw malformed('files');
  const shown = new Map(
    body.files.map((file: Body | null) => [absolutePath(file?.path), text(file?.digest, 'digest')]),
  );
  const looks = new Map(
    (await inspect(exchange, [...shown.keys()], userOf(exchange))).map((file) => [file.path, file]),
  );
  const time = new Date().toISOString();
  const records = [...shown].map(([path, digest]) => {
    const refusal = (reason: string) =>
      new Refusal('usage', `${fromBytes(path)} ${reason}. Nothing was trusted`);
    const { role, look } = looks.get(path) ?? {};
    if (!role?.needsTrust || look?.owner === undefined) throw refusal("is no project's config file");
    if (look.owner !== caller.uid && caller.uid !== 0)
      throw refusal(`belongs to another user (uid ${look.owner}), who alone can trust it`);
    const obstacle = look.problem ?? look.exposure;
    if (obstacle) throw refusal(obstacle);
    if (digestOfEntries(look.entries) !== digest) throw refusal('has changed since it was shown');
    return { path, owner: look.owner, digest, time };
  });
  return changeTrust(exchange, records, 'trusted', () => daemon.configStore.trust.add(records));
}

function untrust(exchange: Exchange): { files: string[] } {
  const { daemon, caller, body } = exchange;
  requirePerson(exchange);
  const [within, store] = [absolutePath(body.path), daemon.configStore.trust];
  const records = store
    .all()
    .filter(({ path, owner }) => isWithin(path, within) && (caller.uid === 0 || owner === caller.uid));
  return changeTrust(exchange, records, 'untrusted', () => store.remove(records.map(({ path }) => path)));
}

async function history({ daemon, caller, body, send, closed }: Exchange): Promise<Record<string, never>> {
  const { keeper, records } = daemon.configStore;
  const { uid = caller.uid || undefined, within: tree } = scopeOf(daemon, caller);
  const [within, since] = [
    optional(body.path, absolutePath) ?? '/',
    optional(body.since, (time) => text(time, 'since')) ?? '',
  ];
  daemon.configStore.catchUp();
  await Promise.all(
    keeper.all().flatMap((file) => (file.isBusy && (uid ?? file.uid) === file.uid ? file.refresh(true) : [])),
  );
  for (
    let page = records.changes(uid, 0, HISTORY_PAGE);
    page.length > 0 && !closed.aborted;
    page = records.changes(uid, page.at(-1)?.id ?? 0, HISTORY_PAGE)
  ) {
    const rows = page.flatMap(
      ({ id: _, path, time, before = null, after = null, ...change }): ChangeRow[] => {
        const isVisible =
          tree === undefined || change.writers.some((writer) => writer?.lineage?.includes(tree));
        if (!isVisible || !isWithin(path, within) || time < since) return [];
        const values =
          tree === undefined ? { before, after } : { before: before && REDACTED, after: after && REDACTED };
        return [
          { time, file: fromBytes(path), ...change, ...values, writer: describeWriters(change.writers) },
        ];
      },
    );
    await send(rows);
  }
  return {};
}

export const CONFIG_REQUESTS: Handlers<keyof ConfigRequests> = {
  configList: { who: 'anyone', answer: list },
  configTrust: { who: 'anyone', answer: trust },
  configUntrust: { who: 'anyone', answer: untrust },
  configHistory: { who: 'anyone', answer: history },
};
