/** A secret's grant that asks counts as a rule, whose approvals the daemon checks for the gateway. */
import { Refusal } from '../../control/protocol.js';
import type { Policies } from '../../core/generations/policies.js';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import { quote } from '../../policy/diagnostics.js';
import { coversAct } from '../../policy/exact-act.js';
import type { ExactAct } from '../../policy/model.js';
import type { RuleName } from './approval.js';
import { type ApprovalBook, isInScope } from './book.js';

/** Returns the rule for a `use`, and the tags that it is for. Throws a refusal if that grant does not ask. */
export function grantRuleFor(policies: Policies, { target }: ExactAct): { rule: RuleName; tags: string[] } {
  const secret = target.kind === 'request' ? target.secret : '';
  const grant = policies.get('applied')?.policy.secrets.get(secret);
  if (grant?.kind === 'http' && grant.ask)
    return { rule: { layer: '', id: `secret ${secret}`, ask: grant.ask }, tags: grant.tags };
  throw new Refusal('no', `the policy has no secret ${quote(secret)} that asks, so no approval can widen it`);
}

/** The neighbourhood whose project counts. An agent could name any workspace for one nested in it. */
export function holderIn(lineage: Neighbourhood[], tags: string[]): Neighbourhood | undefined {
  return lineage.find(({ tag, source }) => tags.includes(tag) && source === 'declared');
}

/** Returns the grant's rule, unless an approval has lifted it from this act. */
export function grantObstacles(
  policies: Policies,
  lineage: Neighbourhood[],
  act: ExactAct,
  book: ApprovalBook,
): RuleName[] {
  const { rule, tags } = grantRuleFor(policies, act);
  const holder = holderIn(lineage, tags);
  if (!holder) throw new Refusal('no', 'that secret is only for what "agentguard run" started');
  const isLifted = book
    .all()
    .some(
      (each) =>
        coversAct(each.act, act) &&
        isInScope(each, lineage, [holder]) &&
        (rule.ask === true || each.rules?.some(({ ask }) => ask === rule.ask)),
    );
  return isLifted ? [] : [rule];
}
