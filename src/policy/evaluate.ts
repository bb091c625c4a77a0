/** The reference evaluator: what a policy means. The kernel's tables are tested against it. */
import { inNetwork, unmapAddress } from '../base/address.js';
import type { Bytes } from '../base/bytes.js';
import { targetsOf } from './exact-act.js';
import { matchesPathOrAncestor } from './glob-match.js';
import { meets, needsOf, ordinaryFacts } from './lapses.js';
import { entriesOf, opposite, type Polarity } from './members.js';
import type {
  AccessRule,
  Entry,
  EntryList,
  ExactAct,
  Facts,
  Member,
  NameEntry,
  PathEntry,
  Places,
  Policy,
  Rule,
  Target,
  Verb,
} from './model.js';

export { opposite, type Polarity };

function namesOf(path: Bytes): Bytes[] {
  return path.split('/').filter((name) => name !== '');
}

/** Returns `path` relative to `directory` as a list of one, or an empty list if it lies outside. */
function below(directory: Bytes | undefined, path: Bytes[]): Bytes[][] {
  if (directory === undefined) return [];
  const prefix = namesOf(directory);
  return prefix.every((name, index) => path[index] === name) ? [path.slice(prefix.length)] : [];
}

/** Every way to spell `path` from the anchor. */
function fromAnchor(
  anchor: PathEntry['anchor'],
  path: Bytes[],
  places: Places,
  polarity: Polarity,
): Bytes[][] {
  switch (anchor) {
    case 'abstract':
      return [];
    case 'root':
      return [path];
    case 'workspace': {
      if (places.workspace === undefined) return [];
      const inGitDirectory = below(places.gitDirectory, path).map((names) => ['.git', ...names]);
      return [...below(places.workspace, path), ...inGitDirectory];
    }
    case 'home': {
      if (polarity === 'permits') return below(places.ownHome, path);
      const inSlashHome = path[0] === 'home' && path.length >= 2 ? [path.slice(2)] : [];
      return [...[places.ownHome, ...places.homes].flatMap((home) => below(home, path)), ...inSlashHome];
    }
  }
}

function coversName(entry: NameEntry, name: string): boolean {
  return entry.beneath ? name.endsWith(`.${entry.name}`) : name === entry.name;
}

function entryCovers(entry: Entry, target: Target, places: Places, polarity: Polarity): boolean {
  if (entry.kind === 'path') {
    if (target.kind === 'abstract') {
      return entry.anchor === 'abstract' && matchesPathOrAncestor(entry.segments, namesOf(target.name));
    }
    if (target.kind !== 'path') return false;
    return target.paths
      .flatMap((path) => fromAnchor(entry.anchor, namesOf(path), places, polarity))
      .some((names) => matchesPathOrAncestor(entry.segments, names));
  }
  if (target.kind !== 'endpoint') return false;
  if (target.port < entry.ports.first || target.port > entry.ports.last) return false;
  if (entry.kind === 'name') return target.names.some((name) => coversName(entry, name));
  if (target.address === undefined) return false;
  const address = unmapAddress(target.address);
  // Listening on 0.0.0.0 is listening on every IPv4 address, and on :: on every address of both families.
  const onEvery = target.listening && address.every((byte) => byte === 0);
  if (onEvery && polarity === 'forbids') return entry.network.length <= address.length;
  return inNetwork(address, entry.network, entry.prefixLength);
}

/** Returns `covers` for one target. It caches each list's answer, since one list can be nested many times. */
export function coverageOf(
  target: Target,
  places: Places,
  verb?: Verb,
): (member: Member, polarity: Polarity) => boolean {
  const facts = (target.kind === 'path' ? target.facts : undefined) ?? ordinaryFacts(verb ?? '');
  const known = { forbids: new Map<EntryList, boolean>(), permits: new Map<EntryList, boolean>() };
  return function covered(member, polarity): boolean {
    if (member.kind !== 'list') return entryCovers(member, target, places, polarity);
    if (member.lapse && (polarity === 'forbids' || !meets(needsOf(member.lapse), facts))) return false;
    const answer =
      known[polarity].get(member) ??
      (member.include.some((included) => covered(included, polarity)) &&
        !member.except.some((excepted) => covered(excepted, opposite(polarity))));
    known[polarity].set(member, answer);
    return answer;
  };
}

/** No entry covers a look-up, which has no port: use `forbids` for one. */
export function covers(member: Member, target: Target, places: Places, polarity: Polarity): boolean {
  return coverageOf(target, places)(member, polarity);
}

/** Returns one port from each range over which the rule's verdict on `name` cannot change. */
function tellingPorts(rule: AccessRule, name: string): number[] {
  const ports = new Set([0]);
  for (const entry of entriesOf([rule.object, ...rule.except])) {
    if (entry.kind === 'name' && coversName(entry, name))
      ports.add(entry.ports.first).add(entry.ports.last + 1);
  }
  return [...ports].filter((port) => port <= 65535);
}

function speaksOf(rule: AccessRule, verb: Verb, target: Target): boolean {
  if (!rule.verbs.includes(verb)) return false;
  if (verb === 'listen') return target.kind === 'endpoint';
  if (verb === 'connect') return target.kind === 'endpoint' || target.kind === 'lookup' || !rule.outside;
  return target.kind === 'path';
}

export function forbids(rule: AccessRule, verb: Verb, target: Target, places: Places): boolean {
  if (!speaksOf(rule, verb, target)) return false;
  if (target.kind === 'lookup') {
    return tellingPorts(rule, target.name).every((port) =>
      forbids(rule, verb, { kind: 'endpoint', names: [target.name], port }, places),
    );
  }
  const judged =
    verb === 'listen' && target.kind === 'endpoint' ? { ...target, names: [], listening: true } : target;
  const covered = coverageOf(judged, places, verb);
  const inObject = covered(rule.object, rule.outside ? 'permits' : 'forbids');
  return inObject !== rule.outside && !rule.except.some((member) => covered(member, 'permits'));
}

/** `targets` can give a path its other names. */
export function forbidsAct(rule: Rule, act: ExactAct, places: Places, targets = targetsOf(act)): boolean {
  const { verb } = act;
  if (rule.kind === 'become-root' || verb === 'become root')
    return rule.kind === 'become-root' && verb === 'become root';
  return verb !== 'use' && targets.some((target) => forbids(rule, verb, target, places));
}

export function ruleApplies(rule: Rule, facts: Facts): boolean {
  return rule.tags.some((tag) => facts.tags.includes(tag)) && (rule.when?.holds(facts) ?? true);
}

/** Every rule that forbids the act, in the policy's order, those in audit mode included. */
export function evaluate(policy: Policy, facts: Facts, places: Places, verb: Verb, target: Target): Rule[] {
  return policy.rules.filter(
    (rule) => rule.kind === 'access' && ruleApplies(rule, facts) && forbids(rule, verb, target, places),
  );
}
