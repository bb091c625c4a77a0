/** Finds the rules that protect a config file, or that apply to its writer. */
import type { Channel } from '../../abi/generated.js';
import type { Bytes } from '../../base/bytes.js';
import { withLinks } from '../../compile/links.js';
import type { Judge } from '../../core/events/recorder.js';
import { rulesOf } from '../../core/generations/attribution.js';
import type { Generation } from '../../core/generations/generation.js';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import {
  AGENT_CONFIG,
  forbidsCredentials,
  forbidsStartupFiles,
  isTrustRule,
} from '../../policy/catalogue.js';
import { coverageOf, evaluate, ruleApplies } from '../../policy/evaluate.js';
import { type ActFact, factMask } from '../../policy/lapses.js';
import type { AccessRule, Facts, Member, Places, Rule, Verb } from '../../policy/model.js';
import type { Look } from './examiner/protocol.js';
import type { Protection } from './inventory.js';
import type { Role } from './places.js';

/** Whether the member includes `agent config`, by way of lists with no exception that `spares` accepts. */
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
  return isTrustRule(rule) || forbidsCredentials(rule) || forbidsStartupFiles(rule) || guardsConfig(rule);
}

export function usesConfigStore({ policy }: Generation): boolean {
  return policy.rules.some(isConfigRule);
}

const guardingRules = new WeakMap<Rule, boolean>();

/** Whether an enforced rule forbids the neighbourhood to write agent config. It is asked every second. */
export function isGuarded(applied: Generation, neighbourhood: Neighbourhood): boolean {
  return rulesOf(applied, applied.binding(neighbourhood).enforced).some((rule) => {
    if (!guardingRules.has(rule)) guardingRules.set(rule, guardsConfig(rule));
    return guardingRules.get(rule);
  });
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

/** Returns a function that tells how a file is protected from an agent with these facts and places. */
export function protections({ policy, source }: Generation, facts: Facts, own: Omit<Places, 'homes'>) {
  const places = { ...own, homes: source.host.homes };
  const enforced = { ...policy, rules: policy.rules.filter(({ mode }) => mode === 'enforce') };
  const linked = withLinks(enforced, source.host.links);
  return (path: Bytes, { isUndoable, needsTrust }: Role, look: Look): Protection | undefined => {
    const real = look.kind === 'file' ? (look.target ?? path) : path;
    const against = (verb: Verb, ...known: ActFact[]): Rule[] =>
      evaluate(linked, facts, places, verb, {
        kind: 'path',
        paths: [real],
        facts: factMask(['in-place', ...known]),
      });
    const loadRule = against('read').find(isTrustRule);
    const guarded: ActFact[] = loadRule ? ['guarded', 'trusting'] : [];
    const [refusing] = against('write', 'save', 'harness', 'cleared', ...guarded);
    // A rule on one name says nothing of the file's other hard links.
    if (refusing) return look.hasOtherNames ? undefined : { by: 'kernel', rule: refusing.id };
    const undoes = (rule: Rule): boolean => ruleApplies(rule, facts) && guardsFile(rule, path, places);
    const writeRule = enforced.rules.find(undoes);
    if (writeRule && loadRule && needsTrust) return { by: 'trust', rule: loadRule.id };
    return writeRule && isUndoable && !look.problem ? { by: 'undo', rule: writeRule.id } : undefined;
  };
}
