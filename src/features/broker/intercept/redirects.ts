/** The kernel's map of redirects, which bpf/lsm/net/redirects.h reads. Each entry belongs to a lease. */
import { MAX_REDIRECTS, REDIRECT, REDIRECT_KEY } from '../../../abi/generated.js';
import { parseAddress } from '../../../base/address.js';
import { FairPool } from '../../../base/fair-pool.js';
import { encodeAddress } from '../../../kernel/encoding.js';
import { openMap } from '../../../kernel/programs.js';
import type { Lease } from '../lease-book.js';

/** Beyond this, a lease's oldest entry goes. Only a wildcard upstream has so many names. */
const MAX_PER_LEASE = 256;

export interface Endpoint {
  address: string;
  /** 0 is any other port, and as a destination the same port. */
  port: number;
}

function addressBytes({ address }: Endpoint): Buffer {
  return encodeAddress(parseAddress(address) as number[]);
}

function keyOf({ neighbourhood }: Lease, from: Endpoint): Buffer {
  const key = Buffer.alloc(REDIRECT_KEY.sizeof);
  addressBytes(from).copy(key, REDIRECT_KEY.address);
  key.writeUInt32LE(neighbourhood, REDIRECT_KEY.neighbourhood);
  key.writeUInt32LE(from.port, REDIRECT_KEY.port);
  return key;
}

export class Redirects {
  private readonly map = openMap('redirects');
  private readonly room = new FairPool<number>(MAX_REDIRECTS);
  /** Each lease's keys in hex, oldest first. */
  private readonly keys = new Map<number, Set<string>>();

  /** Takes over the entries that an earlier daemon made for these leases, and drops the rest. */
  constructor(leases: Lease[]) {
    for (const key of this.map.keys()) {
      const id = this.map.get(key)?.readUInt32LE(REDIRECT.lease);
      const lease = leases.find((each) => each.id === id && !each.revoked);
      if (lease && this.room.take(lease.uid)) this.keysOf(lease).add(key.toString('hex'));
      else this.map.delete(key);
    }
  }

  has(lease: Lease, from: Endpoint): boolean {
    return this.map.get(keyOf(lease, from)) !== undefined;
  }

  set(lease: Lease, from: Endpoint, to: Endpoint): void {
    const key = keyOf(lease, from);
    const value = Buffer.alloc(REDIRECT.sizeof);
    addressBytes(to).copy(value, REDIRECT.address);
    value.writeUInt32LE(to.port, REDIRECT.port);
    value.writeUInt32LE(lease.id, REDIRECT.lease);

    const keys = this.keysOf(lease);
    if (!keys.delete(key.toString('hex'))) {
      if (keys.size >= MAX_PER_LEASE) this.remove(lease, [...keys].slice(0, 1));
      if (!this.room.take(lease.uid))
        throw new Error(`uid ${lease.uid} has its share of intercepted addresses`);
    }
    keys.add(key.toString('hex'));
    this.map.set(key, value);
  }

  end(lease: Lease): void {
    this.remove(lease, [...this.keysOf(lease)]);
    this.keys.delete(lease.id);
  }

  private keysOf({ id }: Lease): Set<string> {
    const keys = this.keys.get(id) ?? new Set();
    this.keys.set(id, keys);
    return keys;
  }

  private remove(lease: Lease, keys: string[]): void {
    for (const key of keys) {
      this.keysOf(lease).delete(key);
      this.room.release(lease.uid);
      const bytes = Buffer.from(key, 'hex');
      // Two leases of one neighbourhood may intercept the same host, and the last to write holds the entry.
      if (this.map.get(bytes)?.readUInt32LE(REDIRECT.lease) === lease.id) this.map.delete(bytes);
    }
  }
}
