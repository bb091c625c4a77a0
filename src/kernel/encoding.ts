import {
  GENERATION_SLOTS,
  LAYER_GENERATION,
  NAME_PRIME,
  NO_PREFIX,
  PREFIX,
  PREFIX_BYTES,
  TABLE_SLOTS,
} from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import { fitsPrefix } from '../sys/real-path.js';

export function words(...values: number[]): Buffer {
  return Buffer.from(Uint32Array.from(values).buffer);
}

/** The index of a generation's tables in the kernel's arrays. */
export function slotOf(generation: number): number {
  return generation % (generation >= LAYER_GENERATION ? TABLE_SLOTS : GENERATION_SLOTS);
}

/** One half of the kernel's digest_with(). The key is taken in halves, so that no product passes 2^53. */
export function keyedDigest(bytes: Bytes, key: number, seed: number): number {
  let digest = seed;
  for (let index = 0; index < bytes.length; index++) {
    const high = (digest * (key >>> 16)) % NAME_PRIME;
    digest = (high * 0x10000 + digest * (key & 0xffff) + bytes.charCodeAt(index)) % NAME_PRIME;
  }
  return digest;
}

/** A path as the kernel spells it: "/home/dev" becomes "home/dev/". */
export function spellPath(path: Bytes): Bytes {
  return path === '/' ? '' : `${path.slice(1)}/`;
}

export function encodePrefix(path: Bytes | undefined): Buffer {
  const prefix = Buffer.alloc(PREFIX.sizeof);
  if (path !== undefined && !fitsPrefix(path))
    throw new RangeError(`a directory's path is over ${PREFIX_BYTES} bytes`);
  const length = path === undefined ? NO_PREFIX : prefix.write(spellPath(path), PREFIX.bytes, 'latin1');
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
