/** The kinds of denial that a policy can log. */
import { GUARD_RULE } from '../../../compile/built-in-rules.js';
import { GUARD_ACTIONS } from '../../../core/events/wording.js';
import type { Policy, Rule } from '../../../policy/model.js';
import type { EventKind } from './event-counts.js';

/** A rule on a path also denies the rename that would escape it, which is logged as a write. */
const ACTIONS_OF_VERB = {
  read: ['read', 'write'],
  write: ['write'],
  run: ['run', 'write'],
  connect: ['connect', 'resolve'],
  listen: ['listen'],
};

function actionsOf(rule: Rule): string[] {
  return rule.kind === 'become-root' ? ['become root'] : rule.verbs.flatMap((verb) => ACTIONS_OF_VERB[verb]);
}

export function possibleDenials({ rules, secrets, actions }: Policy, isDryRun: boolean): EventKind[] {
  const kinds = (rule: string, ruleActions: string[], isEnforced = true): EventKind[] =>
    ruleActions.map((action) => ({
      verdict: isEnforced && !isDryRun ? 'denied' : 'would-deny',
      action,
      rule,
    }));
  return [
    ...kinds(GUARD_RULE, ['read', 'write', 'resolve', ...GUARD_ACTIONS]),
    ...rules.flatMap((rule) => kinds(rule.id, actionsOf(rule), rule.mode === 'enforce')),
    ...(isDryRun ? [] : [...secrets.keys()]).flatMap((name) => kinds(`secret ${name}`, ['lease', 'secret'])),
    ...(isDryRun ? [] : [...actions.keys()]).flatMap((name) => kinds(`action ${name}`, ['do'])),
  ];
}
