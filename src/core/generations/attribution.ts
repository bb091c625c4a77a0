/** Finds the rule behind a denial. The kernel reports gates, and several rules may share one. */

import type { KernelVerb } from '../../abi/generated.js';
import type { Gates } from '../../compile/gate-masks.js';
import { namesThroughLinks } from '../../compile/links.js';
import { forbids, forbidsAct } from '../../policy/evaluate.js';
import { targetsOf } from '../../policy/exact-act.js';
import type { ExactAct, Rule, Target, Verb } from '../../policy/model.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import type { Generation } from './generation.js';

/** Returns the rules behind these gates, in the policy's order, with agentguard's own last. */
export function rulesOf({ compiled }: Generation, gates: Gates): Rule[] {
  const reported = gates & ~compiled.otherResolvers;
  return compiled.gates.flatMap(({ rules }, index) => (reported & (1n << BigInt(index)) ? rules : []));
}

export function policyVerb(verb: KernelVerb): Verb | undefined {
  if (verb === 'connect-unix') return 'connect';
  return verb === 'become-root' || verb === 'guard' ? undefined : verb;
}

function withLinkedNames({ source }: Generation, target: Target): Target {
  if (target.kind !== 'path') return target;
  return {
    ...target,
    paths: target.paths.flatMap((path) => [path, ...namesThroughLinks(path, source.host.links)]),
  };
}

export function forbidsExactly(
  generation: Generation,
  rule: Rule,
  act: ExactAct,
  places: Neighbourhood['places'],
): boolean {
  const targets = targetsOf(act).map((target) => withLinkedNames(generation, target));
  return forbidsAct(rule, act, { ...places, homes: generation.source.host.homes }, targets);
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
  const named = withLinkedNames(generation, target);
  return rules.find(
    (rule) =>
      rule.kind === 'access' &&
      lineage.some(({ places }) => forbids(rule, verb, named, { ...places, homes })),
  );
}

/** Picks the rule to name for an act that is known to be denied. Falls back on the gates' first rule. */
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
