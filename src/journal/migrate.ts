import type Database from 'better-sqlite3';

/** Sets a store up for writing, and brings it from `version` to the last of `migrations` in one transaction. */
export function migrate(
  database: Database.Database,
  version: number,
  migrations: readonly string[],
  walBytes: number,
): void {
  database.pragma('journal_mode = WAL');
  // A power cut can lose the last commits, but cannot damage the file.
  database.pragma('synchronous = NORMAL');
  database.pragma(`journal_size_limit = ${walBytes}`);
  if (version >= migrations.length) return;
  database.transaction(() => {
    for (const migration of migrations.slice(version)) database.exec(migration);
    database.pragma(`user_version = ${migrations.length}`);
  })();
}
