/** Reads the stored chain and proves it on the way. */
import { setImmediate } from 'node:timers/promises';
import { type Link, nextLink } from './chain.js';
import { type Entry, isGap } from './receipt.js';
import type { Row, Store } from './store.js';

/** Between pages, new receipts are stored. */
const PAGE = 250;

export class BrokenChain extends Error {}

export interface ChainedEntry {
  link: Link;
  entry: Entry;
  endedMs: number;
}

/** Throws BrokenChain unless the row is the link after `before`. */
export function entryIn(row: Row, before: Link): Entry {
  const expected = nextLink(before, row.body);
  if (row.position !== expected.position)
    throw new BrokenChain(`entry ${expected.position} has been removed`);
  if (row.hash !== expected.hash) throw new BrokenChain(`entry ${row.position} has been changed or moved`);
  let entry: Entry;
  try {
    entry = JSON.parse(row.body);
  } catch {
    throw new BrokenChain(`entry ${row.position} has been changed`);
  }
  // These columns decide who sees it.
  const end = isGap(entry) ? entry.to : entry.end;
  const agrees = isGap(entry) ? row.owner === null : row.owner === entry.owner && row.id === entry.id;
  if (!agrees || (end !== null && row.ended_ms !== Date.parse(end)))
    throw new BrokenChain(`entry ${row.position} has been changed`);
  return entry;
}

/**
 * From the first entry that ended at `since` or later, up to `last`. Only an end with no error
 * proves the entries, since whoever changes one can work out new hashes for the rest.
 */
export async function* walkChain(store: Store, last: Link, since?: number): AsyncGenerator<ChainedEntry[]> {
  const { base, last: newest } = store.head;
  const extent = store.extent();
  if (JSON.stringify(store.storedHead()) !== JSON.stringify(store.head))
    throw new BrokenChain("the chain's signed head has been changed or removed");
  if (extent.last !== null && (extent.last > newest.position || (extent.first ?? 0) <= base.position))
    throw new BrokenChain('an entry has been added outside the signed chain');

  const first =
    since === undefined ? base.position + 1 : (store.earliest(since).position ?? last.position + 1);
  const start = Math.min(first - 1, last.position);
  let link = { position: start, hash: store.hashAt(start) ?? '' };
  while (link.position < last.position) {
    if (store.head.base.position > link.position) {
      // The store has dropped the oldest entries meanwhile.
      link = store.head.base;
      if (link.position >= last.position)
        throw new Error('the receipts were dropped as they were being read');
    }
    const rows = store.rows(link.position, Math.min(link.position + PAGE, last.position));
    if (rows.length === 0) throw new BrokenChain(`entry ${link.position + 1} has been removed`);
    yield rows.map((row) => {
      const entry = entryIn(row, link);
      link = { position: row.position, hash: row.hash };
      return { link, entry, endedMs: row.ended_ms };
    });
    await setImmediate();
  }
  if (link.hash !== last.hash) throw new BrokenChain('the entries do not lead to the signed head');
}
