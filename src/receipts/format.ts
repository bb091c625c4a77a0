/** The receipts' file: its versions, and how it is opened. */
import { closeSync, openSync } from 'node:fs';
import Database from 'better-sqlite3';
import { WAL_BYTES } from '../journal/limits.js';
import { migrate } from '../journal/migrate.js';

/** Entry N takes version N to N + 1. Never change a released one: add another, and a fixture of its result. */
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
];

export const FORMAT_VERSION = MIGRATIONS.length;

export function openDatabase(file: string): Database.Database {
  // SQLite gives the files beside it the same mode.
  closeSync(openSync(file, 'a', 0o600));
  const database = new Database(file);
  try {
    const version = database.pragma('user_version', { simple: true }) as number;
    if (version > FORMAT_VERSION) {
      throw new Error(
        `it has receipt format ${version}, but this agentguard knows only up to ${FORMAT_VERSION}: ` +
          'upgrade agentguard, or move the file away',
      );
    }
    migrate(database, version, MIGRATIONS, WAL_BYTES);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** The last daemon's record of its progress, as JSON, from a file that may be too damaged to open. */
export function salvageProgress(file: string): string | undefined {
  let database: Database.Database | undefined;
  try {
    database = new Database(file, { readonly: true });
    return database.prepare<[], string>("SELECT value FROM state WHERE name = 'progress'").pluck().get();
  } catch {
    return undefined;
  } finally {
    database?.close();
  }
}
