/** What is known of each config file, and each change to it. Only masked values reach this store. */
import { closeSync, openSync } from 'node:fs';
import Database from 'better-sqlite3';
import { migrate } from '../journal/migrate.js';
import type { Bytes } from '../policy/model.js';
import type { KnownEntry, Writers } from './entry.js';
import { LIMITS } from './limits.js';

const MIGRATIONS = [
  `CREATE TABLE files (path TEXT PRIMARY KEY, uid INTEGER NOT NULL, state TEXT NOT NULL, missing_since INTEGER) STRICT;
   CREATE TABLE changes (id INTEGER PRIMARY KEY, uid INTEGER NOT NULL, path TEXT NOT NULL, change TEXT NOT NULL) STRICT;
   CREATE INDEX changes_by_user ON changes (uid, id);`,
];
const WAL_BYTES = 1 << 20;
const MISSING_MS = 30 * 24 * 3600 * 1000;

export interface StoredFile {
  path: Bytes;
  /** Whose examiner reads it. */
  uid: number;
  entries: KnownEntry[];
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

function storable({ original: _, ...entry }: KnownEntry): KnownEntry {
  const [path, value] = [entry.path.map(shortened), shortened(entry.value)];
  const isWhole = value === entry.value && path.every((key, at) => key === entry.path[at]);
  return { ...entry, path, value, exact: entry.exact && isWhole };
}

export class Records {
  private readonly database: Database.Database;

  constructor(file: string) {
    if (file !== ':memory:') closeSync(openSync(file, 'a', 0o600));
    this.database = new Database(file);
    try {
      // It then needs no file for shared memory, and so opens on a full disk.
      this.database.pragma('locking_mode = EXCLUSIVE');
      const version = this.database.pragma('user_version', { simple: true }) as number;
      if (version > MIGRATIONS.length)
        throw new Error(`it has format ${version}, and this release reads format ${MIGRATIONS.length}`);
      migrate(this.database, version, MIGRATIONS, WAL_BYTES);
      this.database.pragma('cache_size = -256');
    } catch (error) {
      this.database.close();
      throw error;
    }
  }

  paths(): Pick<StoredFile, 'path' | 'uid'>[] {
    this.database.prepare('DELETE FROM files WHERE missing_since < ?').run(Date.now() - MISSING_MS);
    return this.database.prepare<[], StoredFile>('SELECT path, uid FROM files').all();
  }

  file(path: Bytes): StoredFile | undefined {
    const row = this.database
      .prepare<[Bytes], { uid: number; state: string }>('SELECT uid, state FROM files WHERE path = ?')
      .get(path);
    return row && { ...JSON.parse(row.state), path, uid: row.uid };
  }

  keep({ path, uid, entries, inode, serial }: StoredFile): void {
    const state = JSON.stringify({ entries: entries.map(storable), inode, serial });
    this.database.prepare('REPLACE INTO files VALUES (?, ?, ?, NULL)').run(path, uid, state);
  }

  drop(path: Bytes): void {
    this.database.prepare('DELETE FROM files WHERE path = ?').run(path);
  }

  /** Nobody was seen to remove it, so its file system may only be unmounted. The record is kept for a while. */
  markMissing(path: Bytes): void {
    this.database
      .prepare('UPDATE files SET missing_since = ? WHERE path = ? AND missing_since IS NULL')
      .run(Date.now(), path);
  }

  /** A user's oldest changes make room. */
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

  /** Oldest first, from after an id. With no `uid`, every user's. */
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
