import { realpathSync, type Stats, statSync } from 'node:fs';
import { dirname } from 'node:path';

const STICKY = 0o1000;

export function isWritableByRootAlone({ uid, mode }: Stats): boolean {
  return uid === 0 && (mode & 0o022) === 0;
}

/** Whether only root can change this file, or put another in its place. */
export function isRootsAlone(path: string): boolean {
  let at = realpathSync(path);
  if (!isWritableByRootAlone(statSync(at))) return false;
  while (at !== '/') {
    at = dirname(at);
    const directory = statSync(at);
    // In a sticky directory such as /tmp, others cannot move what root owns.
    if (!isWritableByRootAlone(directory) && !(directory.uid === 0 && directory.mode & STICKY)) return false;
  }
  return true;
}
