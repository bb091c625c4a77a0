/**
 * Finds the oldest links that may be dropped. The host's key signs the chain's new start, so each link is
 * verified first: otherwise a row altered to look old would be dropped under a valid signature.
 */

import { type Entry, isGap } from '../receipt.js';
import { BrokenChain, entriesIn, type Head, type Link, type Row } from './chain.js';

export interface Expired {
  /** The last expired link, or the head's base if there is none. */
  last: Link;
  /** The latest end among the expired links, in ms. */
  until: number;
  /** Pruning stopped at a link that fails verification. */
  isBlocked: boolean;
}

/** Never earlier than a receipt's start, since no hash covers `ended_ms` if the end is unknown. */
function lastMoment(entries: Entry[], row: Row): number {
  return Math.max(row.ended_ms, ...entries.map((entry) => (isGap(entry) ? 0 : Date.parse(entry.start))));
}

/** The links that follow the head's base, up to `end`, for as long as each ended before `cutoff`. */
export function findExpired(rows: Iterable<Row>, head: Head, end: number, cutoff: number): Expired {
  const expired: Expired = { last: head.base, until: 0, isBlocked: false };
  try {
    for (const row of rows) {
      const moment = lastMoment(entriesIn(row, expired.last), row);
      if (row.position === head.last.position && row.hash !== head.last.hash) break;
      if (moment >= cutoff) return expired;
      expired.last = { position: row.position, hash: row.hash };
      expired.until = Math.max(expired.until, moment);
    }
  } catch (error) {
    if (!(error instanceof BrokenChain)) throw error;
  }
  return { ...expired, isBlocked: expired.last.position < end };
}
