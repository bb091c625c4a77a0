/** Which names each tree has resolved to which addresses. */
import { formatAddress, isLinkLocal, isLoopback } from '../../base/address.js';

/** Programs cache an address beyond its TTL. */
export const GRACE_SECONDS = 600;
export const MAX_TTL_SECONDS = 86_400;
export const MAX_ADDRESSES_PER_USER = 8192;
export const MAX_NAMES_PER_ADDRESS = 16;

interface Naming {
  name: string;
  /** In seconds since boot. */
  expires: number;
  /** If set, the name applies to the address on this port only. */
  port?: number;
}

export interface Resolved {
  tree: number;
  uid: number;
  address: number[];
  /** Oldest first. */
  names: Naming[];
}

/** A name's owner chooses its addresses, and must not thereby open this machine or its cloud's metadata. */
export function mayBeOpenedByName(address: number[]): boolean {
  return !isLoopback(address) && !isLinkLocal(address) && address.some((byte) => byte !== 0);
}

function keyOf(tree: number, address: number[]): string {
  return `${tree} ${formatAddress(address)}`;
}

export class NameBook {
  /** Each user's records, least recently resolved first. */
  private readonly byUser = new Map<number, Map<string, Resolved>>();

  /** `changed` is called for each record whose names change. A record with no names has been removed. */
  constructor(private readonly changed: (record: Resolved) => void = () => {}) {}

  add(tree: number, uid: number, address: number[], name: string, expires: number, port?: number): void {
    const records = this.byUser.get(uid) ?? new Map<string, Resolved>();
    this.byUser.set(uid, records);
    const key = keyOf(tree, address);
    const earlier = records.get(key)?.names ?? [];
    const isSame = (other: Naming): boolean => other.name === name && other.port === port;
    const until = Math.max(expires, earlier.find(isSame)?.expires ?? 0);
    const names = [...earlier.filter((other) => !isSame(other)), { name, expires: until, port }];
    const record = { tree, uid, address, names: names.slice(-MAX_NAMES_PER_ADDRESS) };

    records.delete(key);
    const [oldest] = records.values();
    if (oldest && records.size >= MAX_ADDRESSES_PER_USER) this.keepOnly(oldest, () => false);
    records.set(key, record);
    this.changed(record);
  }

  /** Returns the names that the tree resolved to this address, the most recent first. */
  namesOf(tree: number, uid: number, address: number[], port?: number): string[] {
    const names = this.byUser.get(uid)?.get(keyOf(tree, address))?.names ?? [];
    return names.flatMap((each) => ((each.port ?? port) === port ? each.name : [])).reverse();
  }

  all(): Resolved[] {
    return [...this.byUser.values()].flatMap((records) => [...records.values()]);
  }

  retain(keep: (record: Resolved, name: Naming) => boolean): void {
    for (const record of this.all()) this.keepOnly(record, (name) => keep(record, name));
  }

  private keepOnly(record: Resolved, keep: (name: Naming) => boolean): void {
    if (record.names.every(keep)) return;
    record.names = record.names.filter(keep);
    if (record.names.length === 0) this.byUser.get(record.uid)?.delete(keyOf(record.tree, record.address));
    this.changed(record);
  }
}
