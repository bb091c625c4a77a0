/** What the network programs need to know: leases on addresses, the resolver, and this host. */
import { statSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { ASKER, ASKER_KEY, NAMES_PER_ADDRESS, RESOLVED_NAME, RESOLVED_NAMES } from '../abi/generated.js';
import { parseAddress } from '../base/address.js';
import type { NameIndex } from '../compile/name-index.js';
import { addon } from '../sys/addon.js';
import { encodeLease, type LeaseRange } from './address-lease.js';
import { encodeAddress, slotOf, words } from './encoding.js';
import { buildNameTable } from './name-table.js';
import { openMap } from './programs.js';
import type { Scopes } from './scopes.js';
import { withTable } from './tables.js';

const PROTOCOL = { tcp: 6, udp: 17 } as const;

export interface Query {
  protocol: keyof typeof PROTOCOL;
  address: string;
  port: number;
  id: number;
  /** The inode number of its network namespace, unless that is the host's. */
  network?: number;
}

/** The clock that leases run on. Unlike the time of day it cannot be set, and it counts suspend. */
export function bootSeconds(): number {
  return Number(addon().bootTime() / 1_000_000_000n);
}

export class Network {
  private readonly settings = openMap('settings');
  private readonly leases = openMap('leases');
  private readonly nameTables = openMap('name_tables');
  private readonly resolvedNames = openMap('resolved_names');
  private readonly askers = openMap('askers');
  private readonly servedNetworks = openMap('served_networks');
  private storedAddresses: string | undefined;
  private readonly hostAddresses = openMap('host_addresses');

  constructor(private readonly scopes: Scopes) {}

  /** Tells the kernel the resolver's port, and that the daemon's namespaces are the host's. */
  configure(resolverPort: number): void {
    const namespace = (kind: string): number => statSync(`/proc/self/ns/${kind}`).ino;
    this.settings.set(words(0), words(namespace('mnt'), namespace('net'), resolverPort));
  }

  /** The network namespaces in which look-ups are steered, besides the host's. */
  setServed(networks: number[]): void {
    for (const key of this.servedNetworks.keys())
      if (!networks.includes(key.readUInt32LE(0))) this.servedNetworks.delete(key);
    for (const network of networks) this.servedNetworks.set(words(network), words(1));
  }

  updateHostAddresses(): void {
    const written = Object.values(networkInterfaces()).flatMap((each = []) =>
      each.map(({ address }) => address),
    );
    if (written.join() === this.storedAddresses) return;
    this.storedAddresses = undefined;
    const current = written
      .flatMap((address) => [parseAddress(address) ?? []].filter((bytes) => bytes.length > 0))
      .map(encodeAddress);
    for (const key of this.hostAddresses.keys()) {
      if (!current.some((address) => address.equals(key))) this.hostAddresses.delete(key);
    }
    for (const address of current)
      if (!this.hostAddresses.get(address)) this.hostAddresses.set(address, words(1));
    this.storedAddresses = written.join();
  }

  /** With no ranges, ends the lease. */
  lease(generation: number, tree: number, address: number[], ranges: LeaseRange[]): void {
    const key = Buffer.concat([words(generation, tree), encodeAddress(address)]);
    if (ranges.length === 0) {
      this.leases.delete(key);
      return;
    }
    this.leases.set(key, encodeLease(ranges));
  }

  /** Lets an approval of any of these names open the address. Names past the limit are left out. */
  name(tree: number, address: number[], names: { name: string; expires: number }[]): void {
    const key = Buffer.concat([words(tree), encodeAddress(address)]);
    const record = Buffer.alloc(RESOLVED_NAMES.sizeof);
    for (const [index, { name, expires }] of names.slice(0, NAMES_PER_ADDRESS).entries()) {
      const entry = record.subarray(index * RESOLVED_NAME.sizeof);
      this.scopes.ofName(name).copy(entry, RESOLVED_NAME.digest);
      entry.writeBigUInt64LE(BigInt(expires) * 1_000_000_000n, RESOLVED_NAME.expires);
    }
    if (names.length > 0) this.resolvedNames.set(key, record);
    else this.resolvedNames.delete(key);
  }

  /** Call before the swap. Without this table, the generation checks no TLS server name or HTTP Host. */
  listNames(generation: number, names: NameIndex): void {
    withTable(buildNameTable(generation, names), (descriptor) =>
      this.nameTables.set(words(slotOf(generation)), descriptor),
    );
  }

  sweepLeases(liveGenerations: number[]): void {
    for (const key of this.leases.keys())
      if (!liveGenerations.includes(key.readUInt32LE(0))) this.leases.delete(key);
  }

  /** Undefined for a query that the kernel did not steer. */
  whoAsked(query: Query): { neighbourhood: number; pid: number } | undefined {
    const address = parseAddress(query.address);
    if (!address) return undefined;
    const key = Buffer.alloc(ASKER_KEY.sizeof);
    encodeAddress(address).copy(key, ASKER_KEY.address);
    key.writeUInt16LE(query.port, ASKER_KEY.port);
    key.writeUInt16LE(query.protocol === 'udp' ? query.id : 0, ASKER_KEY.id);
    key.writeUInt32LE((PROTOCOL[query.protocol] | ((query.network ?? 0) << 8)) >>> 0, ASKER_KEY.protocol);
    const asker = this.askers.get(key);
    return (
      asker && { neighbourhood: asker.readUInt32LE(ASKER.neighbourhood), pid: asker.readUInt32LE(ASKER.pid) }
    );
  }
}
