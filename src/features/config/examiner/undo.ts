/** Replaces a file with a copy in which some entries are as they were. */
import { randomUUID } from 'node:crypto';
import {
  fchmodSync,
  fchownSync,
  fdatasyncSync,
  fstatSync,
  lstatSync,
  openSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { basename, dirname } from 'node:path';
import { attempt } from '../../../base/attempt.js';
import type { Bytes } from '../../../base/bytes.js';
import { Unreadable } from '../../../base/unreadable.js';
import { rawPath } from '../../../sys/real-path.js';
import { contentsDigest, reverse } from '../entries.js';
import { pathOf, reach, readWhole, realNameOf, using } from './handles.js';
import type { Questions } from './protocol.js';

type Undo = Questions['undo'];

/** git holds its lock for milliseconds. An older lock is ignored, so that it cannot block an undo. */
const STALE_LOCK_MS = 400;

/** Returns the temporary name. For git's config it is git's lock, so that git cannot restore the change. */
function nameForCopy(file: Bytes, isGits: boolean): Bytes {
  const lock = isGits ? lstatSync(rawPath(`${file}.lock`), { throwIfNoEntry: false }) : undefined;
  const takesLock = isGits && (!lock || Math.abs(Date.now() - lock.ctimeMs) < STALE_LOCK_MS);
  return takesLock ? `${file}.lock` : `${file}.agentguard-${randomUUID()}`;
}

/** The kernel fails the rename with EBUSY if the file has been opened for writing since it was read. */
function replace(file: Bytes, copy: Bytes, bytes: Buffer, { mode, gid }: Stats): void {
  const descriptor = openSync(rawPath(copy), 'wx', 0o600);
  try {
    using(descriptor, () => {
      writeFileSync(descriptor, bytes);
      attempt(() => fchownSync(descriptor, -1, gid));
      fchmodSync(descriptor, mode & 0o777);
      fdatasyncSync(descriptor);
    });
    renameSync(rawPath(copy), rawPath(file));
  } catch (error) {
    rmSync(rawPath(copy), { force: true });
    throw error;
  }
}

export function undo({ path, readings, maxBytes, contents, reversals }: Undo['send']): Undo['answer'] {
  try {
    return using(reach(dirname(path)), (directory) => {
      if (realNameOf(directory) !== dirname(path)) return { outcome: 'busy' };
      const file = `${pathOf(directory)}/${basename(path)}`;
      return using(reach(file), (handle) => {
        const found = fstatSync(handle);
        const bytes = found.isFile() && readWhole(handle, found.size, maxBytes);
        if (!bytes || contentsDigest(bytes) !== contents) return { outcome: 'busy' };
        const edited = reverse(bytes, readings, reversals);
        replace(file, nameForCopy(file, readings[0]?.format === 'git'), edited, found);
        return { outcome: 'done' };
      });
    });
  } catch (error) {
    const { code = '', name } = error as NodeJS.ErrnoException;
    if (['EBUSY', 'EEXIST', 'ENOENT', 'EAGAIN'].includes(code)) return { outcome: 'busy' };
    return {
      outcome: 'failed',
      reason: error instanceof Unreadable ? error.message : `cannot be replaced (${code || name})`,
    };
  }
}
