/** A policy's names as a table for the kernel. bpf/include/names_abi.h explains the format. */
import { randomInt } from 'node:crypto';
import { CELL_BYTES, LEASE, MAX_NAME_PROBES, NAME_PRIME, NAME_SLOT, PAGE_BYTES } from '../abi/generated.js';
import type { NameHit, NameIndex } from '../compile/name-index.js';
import { encodeLease, FOR_EVER, type LeaseRange } from './address-lease.js';
import { keyedDigest, words } from './encoding.js';

const SLOTS_PER_NAME = 4;
/** The kernel reads a lease within one page. */
const LEASES_PER_PAGE = Math.floor(PAGE_BYTES / LEASE.sizeof);

export function nameDigest(name: string, key: number): number {
  return keyedDigest([...name].reverse().join(''), key, 1);
}

function rangesOf(hits: NameHit[]): LeaseRange[] {
  const ranges = new Map<number, LeaseRange>();
  for (const { ports, include, except } of hits) {
    const key = ports.first * 0x10000 + ports.last;
    const range = ranges.get(key) ?? { ports, include: 0n, except: 0n, expires: FOR_EVER };
    range.include |= include;
    range.except |= except;
    ranges.set(key, range);
  }
  return [...ranges.values()];
}

interface Listing {
  /** Most names have the same gates and ports, and share one lease. */
  leases: Buffer[];
  names: { name: string; lease: number }[];
}

function list(index: NameIndex): Listing {
  const listing: Listing = { leases: [], names: [] };
  const known = new Map<string, number>();
  for (const [name, hits] of index.entries()) {
    const key = hits
      .map(({ ports, include, except }) => `${ports.first} ${ports.last} ${include} ${except}`)
      .join();
    const lease = known.get(key) ?? listing.leases.push(encodeLease(rangesOf(hits))) - 1;
    known.set(key, lease);
    listing.names.push({ name, lease });
  }
  return listing;
}

/** Returns undefined if these hash keys cause too many collisions. */
function layOut(generation: number, { leases, names }: Listing, keys: [number, number]): Buffer | undefined {
  const slots = SLOTS_PER_NAME * names.length + 1;
  const firstLeasePage = 1 + Math.ceil(((slots + MAX_NAME_PROBES) * NAME_SLOT.sizeof) / PAGE_BYTES);
  const offsetOf = (lease: number): number =>
    (firstLeasePage + Math.floor(lease / LEASES_PER_PAGE)) * PAGE_BYTES +
    (lease % LEASES_PER_PAGE) * LEASE.sizeof;
  const table = Buffer.alloc((firstLeasePage + Math.ceil(leases.length / LEASES_PER_PAGE)) * PAGE_BYTES);
  words(generation, slots, ...keys).copy(table);
  for (const [index, lease] of leases.entries()) lease.copy(table, offsetOf(index));

  for (const { name, lease } of names) {
    const digest = nameDigest(name, keys[0]);
    let slot = PAGE_BYTES + (digest % slots) * NAME_SLOT.sizeof;
    for (let probes = 1; table.readUInt32LE(slot + NAME_SLOT.lease); slot += NAME_SLOT.sizeof)
      if (++probes > MAX_NAME_PROBES) return undefined;
    table.writeUInt32LE(digest, slot + NAME_SLOT.digests);
    table.writeUInt32LE(nameDigest(name, keys[1]), slot + NAME_SLOT.digests + 4);
    table.writeUInt32LE(offsetOf(lease) / CELL_BYTES, slot + NAME_SLOT.lease);
  }
  return table;
}

export function buildNameTable(generation: number, index: NameIndex): Buffer {
  const listing = list(index);
  for (;;) {
    const table = layOut(generation, listing, [randomInt(2, NAME_PRIME), randomInt(2, NAME_PRIME)]);
    if (table) return table;
  }
}
