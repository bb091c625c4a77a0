/** The accounts that the daemon has met, so that its main thread never waits for NSS. */

import { MAX_USERS } from '../../abi/generated.js';
import { BoundedMap } from '../../base/bounded-map.js';
import type { Account } from '../../sys/accounts.js';
import type { Registry } from '../neighbourhoods/registry.js';
import type { Service } from '../service.js';
import { type SurveyHelpers, userOwner } from './helper/client.js';

/** A user who has agents and leaves a group loses its grants within this many ticks. */
const TICKS_PER_LOOK = 3;

export class Accounts implements Service {
  private readonly byUid = new BoundedMap<number, Account>(MAX_USERS);
  private ticks = 0;

  constructor(private readonly parts: { helpers: SurveyHelpers; registry: Registry }) {
    for (const { uid, user, groups, places, unknown } of parts.registry.all())
      if (!unknown?.includes('user')) this.remember({ uid, user, groups, home: places.ownHome });
  }

  remember(account: Account): void {
    this.byUid.set(account.uid, account);
  }

  has(uid: number): boolean {
    return this.byUid.has(uid);
  }

  /** As last seen. A user who has not been seen has a number for a name, and no groups or home. */
  known(uid: number): Account {
    return this.byUid.get(uid) ?? { uid, user: String(uid), groups: [] };
  }

  /** Falls back on `known` if NSS or the user's home does not answer. */
  async lookUp(uid: number, { urgent = true } = {}): Promise<Account> {
    const asking = this.parts.helpers.ask(userOwner(uid), 'account', uid, { urgent, key: 'account' });
    await asking.then(
      (account) => this.remember(account),
      () => {},
    );
    return this.known(uid);
  }

  /** Undefined if there is no such user. */
  async named(user: string): Promise<Account | undefined> {
    const uids = await this.parts.helpers.ask(`user ${user}`, 'uids', [user], { urgent: true });
    return Object.hasOwn(uids, user) ? this.lookUp(uids[user] as number) : undefined;
  }

  tick(): void {
    if (++this.ticks % TICKS_PER_LOOK !== 0) return;
    const { helpers, registry } = this.parts;
    const withAgents = new Set(registry.all().map(({ uid }) => uid));
    for (const uid of new Set([...withAgents, ...helpers.stalledUsers()]))
      void this.lookUp(uid, { urgent: false });
  }
}
