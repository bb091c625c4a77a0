/** What the policies have to say about a config file, and about one who writes it. */

import { withLinks } from '../compile/links.js';
import type { Look } from '../config-store/examiner/protocol.js';
import type { Protection } from '../config-store/inventory.js';
import type { Role } from '../config-store/places.js';
import type { Channel } from '../kernel/abi.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import { AGENT_CONFIG, isTrustRule } from '../policy/catalogue.js';
import { coverageOf, evaluate, ruleApplies } from '../policy/evaluate.js';
import type { AccessRule, Bytes, Facts, Member, Places, Rule } from '../policy/model.js';
import { rulesOf } from './attribution.js';
import type { Generation } from './generation.js';
import type { Judge } from './recorder.js';

/** With `spares`, the answer for one file: whether the exceptions on the way to the list leave it in. */
function namesAgentConfig(
  member: Member,
  spares: (exception: Member) => boolean,
  seen = new Set<Member>(),
): boolean {
  if (member.kind !== 'list' || seen.has(member)) return false;
  seen.add(member);
  const includes =
    member.name === AGENT_CONFIG || member.include.some((each) => namesAgentConfig(each, spares, seen));
  return includes && !member.except.some(spares);
}

function guardsConfig(rule: Rule, spares: (exception: Member) => boolean = () => false): rule is AccessRule {
  if (rule.kind !== 'access' || rule.outside || !rule.verbs.includes('write')) return false;
  return namesAgentConfig(rule.object, spares) && !rule.except.some(spares);
}

function guardsFile(rule: Rule, path: Bytes, places: Places): boolean {
  const covered = coverageOf({ kind: 'path', paths: [path] }, places);
  return guardsConfig(rule, (exception) => covered(exception, 'permits'));
}

function isConfigRule(rule: Rule): boolean {
  return isTrustRule(rule) || guardsConfig(rule);
}

export function usesConfigStore({ policy }: Generation): boolean {
  return policy.rules.some(isConfigRule);
}

/** Whether it may make changes that have to be undone. */
export function isGuarded(applied: Generation, neighbourhood: Neighbourhood): boolean {
  return rulesOf(applied, applied.binding(neighbourhood).enforced).some((rule) => guardsConfig(rule));
}

/** The rule under which a neighbourhood may not change this file's entries. An enforced one comes first. */
export function findGuard(
  generations: Generation[],
  lineage: Neighbourhood[],
  path: Bytes,
): { rule: Rule; judge: Judge } | undefined {
  for (const side of ['enforced', 'audited'] as const) {
    for (const generation of generations) {
      const channel: Channel = generation.source.layer === 'dry-run' ? 'dry-run' : side;
      for (const neighbourhood of lineage) {
        const places = { ...neighbourhood.places, homes: generation.source.host.homes };
        const rule = rulesOf(generation, generation.binding(neighbourhood)[side]).find((each) =>
          guardsFile(each, path, places),
        );
        if (rule) return { rule, judge: { channel, generation } };
      }
    }
  }
  return undefined;
}

/** Tells, for each file, what would become of a write by an agent with these facts and places. */
export function protections({ policy, source }: Generation, facts: Facts, own: Omit<Places, 'homes'>) {
  const places = { ...own, homes: source.host.homes };
  const enforced = { ...policy, rules: policy.rules.filter(({ mode }) => mode === 'enforce') };
  const linked = withLinks(enforced, source.host.links);
  return (path: Bytes, { mixed }: Role, look: Look): Protection | undefined => {
    const real = look.kind === 'file' ? (look.target ?? path) : path;
    const [refusing] = evaluate(linked, facts, places, 'write', { kind: 'path', paths: [real] });
    // A rule on one name says nothing of the file's other hard links.
    if (refusing && !look.hasOtherNames) return { by: 'kernel', rule: refusing.id };
    const undoes = (rule: Rule): boolean => ruleApplies(rule, facts) && guardsFile(rule, path, places);
    const undoing = mixed && real === path && !look.problem ? enforced.rules.find(undoes) : undefined;
    return undoing && { by: 'undo', rule: undoing.id };
  };
}
