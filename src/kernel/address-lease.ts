/** `struct lease`: the gates that an address gets through its host names, by port range. */
import { LEASE, LEASE_RANGE, MAX_LEASE_RANGES } from '../abi/generated.js';
import type { NameHit } from '../compile/name-index.js';

export const FOR_EVER = 0xffffffff;

export interface LeaseRange extends NameHit {
  /** On the clock of `bootSeconds`. */
  expires: number;
}

/** Ranges past the limit are left out. */
export function encodeLease(ranges: LeaseRange[]): Buffer {
  const lease = Buffer.alloc(LEASE.sizeof);
  for (const [index, { include, except, expires, ports }] of ranges.slice(0, MAX_LEASE_RANGES).entries()) {
    const range = lease.subarray(index * LEASE_RANGE.sizeof);
    range.writeBigUInt64LE(include, LEASE_RANGE.include);
    range.writeBigUInt64LE(except, LEASE_RANGE.except);
    range.writeUInt32LE(expires, LEASE_RANGE.expires);
    range.writeUInt16LE(ports.first, LEASE_RANGE.first_port);
    range.writeUInt16LE(ports.last, LEASE_RANGE.last_port);
  }
  return lease;
}
