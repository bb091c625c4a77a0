/** The leases: which neighbourhood holds a handle for which secret. */
import { newHandle } from '../../base/handle.js';
import type { SecretGrant } from '../../policy/model.js';
import type { Handover } from '../../sys/stored.js';
import { type Applicant, type Ruling, ruleOn } from './grants.js';

export const MAX_LEASES_PER_USER = 1024;

export interface Lease {
  id: number;
  secret: string;
  neighbourhood: number;
  uid: number;
  handle: string;
  issuedAt: string;
  /** A revoked lease is kept while its neighbourhood lives, or the agent could just take another. */
  revoked?: true;
}

export interface LeaseWorld {
  store: Pick<Handover<Lease>, 'readAll' | 'write' | 'remove'>;
  grantOf(secret: string): SecretGrant | undefined;
  applicantOf(neighbourhood: number): Applicant;
  lives(neighbourhood: number): boolean;
  renewed(lease: Lease, lifeMs: number): void;
  ended(lease: Lease): void;
}

export class LeaseBook {
  private readonly leases: Map<number, Lease>;
  /** When each lease is next renewed, on the monotonic clock. A lease with no entry is due now. */
  private readonly renewals = new Map<number, number>();
  private lastId: number;

  constructor(private readonly world: LeaseWorld) {
    this.leases = world.store.readAll();
    this.lastId = Math.max(0, ...this.leases.keys());
  }

  all(): Lease[] {
    return [...this.leases.values()].sort((one, other) => one.id - other.id);
  }

  get(id: number): Lease | undefined {
    return this.leases.get(id);
  }

  /** Returns the lease that the lineage already holds, a new lease, or a refusal. */
  take(
    grant: SecretGrant,
    applicant: Applicant,
  ): { lease: Lease; isNew: boolean } | Exclude<Ruling, { holder: unknown }> {
    const ruling = this.rule(grant, applicant);
    if ('refusal' in ruling) return ruling;
    const [held] = this.within(applicant, grant);
    if (held) return { lease: held, isNew: false };
    const { id: neighbourhood, uid } = ruling.holder;
    if ([...this.leases.values()].filter((lease) => lease.uid === uid).length >= MAX_LEASES_PER_USER)
      return { refusal: `a user may have at most ${MAX_LEASES_PER_USER} leases`, isMeant: true };
    const lease = this.keep({
      id: ++this.lastId,
      secret: grant.name,
      neighbourhood,
      uid,
      handle: newHandle(),
      issuedAt: new Date().toISOString(),
    });
    this.renew(lease, grant);
    return { lease, isNew: true };
  }

  revoke(lease: Lease): void {
    this.world.ended(lease);
    this.keep({ ...lease, revoked: true });
    this.review({ everything: true });
  }

  /** Ends the leases of ended neighbourhoods. Rechecks the others that are due, and renews or ends them. */
  review({ everything = false } = {}): void {
    const { world } = this;
    for (const lease of this.leases.values()) {
      const isDue = everything || (this.renewals.get(lease.id) ?? 0) <= performance.now();
      if (!world.lives(lease.neighbourhood)) this.end(lease);
      else if (isDue && !lease.revoked) {
        const grant = world.grantOf(lease.secret);
        if (grant && 'holder' in this.rule(grant, world.applicantOf(lease.neighbourhood)))
          this.renew(lease, grant);
        else this.end(lease);
      }
    }
  }

  private rule(grant: SecretGrant, applicant: Applicant): Ruling {
    const revoked = this.within(applicant, grant).find((lease) => lease.revoked);
    return revoked ? { refusal: `lease ${revoked.id} was revoked`, isMeant: true } : ruleOn(grant, applicant);
  }

  private within({ lineage }: Applicant, { name }: SecretGrant): Lease[] {
    return [...this.leases.values()].filter(
      ({ secret, neighbourhood }) => secret === name && lineage.some(({ id }) => id === neighbourhood),
    );
  }

  private keep(lease: Lease): Lease {
    this.leases.set(lease.id, lease);
    this.world.store.write(lease.id, lease);
    return lease;
  }

  private renew(lease: Lease, { ttlSeconds }: SecretGrant): void {
    const lifeMs = ttlSeconds * 1000;
    this.renewals.set(lease.id, performance.now() + lifeMs / 2);
    this.world.renewed(lease, lifeMs);
  }

  private end(lease: Lease): void {
    this.world.ended(lease);
    this.leases.delete(lease.id);
    this.renewals.delete(lease.id);
    this.world.store.remove(lease.id);
  }
}
