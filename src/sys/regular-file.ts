import { closeSync, constants, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { attempt } from '../base/attempt.js';
import type { Bytes } from '../base/bytes.js';
import { rawPath } from './real-path.js';

/**
 * The first `limit` bytes of a regular file, or undefined. The daemon reads users' files with this,
 * and a user can swap the file for a FIFO or a device at any moment.
 */
export function readRegularFile(path: Bytes, limit: number): Buffer | undefined {
  return attempt(() => {
    // Opening a device can have effects of its own.
    if (!statSync(rawPath(path)).isFile()) return undefined;
    const file = openSync(rawPath(path), constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    try {
      const found = fstatSync(file);
      if (!found.isFile()) return undefined;
      const contents = Buffer.alloc(Math.min(found.size, limit));
      return contents.subarray(0, readSync(file, contents));
    } finally {
      closeSync(file);
    }
  });
}
