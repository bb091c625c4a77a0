/** The queries on receipts. Each yields pages, so that a long answer holds up nothing else. */
import { hostname } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import { isSqliteDamage } from '../../sys/sqlite/damage.js';
import { BrokenChain, type Dropped, droppedFrom, type Link } from './chain/chain.js';
import { type ChainedEntry, walkChain } from './chain/chain-walk.js';
import { IDS_IN_RANGE, unpack } from './chain/links.js';
import type { Envelope, Signer } from './chain/signing.js';
import { ExportWriter } from './chain/statements.js';
import type { Ledger } from './ledger.js';
import {
  type Entry,
  fitsFilter,
  type Gap,
  isGap,
  isGapInScope,
  isInScope,
  type ReceiptFilter,
  type Scope,
} from './receipt.js';

export type ReadableLedger = Pick<Ledger, 'store' | 'unsealed'> & {
  progress: { lastId: number };
  /** With no daemon, the time since the last write. It is no link of the chain. */
  unwritten?: Gap;
};

/** The filter is for `export`. */
export interface Query extends ReceiptFilter {
  scope: Scope;
  /** In ms: what was running at that time or later. */
  since?: number;
  /** For `list`, only this receipt. */
  id?: number;
  /** For `list`: a verdict depends on the answer, so wait longer for the observer. */
  patient?: boolean;
  /** For `check`, a link that the chain must still have. */
  head?: Link;
}

export interface ChainReport {
  /** What is wrong, or null. */
  problem: string | null;
  entries: number;
  /** What the signed head says has been dropped for age or room. */
  dropped: Dropped | null;
  head: Link;
  keyId: string;
}

function isSelected({ entry, endedMs }: ChainedEntry, { scope, since = 0, ...filter }: Query): boolean {
  if (endedMs < since) return false;
  if (isGap(entry)) return isGapInScope(entry, scope);
  return isInScope(entry, scope) && fitsFilter(entry, filter);
}

/** Yields receipts in the order in which they started, running ones included. */
async function* list(
  ledger: ReadableLedger,
  { scope, since, id }: Query,
): AsyncGenerator<Entry[], undefined> {
  const { store, progress } = ledger;
  const { droppedUntil } = store.head;
  if (id === undefined && droppedUntil !== undefined && Date.parse(droppedUntil) >= (since ?? 0))
    yield [{ gap: 'dropped', from: null, to: droppedUntil, lost: null }];
  const lastId = id ?? progress.lastId;
  const stored = (since === undefined ? store.extent().firstId : store.earliest(since).id) ?? lastId;
  const firstId = id ?? ledger.unsealed().reduce((lowest, each) => Math.min(lowest, each.id), stored);
  for (let first = firstId - (firstId % IDS_IN_RANGE); first <= lastId; first += IDS_IN_RANGE) {
    const last = Math.min(first + IDS_IN_RANGE - 1, lastId);
    const sealed = store
      .byId({ first, last, since: since ?? 0, uid: scope.uid ?? null })
      .flatMap((row) =>
        unpackStored(row.body).map((entry) => ({ id: isGap(entry) ? row.id : entry.id, entry })),
      )
      .filter(({ entry }) => isGap(entry) || entry.end === null || Date.parse(entry.end) >= (since ?? 0));
    // A gap comes after the receipt whose id it has.
    const entries = [...ledger.unsealed().map((entry) => ({ id: entry.id, entry })), ...sealed]
      .filter((each) => each.id >= Math.max(first, firstId) && each.id <= last)
      .sort((one, other) => one.id - other.id || Number(isGap(one.entry)) - Number(isGap(other.entry)))
      .map(({ entry }) => entry);
    yield entries.filter((entry) =>
      isGap(entry) ? id === undefined && isGapInScope(entry, scope) : isInScope(entry, scope),
    );
    await setImmediate();
  }
}

function unpackStored(body: string): Entry[] {
  try {
    return unpack(body);
  } catch {
    throw new BrokenChain('a stored receipt cannot be read; "agentguard receipts check" says which');
  }
}

async function* check(
  { store }: ReadableLedger,
  query: Query,
  signer: Signer,
): AsyncGenerator<Gap[], ChainReport> {
  const report: ChainReport = {
    problem: null,
    entries: 0,
    dropped: droppedFrom(store.head),
    head: store.head.last,
    keyId: signer.keyId,
  };
  try {
    for await (const page of walkChain(store, report.head, query.since)) {
      report.entries += page.length;
      yield page
        .filter((each) => isSelected(each, query))
        .flatMap(({ entry }) => (isGap(entry) ? entry : []));
    }
  } catch (error) {
    if (isSqliteDamage(error)) return { ...report, problem: `the file is damaged (${error.message})` };
    if (!(error instanceof BrokenChain)) throw error;
    return { ...report, problem: error.message };
  }
  const { head } = query;
  const { base, last } = store.head;
  const isHeld = head && head.position >= base.position && head.position <= last.position;
  if (!head || (isHeld && store.linkOf(head.position).hash === head.hash)) return report;
  const problem =
    head.position < base.position
      ? `entry ${head.position} is too old to compare: the store has since dropped it for age or room`
      : `the chain no longer has that entry ${head.position}, so its end has been cut off or rewritten`;
  return { ...report, problem };
}

/** Verifies the chain first, so that the host's key never signs a row that someone has changed. */
async function* exportAll(
  ledger: ReadableLedger,
  query: Query,
  signer: Signer,
): AsyncGenerator<Envelope[], undefined> {
  const { store } = ledger;
  const { scope, since, workspace, commit, neighbourhood } = query;
  const head = store.head.last;
  for await (const _ of walkChain(store, head, since)) yield [];
  const writer = new ExportWriter(signer);
  for await (const page of walkChain(store, head, since))
    yield page.filter((each) => isSelected(each, query)).map(({ entry, link }) => writer.add(entry, link));
  if (ledger.unwritten) yield [writer.add(ledger.unwritten, head)];
  const selection = {
    ...scope,
    ...{ workspace, commit, neighbourhood },
    since: since === undefined ? undefined : new Date(since).toISOString(),
  };
  const dropped = droppedFrom(store.head);
  yield [writer.close({ hostname: hostname(), time: new Date().toISOString(), selection, head, dropped })];
}

export const QUERIES = { list, check, export: exportAll };
export type QueryName = keyof typeof QUERIES;
