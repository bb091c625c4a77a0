/** Reads the stored chain, and verifies each link on the way. */
import { setImmediate } from 'node:timers/promises';
import type { Entry } from '../receipt.js';
import { BrokenChain, entryIn, type Link } from './chain.js';
import type { Store } from './store.js';

/** Between pages, new receipts are stored. */
const PAGE = 250;

export interface ChainedEntry {
  link: Link;
  entry: Entry;
  endedMs: number;
}

/**
 * Yields pages from the first entry that ended at `since` or later, up to `last`. They are verified only once
 * the walk ends without error, since whoever changes an entry can recompute the later hashes.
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
