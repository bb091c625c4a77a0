import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { PREFIX_BYTES } from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';

export function rawPath(path: Bytes): Buffer {
  return Buffer.from(path, 'latin1');
}

/** Resolves symbolic links in as much of an absolute path as exists. */
export function realPath(path: Bytes): Bytes {
  try {
    return realpathSync.native(rawPath(path), 'latin1');
  } catch {
    return path === '/' ? path : join(realPath(dirname(path)), basename(path));
  }
}

/** True for the directory itself too. */
export function isWithin(path: Bytes, directory: Bytes): boolean {
  return directory === '/' || path === directory || path.startsWith(`${directory}/`);
}

/** Whether the kernel can hold the path as a home or a workspace. */
export function fitsPrefix(path: Bytes): boolean {
  return path.length <= PREFIX_BYTES;
}
