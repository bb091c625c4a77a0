/** The journal's file: its versions, and what all of them share. */
import type Database from 'better-sqlite3';
import type { Totals } from './event.js';
import { WAL_BYTES } from './limits.js';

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

  `ALTER TABLE events ADD COLUMN pod TEXT;
  ALTER TABLE activity ADD COLUMN pod TEXT;`,
];

export const JOURNAL_FORMAT = { name: 'journal', migrations: MIGRATIONS, walBytes: WAL_BYTES };

/** Names the file, beside a journal, that counts the events that could not be stored. */
export function lossesFileOf(journal: string): string {
  return journal.replace(/(\.db)?$/, '.lost');
}

/** SQLite found nothing wrong, but the content is not a journal's. */
export class DamagedContentError extends Error {}

export function lineageText(ids: number[]): string {
  return `/${ids.join('/')}/`;
}

export function parseLineage(text: string): number[] {
  return text.split('/').filter(Boolean).map(Number);
}

/** Works on every version of the file's format. */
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
