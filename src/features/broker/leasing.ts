/** Issues handles for the applied policy's secrets, and keeps the gateway up to date with them. */
import { readFileSync } from 'node:fs';
import { didYouMean } from '../../base/did-you-mean.js';
import { Refusal } from '../../control/protocol.js';
import type { Needs } from '../../core/core.js';
import type { Caller } from '../../kernel/membership.js';
import { quote } from '../../policy/diagnostics.js';
import type { SecretGrant } from '../../policy/model.js';
import { Handover } from '../../sys/stored.js';
import { applicantOf } from './applicant.js';
import { type AuditEntry, audit } from './audit.js';
import type { Credential, Use } from './gateway/protocol.js';
import { GatewayKeeper } from './gateway-keeper.js';
import { type Lease, LeaseBook } from './lease-book.js';
import { fetchValue } from './secret-source.js';
import { notStored, type SecretStore } from './secret-store.js';
import { distrustOf } from './trusted-file.js';
import { variablesOf } from './variables.js';

export interface Granted {
  leases: { id: number; secret: string; variables: [string, string][] }[];
  /** Warnings about secrets that are granted to the caller but will not work. */
  notes: string[];
}

function detailOf({ lease, upstream, status, failure, count }: Use): string {
  const answer = status === undefined ? 'the client left before a reply' : `status ${status}`;
  const parts = [lease !== undefined && `lease ${lease}`, upstream && `to ${upstream}`, !count && answer];
  return parts.filter(Boolean).join(', ') + (failure ? `: ${failure}` : '');
}

export class Leasing {
  readonly book: LeaseBook;
  private readonly gateway: GatewayKeeper;

  constructor(
    private readonly core: Needs<'accounts' | 'adoption' | 'faults' | 'journal' | 'policies' | 'registry'>,
    private readonly store: SecretStore,
  ) {
    const { faults, registry } = core;
    this.gateway = new GatewayKeeper({
      started: () => this.book.review({ everything: true }),
      fault: (error) =>
        error ? faults.report('gateway', error, { lasting: true }) : faults.clear('gateway'),
      replaced: (cause) => faults.report('gateway restart', cause),
      fetchCredential: (secret) => this.fetchCredential(secret),
      record: (use) => this.record(use),
    });
    this.book = new LeaseBook({
      store: new Handover<Lease>('leases'),
      grantOf: (secret) => this.grants().get(secret),
      applicantOf: (id) => applicantOf(core, id),
      lives: (id) => registry.has(id),
      renewed: ({ id: lease, handle, secret, neighbourhood, uid }, lifeMs) =>
        this.gateway.update({ passes: [{ lease, handle, secret, neighbourhood, uid, lifeMs }] }),
      ended: ({ handle }) => this.gateway.update({ endedHandles: [handle] }),
    });
  }

  /** Call after the policy or a stored secret changes. Resolves once the gateway has the change. */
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
  }

  stop(): Promise<void> {
    return this.gateway.stop();
  }

  /** Leases the `named` secrets, or throws. With no names, leases all that the caller is granted. */
  take(caller: Caller, named: string[] = []): Granted {
    const granted: Granted = { leases: [], notes: [] };
    const grants = named.length > 0 ? named.map((name) => this.requireGrant(name)) : this.grants().values();
    const applicant = applicantOf(this.core, caller.neighbourhood);
    for (const grant of grants) {
      const { name } = grant;
      const taken = this.book.take(grant, applicant);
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

  /** Throws if there is no gateway, or the command would use whatever real key its caller has. */
  private requirePort(): number {
    if (this.gateway.port !== undefined) return this.gateway.port;
    throw new Refusal('cannot', 'the gateway has not started; "agentguard status" says why');
  }

  private journal(caller: Caller, secret: string, outcome: Pick<AuditEntry, 'detail' | 'refusal'>): void {
    audit(this.core, caller, {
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

  /** A use from outside any neighbourhood is logged under the neighbourhood that leaked the handle. */
  private record(use: Use): void {
    const { lease, secret, neighbourhood, pid, exe, request, refusal, count } = use;
    const caller = { neighbourhood: neighbourhood || this.book.get(lease ?? 0)?.neighbourhood, pid, exe };
    audit(this.core, caller, {
      action: 'secret',
      grant: secret === undefined ? 'secrets' : `secret ${secret}`,
      target: secret === undefined ? request : `${secret}: ${request}`,
      detail: detailOf(use),
      refusal,
      count,
    });
  }
}
