/** The requests that list config entries and their history. */
import { posix } from 'node:path';
import * as v from 'valibot';
import { fromBytes } from '../../../base/bytes.js';
import { REDACTED } from '../../../base/redact.js';
import { absolutePath, type BodyOf, type Exchange, flag, request, text } from '../../../control/request.js';
import type { Needs } from '../../../core/core.js';
import { factsOf } from '../../../core/neighbourhoods/neighbourhood.js';
import { isWithin } from '../../../sys/real-path.js';
import { describeWriters } from '../entry.js';
import { type ConfigRow, inventory } from '../inventory.js';
import { REACH } from '../limits.js';
import type { RecordedChange } from '../review/records.js';
import { protections } from '../rules.js';
import type { ConfigStore } from '../service.js';
import { forUser, inspect, userOf } from './inspect.js';

const HISTORY_PAGE = 500;

/** A file or a directory by its real name, and the workspace of an agent that began there. */
const listBody = v.object({
  path: absolutePath,
  isDirectory: flag,
  workspace: v.optional(absolutePath),
  ...forUser,
});
export type ConfigTarget = BodyOf<typeof listBody>;
const historyBody = v.object({ path: v.optional(absolutePath, '/'), since: v.optional(text, '') });

export interface ChangeRow extends Omit<RecordedChange, 'before' | 'after'> {
  file: string;
  before: unknown;
  after: unknown;
  writer: string;
}

export function configReadingRequests(
  { accounts, policies }: Needs<'accounts' | 'policies'>,
  store: ConfigStore,
) {
  const { keeper, records } = store;

  /** `cut` says that a limit left some files out. */
  async function list(exchange: Exchange<BodyOf<typeof listBody>, ConfigRow>): Promise<{ cut: boolean }> {
    const { body, send, isLimited } = exchange;
    const [path, account] = [body.path, await accounts.lookUp(userOf(exchange))];
    const search = keeper.search(account.uid);
    const directory = body.isDirectory ? path : posix.dirname(path);
    const [around, beneath] = await Promise.all([
      search.around(directory, account.home),
      body.isDirectory ? search.beneath(path, REACH.command) : { files: [path], cut: false },
    ]);
    // Add watched files that the search passes over, and that a write or a denial revealed.
    const known = keeper
      .all()
      .flatMap((file) => (file.uid === account.uid && isWithin(file.path, path) ? file.path : []));
    const paths = [...new Set([...around, ...beneath.files, ...known])].sort();
    const files = await inspect(store, paths, account.uid);

    const applied = policies.get('applied');
    const places = { ownHome: account.home, workspace: body.workspace };
    const facts = factsOf({ ...account, exe: '', argv: [], tags: ['agent'], source: 'declared', places });
    const protectionOf = applied && protections(applied, facts, places);
    for (const file of files) file.protection = protectionOf?.(file.path, file.role, file.look);

    const rows = inventory(files, directory, account.uid, keeper.judgement).filter(
      (row) => body.isDirectory || row.path === path,
    );
    // Hide values from a limited caller, since the examiner can read files that the caller may not.
    const withheld = (row: ConfigRow): ConfigRow => ({
      ...row,
      value: row.key ? REDACTED : null,
      masked: true,
      digest: null,
    });
    await send(isLimited ? rows.map(withheld) : rows);
    return { cut: beneath.cut || (body.isDirectory && files.length < paths.length) };
  }

  async function history(exchange: Exchange<BodyOf<typeof historyBody>, ChangeRow>): Promise<void> {
    const { caller, body, scope, send, closed } = exchange;
    const { uid = caller.uid || undefined, within: tree } = scope;
    const { path: within, since } = body;
    store.catchUp();
    await Promise.all(
      keeper
        .all()
        .flatMap((file) => (file.isBusy && (uid ?? file.uid) === file.uid ? file.refresh(true) : [])),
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
  }

  return {
    configList: request('anyone', listBody, list),
    configHistory: request('anyone', historyBody, history),
  };
}
