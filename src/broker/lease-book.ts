/** The leases: which neighbourhood holds a handle for which secret. */
import type { Handover } from '../host/stored.js';
import type { SecretGrant } from '../policy/model.js';
import { type Ruling, ruleOn, type Standing } from './grants.js';
import { newHandle } from './handle.js';

export const MAX_LEASES_PER_USER = 1024;

export interface Lease {
  id: number;
  secret: string;
  neighbourhood: number;
  uid: number;
  handle: string;
  issuedAt: string;
  /** It stays on record while its neighbourhood lives, or the agent would just ask for another. */
  revoked?: true;
}

export interface LeaseWorld {
  store: Pick<Handover<Lease>, 'readAll' | 'write' | 'remove'>;
  grantOf(secret: string): SecretGrant | undefined;
  standingOf(neighbourhood: number): Standing;
  lives(neighbourhood: number): boolean;
  renewed(lease: Lease, lifeMs: number): void;
  ended(lease: Lease): void;
}

export class LeaseBook {
  private readonly leases: Map<number, Lease>;
  /** On the monotonic clock. One that is not here is due. */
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

  /** Gives the lease that the neighbourhood has or shares already, if there is one. */
  take(
    grant: SecretGrant,
    standing: Standing,
  ): { lease: Lease; isNew: boolean } | Exclude<Ruling, { holder: unknown }> {
    const ruling = this.rule(grant, standing);
    if ('refusal' in ruling) return ruling;
    const [held] = this.within(standing, grant);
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

  /** Ends the leases of neighbourhoods that have ended. Those that are due, or all, are judged again and renewed. */
  review({ everything = false } = {}): void {
    const { world } = this;
    for (const lease of this.leases.values()) {
      const isDue = everything || (this.renewals.get(lease.id) ?? 0) <= performance.now();
      if (!world.lives(lease.neighbourhood)) this.end(lease);
      else if (isDue && !lease.revoked) {
        const grant = world.grantOf(lease.secret);
        if (grant && 'holder' in this.rule(grant, world.standingOf(lease.neighbourhood)))
          this.renew(lease, grant);
        else this.end(lease);
      }
    }
  }

  private rule(grant: SecretGrant, standing: Standing): Ruling {
    const revoked = this.within(standing, grant).find((lease) => lease.revoked);
    return revoked ? { refusal: `lease ${revoked.id} was revoked`, isMeant: true } : ruleOn(grant, standing);
  }

  private within({ lineage }: Standing, { name }: SecretGrant): Lease[] {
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
