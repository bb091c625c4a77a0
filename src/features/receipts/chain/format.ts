/** The schema of the receipts database, and its migrations. */
import { WAL_BYTES } from '../../../core/journal/limits.js';
import { peek } from '../../../sys/sqlite/open.js';

const MIGRATIONS = [
  `CREATE TABLE entries (
    position INTEGER PRIMARY KEY,
    id INTEGER NOT NULL, -- for a gap, that of the newest receipt before it
    ended_ms INTEGER NOT NULL, -- for an unknown end, when it was stored
    owner INTEGER, -- null for a gap
    hash TEXT NOT NULL,
    body TEXT NOT NULL -- JSON, exactly as it was hashed
  ) STRICT;
  CREATE INDEX entries_by_id ON entries (id);
  CREATE INDEX entries_by_end ON entries (ended_ms);
  CREATE TABLE running (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;
  CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;`,
  // A body may now be a list of receipts (links.ts), which an older release would take for damage.
  '',
];

export const RECEIPTS_FORMAT = { name: 'receipt', migrations: MIGRATIONS, walBytes: WAL_BYTES };

/** The last daemon's record of its progress, as JSON, from a file that may be too damaged to open. */
export function salvageProgress(file: string): string | undefined {
  return peek(file, (database) =>
    database.prepare<[], string>("SELECT value FROM state WHERE name = 'progress'").pluck().get(),
  );
}
