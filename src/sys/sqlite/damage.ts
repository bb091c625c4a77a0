/** Tells a damaged store from one that is only full or inaccessible, and sets a damaged one aside. */
import { existsSync, renameSync } from 'node:fs';

/** With fixed statements, a plain SQLITE_ERROR or a broken constraint means that the tables are not ours. */
const DAMAGE_CODES = /^SQLITE_(CORRUPT|NOTADB|ERROR$|CONSTRAINT_PRIMARYKEY)/;

/** Matches a file that was set aside, but not its write-ahead log. */
export const SET_ASIDE_NAME = /\.damaged-\w+$/;

export function isSqliteDamage(error: unknown): error is Error {
  return DAMAGE_CODES.test((error as { code?: string }).code ?? '');
}

/** Returns what to tell the administrator. */
export function setAside(file: string, damage: Error): string {
  const keptAs = `${file}.damaged-${new Date().toISOString().replace(/[-:.]/g, '')}`;
  // The main file goes last: a log left beside a new file would be replayed into it.
  for (const suffix of ['-wal', '-shm', '']) {
    if (existsSync(file + suffix)) renameSync(file + suffix, keptAs + suffix);
  }
  return `${file} is damaged (${damage.message}): kept it as ${keptAs} and started a new one`;
}
