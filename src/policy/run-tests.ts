/** Runs a policy's own `tests` through the evaluator, with the same result on every machine. */
import { type Diagnostic, quote } from './diagnostics.js';
import { forbidsAct, ruleApplies } from './evaluate.js';
import { actionOf, placeAct, targetText } from './exact-act.js';
import type { ExactAct, Facts, Places, Policy, PolicyTest, Rule } from './model.js';
import { withImpliedTags } from './tags.js';

const PLACES: Places = { homes: [], ownHome: '/home/user', workspace: '/home/user/project' };
const ORDINARY_USER: Omit<Facts, 'tags'> = {
  user: 'user',
  uid: 1000,
  groups: ['user'],
  hostname: '',
  exe: '',
  argv: [],
  workspace: PLACES.workspace as string,
  source: 'declared',
};

/** Says what the policy does in place of what was expected, if anything. */
function surprise(expected: PolicyTest['expected'], against: Rule[]): string | undefined {
  const enforced = against.filter(({ mode }) => mode === 'enforce');
  const firm = enforced.find(({ ask }) => !ask);
  if (enforced.length === 0) {
    if (expected === 'may') return undefined;
    return against[0] ? `the rule ${quote(against[0].id)} only audits` : 'no rule forbids';
  }
  if (expected === 'may not' || (expected === 'must ask' && !firm)) return undefined;
  return `the rule ${quote((firm ?? (enforced[0] as Rule)).id)} ${firm ? 'forbids' : 'asks about'}`;
}

function faultOf({ tags, acts, expected }: PolicyTest, policy: Policy): string | undefined {
  for (const tag of tags) {
    const facts = { ...ORDINARY_USER, tags: withImpliedTags(tag, policy.tags) };
    const rules = policy.rules.filter((rule) => ruleApplies(rule, facts));
    for (const written of acts) {
      const act = placeAct(written, PLACES) as ExactAct;
      const against = rules.filter((rule) => forbidsAct(rule, act, PLACES));
      const fault = surprise(expected, against);
      if (fault) return `${fault} ${quote(`${actionOf(written)} ${targetText(written)}`.trim())}`;
    }
  }
  return undefined;
}

/** Returns an error for each test that fails. */
export function runTests(policy: Policy): Diagnostic[] {
  return policy.tests.flatMap((test) => {
    const fault = faultOf(test, policy);
    const { line, column, sentence } = test;
    return fault
      ? { severity: 'error', message: `this test fails: ${fault}`, line, column, length: sentence.length }
      : [];
  });
}
