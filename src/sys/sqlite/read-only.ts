/** Reads a store that no daemon has open, and neither changes nor creates a file. */
import { statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type Database from 'better-sqlite3';
import { connectTo, migrate, refuseNewer, type StoreFormat, versionOf } from './open.js';

// better-sqlite3 takes a URI only if this is set before the process opens its first database.
process.env.SQLITE_USE_URI = '1';

/** The header's two bytes that say whether the file has a write-ahead log, and their value if it has none. */
const LOG_MODE = { start: 18, end: 20, none: 1 };

function stampOf(file: string): string {
  const stats = [file, `${file}-wal`].map((each) => statSync(each, { throwIfNoEntry: false }));
  return stats.map((each) => `${each?.ino} ${each?.size} ${each?.mtimeMs}`).join();
}

/** A plain read-only connection would create `-wal` and `-shm` files, and leave them behind. */
function connect(file: string): Database.Database {
  const uri = pathToFileURL(file).href;
  const hasLog = statSync(`${file}-wal`, { throwIfNoEntry: false })?.size;
  if (!hasLog) return connectTo(`${uri}?immutable=1`, { readonly: true });
  // A daemon that died left commits in the log. In exclusive mode SQLite indexes them in memory.
  const database = connectTo(`${uri}?vfs=unix-none`, { readonly: true });
  database.pragma('locking_mode = EXCLUSIVE');
  return database;
}

/** A file of an older format is migrated in memory. */
function inCurrentFormat(database: Database.Database, format: StoreFormat): Database.Database {
  const version = versionOf(database);
  refuseNewer(format, version);
  if (version === format.migrations.length) return database;
  const copy = connectTo(database.serialize().fill(LOG_MODE.none, LOG_MODE.start, LOG_MODE.end));
  database.close();
  migrate(copy, format);
  return copy;
}

/** It takes no lock, so it rejects if the file was written before `read` had finished. */
export async function readStore<Value>(
  file: string,
  format: StoreFormat,
  read: (database: Database.Database) => Promise<Value>,
): Promise<Value> {
  const before = stampOf(file);
  let database = connect(file);
  try {
    database = inCurrentFormat(database, format);
    const value = await read(database);
    if (stampOf(file) !== before) throw new Error('it changed while it was being read; try again');
    return value;
  } finally {
    database.close();
  }
}
