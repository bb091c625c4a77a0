/** Keeps one user's flood from pushing the others' receipts out of a full store. */
import { BrokenChain, entriesIn, type Head, type Link, type Row } from './chain.js';

/** How many bytes of receipts each user has in the store. */
export class Shares {
  constructor(private readonly bytes: Map<number, number>) {}

  add(owner: number | null, bytes: number): void {
    if (owner === null) return;
    const total = (this.bytes.get(owner) ?? 0) + bytes;
    if (total > 0) this.bytes.set(owner, total);
    else this.bytes.delete(owner);
  }

  /** Returns the users with at most half of an equal share. Together they hold at most half of the store. */
  lightUsers(): Set<number | null> {
    const all = [...this.bytes];
    const limit = all.reduce((sum, [, bytes]) => sum + bytes, 0) / all.length / 2;
    return new Set(all.flatMap(([owner, bytes]) => (bytes <= limit ? owner : [])));
  }
}

/**
 * Returns the hash of the link that holds each `step`th entry, and of the last, or none unless the rows lead to
 * the signed head. A row that is linked anew gets the key's signature, so it must first be known to be unaltered.
 */
export function provenHashes(rows: Iterable<Row>, { base, last }: Head, step: number): Map<number, string> {
  const hashes = new Map([[last.position, last.hash]]);
  let link: Link = base;
  try {
    for (const row of rows) {
      entriesIn(row, link);
      if (Math.floor(row.position / step) > Math.floor(link.position / step))
        hashes.set(row.position, row.hash);
      link = row;
    }
  } catch (error) {
    if (!(error instanceof BrokenChain)) throw error;
  }
  return link.hash === last.hash ? hashes : new Map();
}
