/** The journal's file: its versions, and how it is opened. */
import { chmodSync, closeSync, openSync } from 'node:fs';
import Database from 'better-sqlite3';
import { WAL_BYTES } from './limits.js';

/** Entry N takes version N to N + 1. Never change a released one: add another, and a fixture of its result. */
const MIGRATIONS = [
  `CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    time_ms INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    uid INTEGER NOT NULL,
    lineage TEXT NOT NULL, -- /1/5/, so that a substring finds an ancestor
    neighbourhood INTEGER NOT NULL,
    dry_run INTEGER NOT NULL,
    count INTEGER NOT NULL,
    pid INTEGER NOT NULL,
    action TEXT NOT NULL,
    rule TEXT NOT NULL,
    tags TEXT NOT NULL, -- a JSON array
    exe TEXT NOT NULL,
    target TEXT NOT NULL,
    because TEXT,
    detail TEXT
  ) STRICT;
  CREATE TABLE totals (
    denied INTEGER NOT NULL,
    would_deny INTEGER NOT NULL,
    last_event INTEGER NOT NULL,
    last_neighbourhood INTEGER NOT NULL
  ) STRICT;
  INSERT INTO totals VALUES (0, 0, 0, 0);`,
];

export const FORMAT_VERSION = MIGRATIONS.length;
const OWNER_ONLY = 0o600;

export class NewerFormatError extends Error {}

function checkedVersion(database: Database.Database): number {
  const version = database.pragma('user_version', { simple: true }) as number;
  if (version <= FORMAT_VERSION) return version;
  throw new NewerFormatError(
    `${database.name} has journal format ${version}, but this agentguard knows only up to ${FORMAT_VERSION}: ` +
      'upgrade agentguard, or move the file away',
  );
}

/** Read-only, because even closing a writable connection can change the file. */
function refuseNewerFormat(file: string): void {
  let database: Database.Database | undefined;
  try {
    database = new Database(file, { readonly: true });
    checkedVersion(database);
  } catch (error) {
    // Any other fault is mended or reported by opening the file for writing.
    if (error instanceof NewerFormatError) throw error;
  } finally {
    database?.close();
  }
}

export function openDatabase(file: string): Database.Database {
  refuseNewerFormat(file);
  // SQLite gives the files beside it the same mode.
  closeSync(openSync(file, 'a', OWNER_ONLY));
  chmodSync(file, OWNER_ONLY);
  const database = new Database(file);
  try {
    const version = checkedVersion(database);
    database.pragma('journal_mode = WAL');
    // A power cut can lose the last commits, but cannot damage the file.
    database.pragma('synchronous = NORMAL');
    database.pragma(`journal_size_limit = ${WAL_BYTES}`);
    if (version < FORMAT_VERSION) {
      database.transaction(() => {
        for (const migration of MIGRATIONS.slice(version)) database.exec(migration);
        database.pragma(`user_version = ${FORMAT_VERSION}`);
      })();
    }
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
