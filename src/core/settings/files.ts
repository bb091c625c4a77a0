/** Reads the administrator's small files. */
import { readFileSync, statSync } from 'node:fs';
import { isRootsAlone } from '../../sys/ownership.js';

/** Room for a system's bundle of certificates. */
const MAX_FILE_BYTES = 1024 * 1024;

/** Undefined if there is no such file. */
export function readSmallFile(path: string): Buffer | undefined {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) return undefined;
  if (!found.isFile()) throw new Error(`${path} is not a regular file`);
  if (found.size > MAX_FILE_BYTES) throw new Error(`${path} is larger than 1 MiB`);
  return readFileSync(path);
}

export type ReadFile = (path: string, options?: { isSecret?: boolean }) => Buffer | undefined;

/** Refuses a file that others can change: they could erase the journal, or send its events elsewhere. */
export const readRootsFile: ReadFile = (path, { isSecret = false } = {}) => {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) return undefined;
  if (!isRootsAlone(path))
    throw new Error(
      `someone other than root can change ${path}: mend its owner and mode, and its directory's`,
    );
  if (isSecret && found.mode & 0o044)
    throw new Error(`someone other than root can read ${path}: give it mode 600`);
  return readSmallFile(path);
};
