/** Gives out handles for the applied policy's secrets, and keeps the gateway told of them. */
import { readFileSync } from 'node:fs';
import type { Credential, Use } from '../broker/gateway/protocol.js';
import { GatewayKeeper } from '../broker/gateway-keeper.js';
import { type Lease, LeaseBook } from '../broker/lease-book.js';
import { fetchValue } from '../broker/secret-source.js';
import { notStored, type SecretStore } from '../broker/secret-store.js';
import { distrustOf } from '../broker/trusted-file.js';
import { variablesOf } from '../broker/variables.js';
import type { Granted } from '../control/broker-requests.js';
import { Refusal } from '../control/protocol.js';
import { Handover } from '../host/stored.js';
import type { Caller } from '../kernel/membership.js';
import { quote } from '../policy/diagnostics.js';
import type { SecretGrant } from '../policy/model.js';
import { didYouMean } from '../policy/suggest.js';
import { type Dealing, journalDealing } from './broker-journal.js';
import type { Core } from './daemon.js';
import { standingOf } from './standing.js';

export class Leasing {
  readonly book: LeaseBook;
  private readonly gateway: GatewayKeeper;

  constructor(
    private readonly core: Core,
    private readonly store: SecretStore,
  ) {
    const { faults, registry } = core;
    this.gateway = new GatewayKeeper({
      started: () => this.book.review({ everything: true }),
      fault: (error) =>
        error ? faults.report('gateway', error, { lasting: true }) : faults.clear('gateway'),
      fetchCredential: (secret) => this.fetchCredential(secret),
      record: (use) => this.record(use),
    });
    this.book = new LeaseBook({
      store: new Handover<Lease>('leases'),
      grantOf: (secret) => this.grants().get(secret),
      standingOf: (id) => standingOf(core, id),
      lives: (id) => registry.has(id),
      renewed: ({ id: lease, handle, secret, neighbourhood }, lifeMs) =>
        this.gateway.update({ passes: [{ lease, handle, secret, neighbourhood, lifeMs }] }),
      ended: ({ handle }) => this.gateway.update({ endedHandles: [handle] }),
    });
  }

  /** After a change to the policy or to a stored secret. Resolves once the gateway goes by it. */
  async refresh(): Promise<void> {
    this.book.review({ everything: true });
    const routes = [...this.grants().values()].map(({ name, upstream, header, allow, ttlSeconds }) => ({
      name,
      upstream,
      header,
      allow,
      ttlSeconds,
    }));
    await this.gateway.setRoutes(routes);
  }

  tick(): void {
    this.book.review();
    this.gateway.tick();
  }

  stop(): Promise<void> {
    return this.gateway.stop();
  }

  /** Each of the `named` secrets or a refusal, or with no names whatever the caller's neighbourhood is granted. */
  take(caller: Caller, named: string[] = []): Granted {
    const granted: Granted = { leases: [], notes: [] };
    const grants = named.length > 0 ? named.map((name) => this.requireGrant(name)) : this.grants().values();
    const standing = standingOf(this.core, caller.neighbourhood);
    for (const grant of grants) {
      const { name } = grant;
      const taken = this.book.take(grant, standing);
      if ('lease' in taken) {
        const { id, handle } = taken.lease;
        if (taken.isNew) this.journal(caller, name, { detail: `lease ${id}` });
        granted.leases.push({ id, secret: name, variables: variablesOf(grant, handle, this.requirePort()) });
        if (!this.store.has(name)) granted.notes.push(notStored(name));
      } else if (taken.isMeant || named.length > 0) {
        const message = `no handle for the secret "${name}": ${taken.refusal}`;
        this.journal(caller, name, { refusal: taken.refusal });
        if (named.length > 0) throw new Refusal('no', message);
        granted.notes.push(message);
      }
    }
    return granted;
  }

  async revoke(lease: Lease, { uid, pid }: Caller): Promise<void> {
    if (!lease.revoked) {
      this.book.revoke(lease);
      const detail = `lease ${lease.id} revoked by uid ${uid}`;
      this.journal({ uid, pid, neighbourhood: lease.neighbourhood }, lease.secret, { detail });
    }
    await this.gateway.sync();
  }

  private grants(): Map<string, SecretGrant> {
    return this.core.policies.get('applied')?.policy.secrets ?? new Map();
  }

  private requireGrant(name: string): SecretGrant {
    const grants = this.grants();
    const grant = grants.get(name);
    if (grant) return grant;
    const hint = grants.size > 0 ? `; ${didYouMean(name, grants.keys(), 'it has')}` : '';
    throw new Refusal('usage', `the applied policy has no secret ${quote(name)}${hint}`);
  }

  /** Otherwise the command would run on whatever real key its caller has. */
  private requirePort(): number {
    if (this.gateway.port !== undefined) return this.gateway.port;
    throw new Refusal('cannot', 'the gateway has not started; "agentguard status" says why');
  }

  private journal(caller: Caller, secret: string, outcome: Pick<Dealing, 'detail' | 'refusal'>): void {
    journalDealing(this.core, caller, {
      action: 'lease',
      grant: `secret ${secret}`,
      target: secret,
      ...outcome,
    });
  }

  private async fetchCredential(secret: string): Promise<Credential> {
    const { ca } = this.requireGrant(secret);
    try {
      const distrust = ca && distrustOf(ca);
      if (distrust) throw new Error(`the secret's "ca" is not used: ${distrust}`);
      const value = await fetchValue(this.store.read(secret));
      this.core.faults.clear(`secret ${secret}`);
      return { value, authorities: ca && readFileSync(ca, 'latin1') };
    } catch (error) {
      this.core.faults.report(`secret ${secret}`, error as Error);
      throw error;
    }
  }

  /** A handle that was tried from outside any neighbourhood is news for the one that it leaked from. */
  private record({ lease, secret, neighbourhood, pid, request, refusal }: Use): void {
    const caller = { neighbourhood: neighbourhood || this.book.get(lease ?? 0)?.neighbourhood, pid };
    journalDealing(this.core, caller, {
      action: 'secret',
      grant: secret === undefined ? 'secrets' : `secret ${secret}`,
      target: secret === undefined ? request : `${secret}: ${request}`,
      detail: lease === undefined ? undefined : `lease ${lease}`,
      refusal,
    });
  }
}
