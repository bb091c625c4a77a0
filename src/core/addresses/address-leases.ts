/** Tells the kernel which gates each resolved address has through its names, for each applied generation. */
import { readFileSync } from 'node:fs';
import { HOSTS_FILE_TREE } from '../../abi/generated.js';
import { parseAddress } from '../../base/address.js';
import type { NameIndex } from '../../compile/name-index.js';
import { FOR_EVER, type LeaseRange } from '../../kernel/address-lease.js';
import { bootSeconds, type Network } from '../../kernel/network.js';
import { Handover } from '../../sys/stored.js';
import { EDITOR_LINK } from './editor-link.js';
import { parseHostsFile } from './hosts-file.js';
import { GRACE_SECONDS, MAX_TTL_SECONDS, mayBeOpenedByName, NameBook, type Resolved } from './name-book.js';

/** The owner of names from /etc/hosts, so that they count against no user's quota. */
const NO_USER = -1;
const LOOPBACK = ['127.0.0.1', '::1'].map((text) => parseAddress(text) as number[]);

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

/** Merges hits with the same ports and gates. Newest first, so that the kernel's limit cuts the oldest. */
export function leaseRanges({ names }: Resolved, index: NameIndex): LeaseRange[] {
  const ranges = new Map<string, LeaseRange>();
  for (const { name, expires, port } of names.toReversed()) {
    const byPorts = new Map<string, LeaseRange>();
    for (const { ports: listed, include, except } of index.match(name)) {
      if (port !== undefined && (port < listed.first || port > listed.last)) continue;
      const ports = port === undefined ? listed : { first: port, last: port };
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

function isFor(uid: number, record: Resolved): boolean {
  return record.uid === uid || record.uid === NO_USER;
}

export class AddressLeases {
  private readonly book = new NameBook((record) => this.publish(record));
  private readonly handover = new Handover<Resolved[]>('names');
  private current?: { generation: number; index: NameIndex };
  /** The layers that list host names, by generation. */
  private readonly layers = new Map<number, { uid: number; index: NameIndex }>();
  private hostsText?: string;
  private unsaved = false;

  constructor(private readonly network: Network) {
    for (const { tree, uid, address, names } of this.handover.readAll().get(0) ?? []) {
      for (const { name, expires, port } of names) this.book.add(tree, uid, address, name, expires, port);
    }
  }

  /** Writes a new generation's leases before the swap, so that no resolved address is briefly closed. */
  prepare(generation: number, index: NameIndex, uid?: number): void {
    for (const record of this.book.all().filter((each) => uid === undefined || isFor(uid, each))) {
      const ranges = leaseRanges(record, index);
      if (ranges.length > 0) this.network.lease(generation, record.tree, record.address, ranges);
    }
  }

  use(generation: number, index: NameIndex): void {
    this.current = { generation, index };
  }

  addLayer(generation: number, index: NameIndex, uid: number): void {
    this.prepare(generation, index, uid);
    this.layers.set(generation, { uid, index });
  }

  removeLayer(generation: number): void {
    this.layers.delete(generation);
  }

  open(tree: Tree, answer: Answer): void {
    recordAnswer(this.book, tree, answer);
  }

  openEditorLink({ id, uid }: Tree, port: number): void {
    for (const address of LOOPBACK) this.book.add(id, uid, address, EDITOR_LINK, FOR_EVER, port);
  }

  namesOf(tree: Tree, address: number[], port: number): string[] {
    return [...this.resolvedNames(tree, address, port), ...this.hostsFileNames(address)];
  }

  resolvedNames(tree: Tree, address: number[], port: number): string[] {
    return this.book.namesOf(tree.id, tree.uid, address, port);
  }

  hostsFileNames(address: number[]): string[] {
    return this.book.namesOf(HOSTS_FILE_TREE, NO_USER, address);
  }

  /** A name in /etc/hosts is never looked up, so its address is open to every tree allowed that name. */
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

  /** Drops expired names and those of ended trees, and saves the rest for the next daemon. */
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
    const { tree, address, names } = record;
    this.network.name(tree, address, names.filter(({ port }) => port === undefined).reverse());
    if (this.current)
      this.network.lease(this.current.generation, tree, address, leaseRanges(record, this.current.index));
    for (const [generation, { uid, index }] of this.layers)
      if (isFor(uid, record)) this.network.lease(generation, tree, address, leaseRanges(record, index));
  }
}
