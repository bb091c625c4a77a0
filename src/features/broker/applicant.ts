import type { Needs } from '../../core/core.js';
import type { Applicant } from './grants.js';

/** Describes a neighbourhood for ruleOn(). If part of its lineage is unknown, it is granted nothing. */
export function applicantOf(
  { accounts, registry, policies }: Needs<'accounts' | 'policies' | 'registry'>,
  id: number | undefined,
): Applicant {
  const own = registry.get(id);
  const lineage = own ? registry.lineageOf(own) : [];
  return {
    lineage: lineage.length === own?.lineage.length ? lineage : [],
    isLimited: (member) => lineage.some((each) => each.id === member.id && policies.limits(each)),
    groupsOf: (uid) => accounts.known(uid).groups,
  };
}
