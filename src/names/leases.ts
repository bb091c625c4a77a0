/** Tells the kernel what each resolved address counts as, under each generation of the applied policy. */
import { readFileSync } from 'node:fs';
import type { NameIndex } from '../compile/name-index.js';
import { Handover } from '../host/stored.js';
import { HOSTS_FILE_TREE } from '../kernel/abi.js';
import { FOR_EVER, type LeaseRange } from '../kernel/lease.js';
import { bootSeconds, type Network } from '../kernel/network.js';
import { parseAddress } from '../policy/address.js';
import { parseHostsFile } from './hosts-file.js';
import { GRACE_SECONDS, MAX_TTL_SECONDS, mayBeOpenedByName, NameBook, type Resolved } from './name-book.js';

/** The hosts file's names are nobody's, so that they take no user's room. */
const NO_USER = -1;

export interface Tree {
  id: number;
  uid: number;
}

export interface Answer {
  name: string;
  addresses: { address: string; ttl: number }[];
}

export function recordAnswer(book: NameBook, tree: Tree, { name, addresses }: Answer): void {
  const now = bootSeconds();
  for (const { address: text, ttl } of addresses) {
    const address = parseAddress(text);
    if (!address || !mayBeOpenedByName(address)) continue;
    book.add(tree.id, tree.uid, address, name, now + Math.min(ttl, MAX_TTL_SECONDS) + GRACE_SECONDS);
  }
}

/** Hits on the same ports and gates share a range. Where there are too many, the oldest lose. */
export function leaseRanges({ names }: Resolved, index: NameIndex): LeaseRange[] {
  const ranges = new Map<string, LeaseRange>();
  for (const { name, expires } of names.toReversed()) {
    const byPorts = new Map<string, LeaseRange>();
    for (const { ports, include, except } of index.match(name)) {
      const range = byPorts.get(`${ports.first}-${ports.last}`) ?? {
        ports,
        include: 0n,
        except: 0n,
        expires,
      };
      byPorts.set(`${ports.first}-${ports.last}`, {
        ...range,
        include: range.include | include,
        except: range.except | except,
      });
    }
    for (const [ports, range] of byPorts) {
      const key = `${ports} ${range.include} ${range.except}`;
      ranges.set(key, { ...range, expires: Math.max(expires, ranges.get(key)?.expires ?? 0) });
    }
  }
  return [...ranges.values()];
}

export class Leases {
  private readonly book = new NameBook((record) => this.publish(record));
  private readonly handover = new Handover<Resolved[]>('names');
  private current?: { generation: number; index: NameIndex };
  private hostsText?: string;
  private unsaved = false;

  constructor(private readonly network: Network) {
    for (const { tree, uid, address, names } of this.handover.readAll().get(0) ?? []) {
      for (const { name, expires } of names) this.book.add(tree, uid, address, name, expires);
    }
  }

  /** Before the swap, so that no resolved address is closed in between. */
  prepare(generation: number, index: NameIndex): void {
    for (const record of this.book.all()) {
      const ranges = leaseRanges(record, index);
      if (ranges.length > 0) this.network.lease(generation, record.tree, record.address, ranges);
    }
  }

  use(generation: number, index: NameIndex): void {
    this.current = { generation, index };
  }

  open(tree: Tree, answer: Answer): void {
    recordAnswer(this.book, tree, answer);
  }

  namesOf(tree: Tree, address: number[]): string[] {
    return [...this.resolvedNames(tree, address), ...this.hostsFileNames(address)];
  }

  resolvedNames(tree: Tree, address: number[]): string[] {
    return this.book.namesOf(tree.id, tree.uid, address);
  }

  hostsFileNames(address: number[]): string[] {
    return this.book.namesOf(HOSTS_FILE_TREE, NO_USER, address);
  }

  /** A name in /etc/hosts is never looked up, so its address is open to every tree that may reach the name. */
  readHostsFile(): void {
    let text = '';
    try {
      text = readFileSync('/etc/hosts', 'utf8');
    } catch {
      // With no hosts file there is nothing to open.
    }
    if (text === this.hostsText) return;
    this.hostsText = text;

    const next = new NameBook();
    for (const { name, address: written } of parseHostsFile(text)) {
      const address = parseAddress(written);
      if (address && mayBeOpenedByName(address)) next.add(HOSTS_FILE_TREE, NO_USER, address, name, FOR_EVER);
    }
    for (const { address, names } of next.all()) {
      for (const { name } of names) this.book.add(HOSTS_FILE_TREE, NO_USER, address, name, FOR_EVER);
    }
    this.book.retain(
      ({ tree, address }, { name }) =>
        tree !== HOSTS_FILE_TREE || next.namesOf(tree, NO_USER, address).includes(name),
    );
  }

  /** Forgets what has run out or belongs to an ended tree, and saves the rest for the next daemon. */
  tidy(treeLives: (tree: number) => boolean): void {
    const now = bootSeconds();
    this.book.retain(
      ({ tree }, { expires }) => expires > now && (tree === HOSTS_FILE_TREE || treeLives(tree)),
    );
    if (this.unsaved) this.handover.write(0, this.book.all());
    this.unsaved = false;
  }

  private publish(record: Resolved): void {
    this.unsaved = true;
    if (!this.current) return;
    this.network.lease(
      this.current.generation,
      record.tree,
      record.address,
      leaseRanges(record, this.current.index),
    );
  }
}
