/** `struct lease`: what names add to the gates, by port. */
import type { NameHit } from '../compile/name-index.js';
import { MAX_LEASE_RANGES, STRUCTS } from './abi.js';

const RANGE = STRUCTS.lease_range;

export const LEASE_BYTES = RANGE.size * MAX_LEASE_RANGES;
export const FOR_EVER = 0xffffffff;

export interface LeaseRange extends NameHit {
  /** On the clock of `bootSeconds`. */
  expires: number;
}

/** Ranges past the limit are left out. */
export function encodeLease(ranges: LeaseRange[]): Buffer {
  const lease = Buffer.alloc(LEASE_BYTES);
  for (const [index, { include, except, expires, ports }] of ranges.slice(0, MAX_LEASE_RANGES).entries()) {
    const range = lease.subarray(index * RANGE.size);
    range.writeBigUInt64LE(include, RANGE.include);
    range.writeBigUInt64LE(except, RANGE.except);
    range.writeUInt32LE(expires, RANGE.expires);
    range.writeUInt16LE(ports.first, RANGE.first_port);
    range.writeUInt16LE(ports.last, RANGE.last_port);
  }
  return lease;
}
