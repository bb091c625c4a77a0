/** The grants and leases as the gateway knows them, and how much each holder has used. */
import { FairPool } from '../../../base/fair-pool.js';
import { RateLimit } from '../../../base/rate-limit.js';
import type { SecretGrant } from '../../../policy/model.js';
import type { Caller } from './hooks.js';
import type { GatewayLimits } from './limits.js';
import type { Pass, Update } from './protocol.js';
import { HttpRefusal } from './refusal.js';

/** Stands for both the neighbourhood and the user of callers who hold no lease. */
const STRANGERS = -1;

export const ENDED = 'this handle is not valid: its lease has ended or was revoked';

export interface Holding<Grant = SecretGrant> {
  pass: Pass & { lapses: number };
  grant: Grant;
}

export class Passes {
  private grants = new Map<string, { grant: SecretGrant; rate?: RateLimit<number> }>();
  private readonly passes = new Map<string, Holding['pass']>();
  private readonly connectionsByHolder = new Map<number, number>();
  private readonly connectionsByUser: FairPool<number>;

  constructor(private readonly limits: GatewayLimits) {
    this.connectionsByUser = new FairPool(limits.connections);
  }

  /** Returns the handles that have ended. */
  update({ grants, passes = [], endedHandles = [] }: Update): string[] {
    const ended = grants?.length === 0 ? [...this.passes.keys(), ...endedHandles] : endedHandles;
    if (grants) this.grants = new Map(grants.map((grant) => [grant.name, this.entryFor(grant)]));
    for (const pass of passes)
      this.passes.set(pass.handle, { ...pass, lapses: performance.now() + pass.lifeMs });
    for (const handle of ended) this.passes.delete(handle);
    return ended;
  }

  find(handle: string): Holding | undefined {
    const pass = this.passes.get(handle);
    const grant = pass && this.grants.get(pass.secret)?.grant;
    return grant && { pass, grant };
  }

  heldBy({ lineage }: Caller): Holding[] {
    return [...this.passes.values()].flatMap(({ handle, neighbourhood }) =>
      lineage.includes(neighbourhood) ? (this.find(handle) ?? []) : [],
    );
  }

  isCurrent(grant: SecretGrant): boolean {
    return this.grants.get(grant.name)?.grant === grant;
  }

  /** Throws unless the caller may use the lease now. */
  check({ pass }: Holding, { lineage }: Caller): void {
    if (!lineage.includes(pass.neighbourhood)) {
      const place = lineage.length > 0 ? 'another neighbourhood' : 'outside any neighbourhood';
      throw new HttpRefusal(403, `this handle does not work from ${place}`);
    }
    if (pass.lapses < performance.now()) throw new HttpRefusal(503, 'the daemon has not renewed this lease');
  }

  /** Counts a use against the grant's rate, or throws. It is counted by user, so a new run resets nothing. */
  spend({ pass, grant }: Holding): void {
    const seconds = Math.ceil(this.grants.get(grant.name)?.rate?.take(pass.uid) ?? 0);
    if (seconds === 0) return;
    const limit = `${grant.rate?.count} uses of the secret "${grant.name}" in ${grant.rate?.seconds} s`;
    throw new HttpRefusal(429, `the policy allows ${limit}; try again in ${seconds} s`, seconds);
  }

  /** Counts a new connection. Returns whose quota it took, or undefined if there is no room. */
  connect(caller: Caller): { user: number; release(): void } | undefined {
    const held = this.heldBy(caller).map(({ pass }) => pass);
    const holder =
      caller.lineage.find((id) => held.some(({ neighbourhood }) => neighbourhood === id)) ?? STRANGERS;
    const user = held.find(({ neighbourhood }) => neighbourhood === holder)?.uid ?? STRANGERS;
    const room = holder === STRANGERS ? this.limits.connectionsOfStrangers : this.limits.connectionsPerHolder;
    const count = (change: number): void => {
      const connections = (this.connectionsByHolder.get(holder) ?? 0) + change;
      if (connections > 0) this.connectionsByHolder.set(holder, connections);
      else this.connectionsByHolder.delete(holder);
    };
    if ((this.connectionsByHolder.get(holder) ?? 0) >= room || !this.connectionsByUser.take(user))
      return undefined;
    count(1);
    const release = (): void => {
      count(-1);
      this.connectionsByUser.release(user);
    };
    return { user, release };
  }

  /** A grant that has not changed keeps its identity, and so its rate's count. */
  private entryFor(grant: SecretGrant) {
    const known = this.grants.get(grant.name);
    if (known && JSON.stringify(known.grant) === JSON.stringify(grant)) return known;
    const { rate } = grant;
    return {
      grant,
      rate: rate && new RateLimit<number>({ burst: rate.count, perSecond: rate.count / rate.seconds }),
    };
  }
}
