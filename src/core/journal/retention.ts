/** How much a store keeps, and the pruning code that the journal and the receipts share. */
import type { Database } from 'better-sqlite3';

export interface Retention {
  maxBytes: number;
  /** Without it, nothing is dropped for its age. */
  maxAgeMs?: number;
}

/** Rows are deleted this many a step, with few steps in a transaction, so that writes get their turn. */
export const PRUNED_AT_ONCE = 256;
export const PRUNING_STEPS = 64;

const WORTH_RETURNING_BYTES = 4 * 1024 * 1024;

/** What `work` deletes is overwritten. Otherwise it would stay legible in the file's free pages. */
export function erasing<Result>(database: Database, work: () => Result): Result {
  database.pragma('secure_delete = ON');
  try {
    return work();
  } finally {
    database.pragma('secure_delete = OFF');
  }
}

/** Shrinks a file that is mostly free pages, and empties the write-ahead log, which holds dropped rows. */
export function compact(database: Database): void {
  const count = (name: string): number => database.pragma(name, { simple: true }) as number;
  const free = count('freelist_count');
  if (2 * free > count('page_count') && free * count('page_size') > WORTH_RETURNING_BYTES)
    database.exec('VACUUM');
  database.pragma('wal_checkpoint(TRUNCATE)');
}
