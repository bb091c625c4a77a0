import type { Account } from './accounts.js';

const NO_GROUP = 65534;

/** Gives root up for good, unless the account is root's. */
export function becomeUser({ uid, groups }: Pick<Account, 'uid' | 'groups'>): void {
  if (uid === process.getuid?.()) return;
  // A group with no name is given by its number.
  const ids = groups.map((group) => (/^\d+$/.test(group) ? Number(group) : group));
  process.setgroups?.(ids);
  process.setgid?.(ids[0] ?? NO_GROUP);
  process.setuid?.(uid);
}
