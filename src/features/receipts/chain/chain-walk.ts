/** Reads the stored chain, and verifies each link on the way. */
import { setImmediate } from 'node:timers/promises';
import { type Entry, isGap } from '../receipt.js';
import { BrokenChain, entriesIn, type Link } from './chain.js';
import type { Store } from './store.js';

/** Between pages, new receipts are stored. */
const PAGE = 250;

export interface ChainedEntry {
  /** The entry's own position, with the hash of the link that holds it. */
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

  const first = since === undefined ? 0 : (store.earliest(since).position ?? last.position + 1);
  let link = store.linkBefore(Math.min(first, last.position + 1));
  while (link.position < last.position) {
    if (store.head.base.position > link.position) {
      // The store has dropped the oldest entries meanwhile.
      link = store.head.base;
      if (link.position >= last.position)
        throw new Error('the receipts were dropped as they were being read');
    }
    const rows = store.rows(link.position, store.linkOf(link.position + PAGE, { base, last }).position);
    if (rows.length === 0) throw new BrokenChain(`entry ${link.position + 1} has been removed`);
    yield rows.flatMap((row) => {
      const before = link;
      link = { position: row.position, hash: row.hash };
      return entriesIn(row, before).map((entry, index) => ({
        link: { position: before.position + index + 1, hash: row.hash },
        entry,
        endedMs: isGap(entry) || entry.end === null ? row.ended_ms : Date.parse(entry.end),
      }));
    });
    await setImmediate();
  }
  if (link.hash !== last.hash) throw new BrokenChain('the entries do not lead to the signed head');
}
