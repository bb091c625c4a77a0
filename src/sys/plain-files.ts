/** Reads files that a confined process can replace at any moment. Each function throws when in doubt. */
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readlinkSync,
  readSync,
  type Stats,
} from 'node:fs';
import { dirname } from 'node:path';
import type { Bytes } from '../base/bytes.js';
import { rawPath } from './real-path.js';

export interface Fact<Value> {
  value: Value;
  /** The newest change time, in ms, among the files that `value` depends on. */
  since: number;
}

/** Open flags that follow no final link, do not block on a FIFO, and take no controlling terminal. */
export const CAREFULLY =
  constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;

/** Undefined if there is nothing of that name. */
export function entryAt(path: Bytes): Stats | undefined {
  try {
    return lstatSync(rawPath(path), { throwIfNoEntry: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Returns the latest time that a timestamp could mean: some file systems round to one or two seconds. */
function latestMeaning(ms: number): number {
  return ms % 1000 === 0 ? ms + 2000 : ms;
}

export function changeTimeOf({ ctimeMs }: Stats): number {
  return latestMeaning(ctimeMs);
}

/** For a missing name, returns the change time of its nearest existing ancestor, which a removal updates. */
export function changeTime(path: Bytes): number {
  const entry = entryAt(path);
  return entry ? changeTimeOf(entry) : changeTime(dirname(path));
}

/** Returns when a directory last moved, or 0. A move sets only ctime; changing its entries sets mtime too. */
export function moveTime(directory: Bytes): number {
  const entry = entryAt(directory);
  return entry && entry.ctimeMs !== entry.mtimeMs ? latestMeaning(entry.ctimeMs) : 0;
}

/** The directory itself, then each one above it, as far as `top`. */
export function lineOfDirectories(directory: Bytes, top: Bytes = '/'): Bytes[] {
  const line = [directory];
  for (let at = directory; at !== top && at !== '/'; line.push(at)) at = dirname(at);
  return line;
}

/** Reads a regular file through no symbolic link, which could lead to a file that the agent may not read. */
export function readPlainFile(path: Bytes, maxBytes: number): Fact<Bytes> | undefined {
  const entry = entryAt(path);
  if (!entry) return undefined;
  if (!entry.isFile() || entry.size > maxBytes) throw new Error('not a small regular file');
  const descriptor = openSync(rawPath(path), CAREFULLY);
  try {
    if (readlinkSync(`/proc/self/fd/${descriptor}`, 'latin1') !== path)
      throw new Error('reached through a link');
    const buffer = Buffer.allocUnsafe(entry.size);
    const length = readSync(descriptor, buffer, 0, entry.size, 0);
    const { size, ctimeMs } = fstatSync(descriptor);
    if (size !== length) throw new Error('changed while it was read');
    return { value: buffer.toString('latin1', 0, length), since: latestMeaning(ctimeMs) };
  } finally {
    closeSync(descriptor);
  }
}
