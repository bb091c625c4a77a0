/** Finds the rule behind a denial. The kernel reports gates, and several rules may share one. */
import type { Gates, KernelVerb } from '../compile/layout.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import { forbids } from '../policy/evaluate.js';
import type { Rule, Target, Verb } from '../policy/model.js';
import type { Generation } from './generation.js';

/** In the policy's order, with agentguard's own last. */
export function rulesOf({ compiled }: Generation, gates: Gates): Rule[] {
  const reported = gates & ~compiled.otherResolvers;
  return compiled.gates.flatMap(({ rules }, index) => (reported & (1n << BigInt(index)) ? rules : []));
}

export function policyVerb(verb: KernelVerb): Verb | undefined {
  if (verb === 'connect-unix') return 'connect';
  return verb === 'become-root' || verb === 'guard' ? undefined : verb;
}

/** The first of the rules that the reference evaluator says forbids the act. */
export function firstForbidding(
  generation: Generation,
  lineage: Neighbourhood[],
  rules: Rule[],
  verb: Verb,
  target: Target,
): Rule | undefined {
  const { homes } = generation.source.host;
  return rules.find(
    (rule) =>
      rule.kind === 'access' &&
      lineage.some(({ places }) => forbids(rule, verb, target, { ...places, homes })),
  );
}

/** For an act that is already known to be denied. */
export function blame(
  generation: Generation,
  lineage: Neighbourhood[],
  gates: Gates,
  verbs: Verb[],
  target: Target | undefined,
): Rule | undefined {
  const rules = rulesOf(generation, gates);
  if (rules.length === 1 || !target) return rules[0];
  for (const verb of verbs) {
    const rule = firstForbidding(generation, lineage, rules, verb, target);
    if (rule) return rule;
  }
  return rules[0];
}
