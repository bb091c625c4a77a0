import type { Bytes } from '../policy/model.js';
import { NO_PREFIX, PREFIX_BYTES, STRUCTS } from './abi.js';

export function words(...values: number[]): Buffer {
  return Buffer.from(Uint32Array.from(values).buffer);
}

export function fitsPrefix(path: Bytes): boolean {
  return path.length <= PREFIX_BYTES;
}

/** "/home/dev" becomes "home/dev/". */
export function encodePrefix(path: Bytes | undefined): Buffer {
  const prefix = Buffer.alloc(STRUCTS.prefix.size);
  if (path !== undefined && !fitsPrefix(path))
    throw new RangeError(`a directory's path is over ${PREFIX_BYTES} bytes`);
  const length =
    path === undefined
      ? NO_PREFIX
      : prefix.write(path === '/' ? '' : `${path.slice(1)}/`, STRUCTS.prefix.bytes, 'latin1');
  prefix.writeUInt32LE(length, STRUCTS.prefix.length);
  return prefix;
}

export function decodePrefix(prefix: Buffer): Bytes | undefined {
  const length = prefix.readUInt32LE(STRUCTS.prefix.length);
  if (length > PREFIX_BYTES) return undefined;
  return `/${prefix.toString('latin1', STRUCTS.prefix.bytes, STRUCTS.prefix.bytes + length).slice(0, -1)}`;
}

/** IPv4 becomes v4-mapped. */
export function encodeAddress(address: number[]): Buffer {
  return Buffer.from(address.length === 4 ? [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, ...address] : address);
}
