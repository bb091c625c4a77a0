/** Stores each config file's entries and history. Values are stored masked or encrypted. */
import type Database from 'better-sqlite3';
import type { Bytes } from '../../../base/bytes.js';
import { openStore } from '../../../sys/sqlite/open.js';
import type { KnownEntry, Writers } from '../entry.js';
import { LIMITS } from '../limits.js';
import type { KeptChange } from './kept.js';
import { Sealing } from './sealing.js';

const MIGRATIONS = [
  `CREATE TABLE files (path TEXT PRIMARY KEY, uid INTEGER NOT NULL, state TEXT NOT NULL, missing_since INTEGER) STRICT;
   CREATE TABLE changes (id INTEGER PRIMARY KEY, uid INTEGER NOT NULL, path TEXT NOT NULL, change TEXT NOT NULL) STRICT;
   CREATE INDEX changes_by_user ON changes (uid, id);`,
];
const FORMAT = { name: 'config', migrations: MIGRATIONS, walBytes: 1 << 20, isExclusive: true };
const MISSING_MS = 30 * 24 * 3600 * 1000;

export interface StoredFile {
  path: Bytes;
  /** The user whose examiner reads the file. */
  uid: number;
  entries: KnownEntry[];
  kept?: KeptChange[];
  inode?: string;
  serial?: string;
}

export interface RecordedChange {
  time: string;
  key: string;
  /** `seen` is an entry of a file that was written before its first look. */
  change: 'added' | 'changed' | 'removed' | 'seen' | 'unreadable' | 'trusted' | 'untrusted';
  before?: unknown;
  after?: unknown;
  writers: Writers;
  undone: boolean;
  note?: string;
}

function shortened<Value>(value: Value): Value | string {
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return text?.length > LIMITS.storedValueLength ? `${text.slice(0, LIMITS.storedValueLength)}…` : value;
}

type StoredEntry = KeptChange & { sealed?: string };

function storable({ original, ...entry }: KeptChange, sealing: Sealing): StoredEntry {
  const [path, value] = [entry.path.map(shortened), shortened(entry.value)];
  const exact = entry.exact && value === entry.value && path.every((key, at) => key === entry.path[at]);
  return { ...entry, path, value, exact, sealed: original && !exact ? sealing.seal(original) : undefined };
}

function unsealed({ sealed, ...entry }: StoredEntry, sealing: Sealing): KeptChange {
  return sealed ? { ...entry, original: sealing.open(sealed) } : entry;
}

export class ConfigDatabase {
  private readonly database: Database.Database;
  private readonly sealing: Sealing;

  constructor(file: string) {
    this.sealing = new Sealing(file === ':memory:' ? undefined : `${file}.key`);
    this.database = openStore(file, FORMAT, (database) => database);
    this.database.pragma('cache_size = -256');
  }

  paths(): Pick<StoredFile, 'path' | 'uid'>[] {
    this.database.prepare('DELETE FROM files WHERE missing_since < ?').run(Date.now() - MISSING_MS);
    return this.database.prepare<[], StoredFile>('SELECT path, uid FROM files').all();
  }

  file(path: Bytes): StoredFile | undefined {
    const row = this.database
      .prepare<[Bytes], { uid: number; state: string }>('SELECT uid, state FROM files WHERE path = ?')
      .get(path);
    if (!row) return undefined;
    const { entries, kept = [], ...state } = JSON.parse(row.state);
    const opened = (stored: StoredEntry[]) => stored.map((entry) => unsealed(entry, this.sealing));
    return { ...state, entries: opened(entries), kept: opened(kept), path, uid: row.uid };
  }

  keep({ path, uid, entries, kept = [], inode, serial }: StoredFile): void {
    const sealed = (known: KeptChange[]) => known.map((entry) => storable(entry, this.sealing));
    const state = JSON.stringify({ entries: sealed(entries), kept: sealed(kept), inode, serial });
    this.database.prepare('REPLACE INTO files VALUES (?, ?, ?, NULL)').run(path, uid, state);
  }

  drop(path: Bytes): void {
    this.database.prepare('DELETE FROM files WHERE path = ?').run(path);
  }

  /** Keeps a missing file's row for MISSING_MS, since it may only have been moved aside or unmounted. */
  markMissing(path: Bytes): void {
    this.database
      .prepare('UPDATE files SET missing_since = ? WHERE path = ? AND missing_since IS NULL')
      .run(Date.now(), path);
  }

  /** Adds to the history, and drops the user's oldest rows beyond the limit. */
  append(uid: number, path: Bytes, changes: RecordedChange[]): void {
    if (changes.length === 0) return;
    const insert = this.database.prepare('INSERT INTO changes (uid, path, change) VALUES (?, ?, ?)');
    const prune = this.database.prepare(
      'DELETE FROM changes WHERE uid = @uid AND id <= (SELECT id FROM changes WHERE uid = @uid ORDER BY id DESC LIMIT 1 OFFSET @kept)',
    );
    this.database.transaction(() => {
      for (const { key, before, after, ...rest } of changes)
        insert.run(
          uid,
          path,
          JSON.stringify({
            ...rest,
            key: shortened(key),
            before: shortened(before),
            after: shortened(after),
          }),
        );
      prune.run({ uid, kept: LIMITS.changes });
    })();
  }

  /** Returns up to `most` changes after the id `after`, oldest first. With no `uid`, every user's. */
  changes(
    uid: number | undefined,
    after: number,
    most: number,
  ): (RecordedChange & { id: number; path: Bytes })[] {
    return this.database
      .prepare<object, { id: number; path: Bytes; change: string }>(
        'SELECT id, path, change FROM changes WHERE id > @after AND (@uid IS NULL OR uid = @uid) ORDER BY id LIMIT @most',
      )
      .all({ uid: uid ?? null, after, most })
      .map(({ id, path, change }) => ({ ...JSON.parse(change), id, path }));
  }

  close(): void {
    this.database.close();
  }
}
