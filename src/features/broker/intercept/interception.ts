/** Leads a lease holder's connections to intercepted hosts to the gateway. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { attempt } from '../../../base/attempt.js';
import type { Answer } from '../../../core/addresses/address-leases.js';
import { parseHostsFile } from '../../../core/addresses/hosts-file.js';
import { hostOf, intercepts, isName, portOf, servesHost } from '../../../policy/grants/origins.js';
import type { SecretGrant } from '../../../policy/model.js';
import type { Lease } from '../lease-book.js';
import { Redirects } from './redirects.js';

/** Until a name has a real address, its other ports must not reach this machine's own servers. */
const NOWHERE = { address: '127.0.0.1', port: 1 };

interface World {
  leases(): Lease[];
  grants(): Map<string, SecretGrant>;
  treeOf(neighbourhood: number): number | undefined;
  /** The gateway's port for TLS. */
  port(): number | undefined;
}

/** An address in 127.128.0.0/9 that is the name's own, the same in every daemon. */
export function standInAddress(name: string): string {
  const [second = 0, third = 0, fourth = 0] = createHash('sha256').update(name).digest();
  return `127.${128 + (second % 127)}.${third}.${1 + (fourth % 254)}`;
}

export class Interception {
  private readonly redirects: Redirects;
  /** The hosts and ports that each lease's redirects were made for. */
  private readonly origins = new Map<number, string>();

  constructor(private readonly world: World) {
    this.redirects = new Redirects(world.leases());
  }

  /** Redirects the addresses that a client finds with no look-up: a URL's own, and those in /etc/hosts. */
  renewed(lease: Lease): void {
    const origins = this.originsOf(lease);
    if ((this.origins.get(lease.id) ?? origins.join()) !== origins.join()) this.redirects.end(lease);
    this.origins.set(lease.id, origins.join());
    if (origins.length === 0) return;
    const listed = parseHostsFile(attempt(() => readFileSync('/etc/hosts', 'utf8')) ?? '');
    for (const origin of origins) {
      const host = hostOf(origin);
      const named = listed.flatMap(({ name, address }) => (servesHost(origin, name) ? address : []));
      for (const address of isName(host) ? named : [host]) this.leadToGateway(lease, address, origin);
    }
  }

  ended(lease: Lease): void {
    this.redirects.end(lease);
    this.origins.delete(lease.id);
  }

  /** Returns the address to answer a look-up with, if the lineage holds a lease that intercepts the name. */
  standInFor(lineage: number[], name: string): string | undefined {
    const holders = this.intercepting(name).filter(({ neighbourhood }) => lineage.includes(neighbourhood));
    if (holders.length === 0) return undefined;
    const address = standInAddress(name);
    for (const lease of holders) {
      for (const origin of this.originsOf(lease, name)) this.leadToGateway(lease, address, origin);
      const otherPorts = { address, port: 0 };
      if (!this.redirects.has(lease, otherPorts)) this.redirects.set(lease, otherPorts, NOWHERE);
    }
    return address;
  }

  /** Leads the name's other ports, such as ssh's, to its real address. */
  resolved(tree: number, { name, addresses }: Answer): void {
    const real = addresses.find(({ address }) => !address.includes(':'));
    if (!real) return;
    for (const lease of this.intercepting(name))
      if (this.world.treeOf(lease.neighbourhood) === tree)
        this.redirects.set(
          lease,
          { address: standInAddress(name), port: 0 },
          { address: real.address, port: 0 },
        );
  }

  private leadToGateway(lease: Lease, address: string, origin: string): void {
    const port = this.world.port();
    if (port) this.redirects.set(lease, { address, port: portOf(origin) }, { address: '127.0.0.1', port });
  }

  private intercepting(name: string): Lease[] {
    const secrets = [...this.world.grants().keys()].filter(
      (secret) => this.originsOf({ secret }, name).length > 0,
    );
    if (secrets.length === 0) return [];
    return this.world.leases().filter(({ secret, revoked }) => !revoked && secrets.includes(secret));
  }

  private originsOf({ secret }: Pick<Lease, 'secret'>, name?: string): string[] {
    const grant = this.world.grants().get(secret);
    const origins = intercepts(grant) ? grant.upstreams.map(({ origin }) => origin) : [];
    return origins.filter((origin) => name === undefined || servesHost(origin, name));
  }
}
