/**
 * Which of the oldest links may go. The host's key signs where the chain then starts, so each link
 * is proven first: otherwise a row that was made to look old would be dropped with the host's blessing.
 */
import type { Head, Link } from './chain.js';
import { BrokenChain, entryIn } from './chain-walk.js';
import { type Entry, isGap } from './receipt.js';
import type { Row } from './store.js';

export interface Expired {
  /** The last of them, or the head's base if there is none. */
  last: Link;
  /** The latest end among them, in ms. */
  until: number;
  /** The link that follows does not belong to the chain. */
  isBlocked: boolean;
}

/** Where the end is unknown, no hash covers `ended_ms`. */
function lastMoment(entry: Entry, row: Row): number {
  return isGap(entry) ? row.ended_ms : Math.max(row.ended_ms, Date.parse(entry.start));
}

/** The links that follow the head's base, up to `end`, for as long as each ended before `cutoff`. */
export function findExpired(rows: Iterable<Row>, head: Head, end: number, cutoff: number): Expired {
  const expired: Expired = { last: head.base, until: 0, isBlocked: false };
  try {
    for (const row of rows) {
      const moment = lastMoment(entryIn(row, expired.last), row);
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
