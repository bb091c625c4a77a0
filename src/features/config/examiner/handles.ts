/** Reaches a file without opening it, so that a FIFO or a device cannot block and a link is not followed. */
import { closeSync, constants, openSync, readlinkSync, readSync } from 'node:fs';
import type { Bytes } from '../../../base/bytes.js';
import { Unreadable } from '../../../base/unreadable.js';
import { rawPath } from '../../../sys/real-path.js';

const O_PATH = 0o10000000;

export function pathOf(handle: number): string {
  return `/proc/self/fd/${handle}`;
}

export function realNameOf(handle: number): Bytes {
  return readlinkSync(pathOf(handle), 'latin1').replace(/ \(deleted\)$/, '');
}

export function using<Value>(descriptor: number, work: (descriptor: number) => Value): Value {
  try {
    return work(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function reach(path: Bytes, follow = false): number {
  return openSync(rawPath(path), O_PATH | (follow ? 0 : constants.O_NOFOLLOW));
}

/** Reads the regular file behind an O_PATH handle. `size` comes from fstat. */
export function readWhole(handle: number, size: number, maxBytes: number): Buffer {
  if (size > maxBytes) throw new Unreadable(`is larger than ${maxBytes >> 20} MiB`);
  return using(openSync(pathOf(handle), constants.O_RDONLY | constants.O_NONBLOCK), (file) => {
    const bytes = Buffer.alloc(size);
    let filled = 0;
    for (let count = 1; count > 0 && filled < size; filled += count)
      count = readSync(file, bytes, filled, size - filled, filled);
    return bytes.subarray(0, filled);
  });
}
