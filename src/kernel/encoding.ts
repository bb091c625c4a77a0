import { NO_PREFIX, PREFIX, PREFIX_BYTES } from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import { fitsPrefix } from '../sys/real-path.js';

export function words(...values: number[]): Buffer {
  return Buffer.from(Uint32Array.from(values).buffer);
}

/** "/home/dev" becomes "home/dev/". */
export function encodePrefix(path: Bytes | undefined): Buffer {
  const prefix = Buffer.alloc(PREFIX.sizeof);
  if (path !== undefined && !fitsPrefix(path))
    throw new RangeError(`a directory's path is over ${PREFIX_BYTES} bytes`);
  const length =
    path === undefined
      ? NO_PREFIX
      : prefix.write(path === '/' ? '' : `${path.slice(1)}/`, PREFIX.bytes, 'latin1');
  prefix.writeUInt32LE(length, PREFIX.length);
  return prefix;
}

export function decodePrefix(prefix: Buffer): Bytes | undefined {
  const length = prefix.readUInt32LE(PREFIX.length);
  if (length > PREFIX_BYTES) return undefined;
  return `/${prefix.toString('latin1', PREFIX.bytes, PREFIX.bytes + length).slice(0, -1)}`;
}

/** IPv4 becomes v4-mapped. */
export function encodeAddress(address: number[]): Buffer {
  return Buffer.from(address.length === 4 ? [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, ...address] : address);
}
