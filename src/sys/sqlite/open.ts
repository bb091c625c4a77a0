/** The one place that opens SQLite. */
import { chmodSync, closeSync, openSync } from 'node:fs';
import Database from 'better-sqlite3';
import { attempt } from '../../base/attempt.js';

const OWNER_ONLY = 0o600;

export interface StoreFormat {
  /** For messages, as in "it has journal format 3". */
  name: string;
  /** Entry N takes version N to N + 1. Never change a released one: add another, and a fixture for it. */
  migrations: readonly string[];
  walBytes: number;
  /** Locks out other connections. SQLite then needs no shared-memory file, and so opens on a full disk. */
  isExclusive?: boolean;
}

/** `source` is a path, a URI, or a database's bytes, of which a copy in memory is opened. */
export function connectTo(source: string | Buffer, { readonly = false } = {}): Database.Database {
  return new Database(source, { readonly });
}

/** Reads a file that may be too damaged to migrate, without changing it. Returns undefined on any fault. */
export function peek<Value>(file: string, read: (database: Database.Database) => Value): Value | undefined {
  const database = attempt(() => connectTo(file, { readonly: true }));
  const value = database && attempt(() => read(database));
  database?.close();
  return value;
}

export function versionOf(database: Database.Database): number {
  return database.pragma('user_version', { simple: true }) as number;
}

export function refuseNewer({ name, migrations }: StoreFormat, version = 0): void {
  if (version <= migrations.length) return;
  throw new Error(
    `it has ${name} format ${version}, but this agentguard knows only up to ${migrations.length}: ` +
      'upgrade agentguard, or move the file away',
  );
}

export function migrate(database: Database.Database, format: StoreFormat): void {
  const { migrations, walBytes, isExclusive } = format;
  if (isExclusive) database.pragma('locking_mode = EXCLUSIVE');
  const version = versionOf(database);
  refuseNewer(format, version);
  database.pragma('journal_mode = WAL');
  // A power cut can lose the last commits, but cannot damage the file.
  database.pragma('synchronous = NORMAL');
  database.pragma(`journal_size_limit = ${walBytes}`);
  if (version === migrations.length) return;
  database.transaction(() => {
    for (const migration of migrations.slice(version)) database.exec(migration);
    database.pragma(`user_version = ${migrations.length}`);
  })();
}

/** Opens a file for writing, migrates it, and passes it to `build`. Closes the file if that throws. */
export function openStore<Store>(
  file: string,
  format: StoreFormat,
  build: (database: Database.Database) => Store,
): Store {
  // Read-only first, because even closing a writable connection can change a newer release's file.
  if (!format.isExclusive) refuseNewer(format, peek(file, versionOf));
  if (file !== ':memory:') {
    // SQLite gives the -wal and -shm files the same mode.
    closeSync(openSync(file, 'a', OWNER_ONLY));
    chmodSync(file, OWNER_ONLY);
  }
  const database = connectTo(file);
  try {
    migrate(database, format);
    return build(database);
  } catch (error) {
    database.close();
    throw error;
  }
}
