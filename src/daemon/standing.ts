import type { Standing } from '../broker/grants.js';
import { accountOf } from '../host/accounts.js';
import type { Core } from './daemon.js';

/** What grants are judged by. A lineage that is not all on record earns nothing. */
export function standingOf({ registry, policies }: Core, id: number | undefined): Standing {
  const own = registry.get(id);
  const lineage = own ? registry.lineageOf(own) : [];
  return {
    lineage: lineage.length === own?.lineage.length ? lineage : [],
    isLimited: (member) => lineage.some((each) => each.id === member.id && policies.limits(each)),
    groupsOf: (uid) => accountOf(uid).groups,
  };
}
