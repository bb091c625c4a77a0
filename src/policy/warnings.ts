/** Warns where a valid policy promises more than it delivers. */
import { quote } from './diagnostics.js';
import { parseEntry } from './entry.js';
import { coverageOf, opposite, type Polarity } from './evaluate.js';
import type { AccessRule, Entry, Facts, Member } from './model.js';
import type { Reporter } from './reporter.js';
import type { PlacedRule } from './rule-reader.js';
import { SubsetProver } from './subset.js';

type PlacedAccessRule = PlacedRule & { rule: AccessRule };

/** A policy that closes both of these is taken to have closed the control sockets. */
const CONTROL_SOCKETS = ['/run/docker.sock', '/run/user/1000/bus'];
const PROOF_BUDGET = 100_000;
const NO_FACTS: Facts = {
  user: '',
  uid: 0,
  groups: [],
  hostname: '',
  exe: '',
  argv: [],
  workspace: '',
  tags: [],
  source: '',
};

/** Finds an entry that stands in a forbidding position, and remembers the answer for each list. */
function forbiddingEntryFinder(wanted: (entry: Entry) => boolean) {
  const known = {
    forbids: new Map<Member, Entry | undefined>(),
    permits: new Map<Member, Entry | undefined>(),
  };
  const inList = (member: Member, polarity: Polarity): Entry | undefined => {
    if (member.kind !== 'list') return polarity === 'forbids' && wanted(member) ? member : undefined;
    if (!known[polarity].has(member)) {
      known[polarity].set(member, find(member.include, polarity) ?? find(member.except, opposite(polarity)));
    }
    return known[polarity].get(member);
  };
  const find = (members: Member[], polarity: Polarity): Entry | undefined => {
    for (const member of members) {
      const found = inList(member, polarity);
      if (found) return found;
    }
    return undefined;
  };
  return (rule: AccessRule) =>
    find([rule.object], rule.outside ? 'permits' : 'forbids') ?? find(rule.except, 'permits');
}

function warnOfOpenSockets(rules: PlacedAccessRule[], reporter: Reporter): void {
  const connecting = rules.filter(({ rule }) => rule.verbs.includes('connect'));
  const closers = CONTROL_SOCKETS.map((path) => {
    const covered = coverageOf({ kind: 'path', paths: [path] }, { homes: [] });
    const closing = connecting.filter(
      ({ rule }) =>
        !rule.outside &&
        covered(rule.object, 'forbids') &&
        !rule.except.some((member) => covered(member, 'permits')),
    );
    // An audited rule closes them only as far as another audited rule is concerned.
    return new Set(
      closing.flatMap(({ rule }) => rule.tags.flatMap((tag) => [`${rule.mode} ${tag}`, `audit ${tag}`])),
    );
  });
  for (const { rule, sentence } of connecting.filter((placed) => placed.rule.outside)) {
    const open = rule.tags.find((tag) => !closers.every((closed) => closed.has(`${rule.mode} ${tag}`)));
    if (open === undefined) continue;
    reporter.warn(
      sentence,
      'egress is limited, but control sockets are open: Docker or systemd would connect on request',
      `add the rule "${open.endsWith('s') ? open : `${open}s`} may not connect to control sockets"`,
    );
  }
}

function warnOfDeniedNames(rules: PlacedAccessRule[], reporter: Reporter): void {
  const findName = forbiddingEntryFinder((entry) => entry.kind === 'name');
  for (const { rule, object } of rules) {
    const name = rule.verbs.includes('connect') && findName(rule);
    if (!name) continue;
    reporter.warn(
      object,
      `forbidding the name ${quote(name.text)} does not stop a connection to its address`,
      'forbid its addresses too, or list only what is allowed and use "connect outside"',
    );
  }
}

function warnOfTwoOutsideRules(rules: PlacedAccessRule[], reporter: Reporter): void {
  const first = new Map<string, AccessRule>();
  for (const { rule, sentence } of rules.filter((placed) => placed.rule.outside)) {
    for (const scope of rule.verbs.flatMap((verb) => rule.tags.map((tag) => `${rule.mode} ${verb} ${tag}`))) {
      // Rules with different conditions are taken to be meant for different neighbourhoods.
      const condition = `${scope} when ${rule.when?.source ?? 'true'}`;
      const earlier = rule.when
        ? (first.get(condition) ?? first.get(`${scope} when true`))
        : first.get(scope);
      if (!first.has(scope)) first.set(scope, rule);
      if (!first.has(condition)) first.set(condition, rule);
      if (!earlier) continue;
      reporter.warn(
        sentence,
        `this "outside" rule and the one on line ${earlier.line} must both be met: only what both list is allowed`,
        'to allow either, put both lists in one and write one rule',
      );
    }
  }
}

function warnOfIdleRules(rules: PlacedAccessRule[], reporter: Reporter): void {
  const prover = new SubsetProver(PROOF_BUDGET);
  const files = parseEntry('/');
  const addresses = [...parseEntry('0.0.0.0/0'), ...parseEntry('::/0')];
  // `~` is wider where it forbids than where it permits, so excepting it still leaves the other homes.
  const findHome = forbiddingEntryFinder((entry) => entry.kind === 'path' && entry.anchor === 'home');
  for (const { rule, sentence } of rules) {
    if (rule.outside) {
      const everything = rule.verbs.flatMap((verb) =>
        verb === 'connect' || verb === 'listen' ? addresses : files,
      );
      if (prover.within(everything, [rule.object, ...rule.except])) {
        reporter.warn(
          sentence,
          'this rule can never match: nothing is outside what it allows',
          'narrow the list',
        );
      }
    } else if (rule.except.length > 0 && !findHome(rule) && prover.within([rule.object], rule.except)) {
      reporter.warn(
        sentence,
        'this rule can never match: "except" covers all that it forbids',
        'narrow "except"',
      );
    }
  }
}

export function warnOfGaps(placed: PlacedRule[], reporter: Reporter): void {
  const rules = placed.filter((each): each is PlacedAccessRule => each.rule.kind === 'access');
  warnOfOpenSockets(rules, reporter);
  warnOfDeniedNames(rules, reporter);
  warnOfTwoOutsideRules(rules, reporter);
  warnOfIdleRules(rules, reporter);
  for (const { rule, sentence } of placed) {
    // A condition that calls nothing has no loop, so it is cheap to try.
    const isPlainConstant = rule.when?.uses?.length === 0 && !/\w\s*\(/.test(rule.when.source);
    if (isPlainConstant && !rule.when?.holds(NO_FACTS)) {
      reporter.warn(
        sentence,
        'this rule can never match: its "when" is always false',
        'mend or remove "when"',
      );
    }
  }
}
