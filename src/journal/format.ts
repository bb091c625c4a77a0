/** The journal's file: its versions, and how it is opened. */
import { chmodSync, closeSync, openSync } from 'node:fs';
import Database from 'better-sqlite3';
import type { Totals } from './event.js';
import { WAL_BYTES } from './limits.js';
import { migrate } from './migrate.js';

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

  `ALTER TABLE events ADD COLUMN parent_pid INTEGER;
  ALTER TABLE events ADD COLUMN act TEXT; -- JSON
  CREATE TABLE activity ( -- allowed acts, with the columns of events
    id INTEGER PRIMARY KEY,
    time_ms INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    uid INTEGER NOT NULL,
    lineage TEXT NOT NULL,
    neighbourhood INTEGER NOT NULL,
    dry_run INTEGER NOT NULL,
    count INTEGER NOT NULL,
    pid INTEGER NOT NULL,
    action TEXT NOT NULL,
    rule TEXT NOT NULL,
    tags TEXT NOT NULL,
    exe TEXT NOT NULL,
    target TEXT NOT NULL,
    because TEXT,
    detail TEXT,
    parent_pid INTEGER,
    act TEXT
  ) STRICT;
  CREATE INDEX events_by_time ON events (time_ms);
  CREATE INDEX activity_by_time ON activity (time_ms);
  CREATE TABLE neighbourhoods (
    id INTEGER PRIMARY KEY,
    uid INTEGER NOT NULL,
    lineage TEXT NOT NULL,
    tags TEXT NOT NULL,
    first_ms INTEGER NOT NULL,
    last_ms INTEGER NOT NULL,
    first_event INTEGER NOT NULL,
    last_denial INTEGER NOT NULL, -- an id, or 0
    last_activity INTEGER NOT NULL,
    profile TEXT -- JSON
  ) STRICT;
  INSERT INTO neighbourhoods
    SELECT neighbourhood, uid, lineage, tags, min(time_ms), max(time_ms), min(id), max(id), 0, NULL
    FROM events GROUP BY neighbourhood;
  ALTER TABLE totals ADD COLUMN activity_bytes INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE totals ADD COLUMN pruned_until_ms INTEGER NOT NULL DEFAULT 0;`,
];

export const FORMAT_VERSION = MIGRATIONS.length;
const OWNER_ONLY = 0o600;

export class NewerFormatError extends Error {}
/** SQLite found nothing wrong, but the content is not a journal's. */
export class DamagedContentError extends Error {}

export function lineageText(ids: number[]): string {
  return `/${ids.join('/')}/`;
}

export function parseLineage(text: string): number[] {
  return text.split('/').filter(Boolean).map(Number);
}

/** The same in every format. */
export function readTotals(database: Database.Database): Totals {
  const totals = database
    .prepare<[], Totals>(
      `SELECT denied, would_deny AS wouldDeny, last_event AS lastEvent, last_neighbourhood AS lastNeighbourhood
        FROM totals`,
    )
    .get();
  if (!totals) throw new DamagedContentError('its totals are missing');
  return totals;
}

/** From a file that may be too damaged to migrate. */
export function salvageTotals(file: string): Totals | undefined {
  let database: Database.Database | undefined;
  try {
    database = new Database(file, { readonly: true });
    return readTotals(database);
  } catch {
    return undefined;
  } finally {
    database?.close();
  }
}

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
    migrate(database, version, MIGRATIONS, WAL_BYTES);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
