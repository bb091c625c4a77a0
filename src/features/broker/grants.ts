/** Decides whether the policy grants a secret or an action to a neighbourhood. */
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import type { Grant } from '../../policy/model.js';

export type Member = Pick<Neighbourhood, 'id' | 'tag' | 'source' | 'dryRun' | 'ended' | 'uid' | 'user'>;

export interface Applicant {
  /** Outermost first. Empty for a process in no neighbourhood, or in one that has ended. */
  lineage: Member[];
  /** Whether an enforced rule applies to the neighbourhood, or to one around it. */
  isLimited(member: Member): boolean;
  /** Returns the user's current groups, so that leaving a group ends its grants. */
  groupsOf(uid: number): string[];
}

/** `isMeant` says that the grant names the caller, and something else stands in the way. */
export type Ruling = { holder: Member } | { refusal: string; isMeant?: true };

export function namesUser(
  { users, groups }: Grant,
  { user, uid }: Pick<Member, 'user' | 'uid'>,
  { groupsOf }: Pick<Applicant, 'groupsOf'>,
): boolean {
  if (users.includes(user) || users.includes(String(uid))) return true;
  return groups.length > 0 && groupsOf(uid).some((group) => groups.includes(group));
}

/** The holder is the outermost neighbourhood that the grant names. Nested ones share its grant. */
export function ruleOn(grant: Grant, applicant: Applicant): Ruling {
  const { lineage, isLimited } = applicant;
  const declared = lineage.filter(
    ({ tag, source, dryRun, ended }) =>
      grant.tags.includes(tag) && source === 'declared' && !dryRun && !ended,
  );
  if (declared.length === 0)
    return { refusal: `it is only for what "agentguard run" started as ${grant.tags.join(' or ')}` };
  const holder = declared.find((member) => namesUser(grant, member, applicant));
  if (!holder) return { refusal: `the policy does not grant it to the user ${declared.at(-1)?.user}` };
  const outer = lineage[lineage.indexOf(holder) - 1];
  if (outer && isLimited(outer))
    return { refusal: `neighbourhood ${outer.id}, around this one, is limited and lacks it`, isMeant: true };
  return { holder };
}
