/** Warns where a valid policy promises more than it delivers. */
import { quote } from '../diagnostics.js';
import { coverageOf } from '../evaluate.js';
import { forbiddingEntryFinder } from '../members.js';
import type { AccessRule, Policy } from '../model.js';
import { withImpliedTags } from '../tags.js';
import type { Reporter } from './reporter.js';
import type { PlacedRule } from './rule-reader.js';

type PlacedAccessRule = PlacedRule & { rule: AccessRule };

/** A policy that closes both of these is taken to have closed the control sockets. */
const CONTROL_SOCKETS = ['/run/docker.sock', '/run/user/1000/bus'];

function warnOfOpenSockets(rules: PlacedAccessRule[], tags: Policy['tags'], reporter: Reporter): void {
  const connecting = rules.filter(({ rule }) => rule.verbs.includes('connect'));
  const closers = CONTROL_SOCKETS.map((path) => {
    const covered = coverageOf({ kind: 'path', paths: [path] }, { homes: [] });
    const closing = connecting.filter(
      ({ rule }) =>
        !rule.outside &&
        covered(rule.object, 'forbids') &&
        !rule.except.some((member) => covered(member, 'permits')),
    );
    // An audited rule counts as closing the sockets only for another audited rule.
    return new Set(
      closing.flatMap(({ rule }) => rule.tags.flatMap((tag) => [`${rule.mode} ${tag}`, `audit ${tag}`])),
    );
  });
  for (const { rule, sentence } of rules.filter(
    ({ rule }) => rule.ask || (rule.outside && rule.verbs.includes('connect')),
  )) {
    const isClosed = (tag: string): boolean =>
      closers.every((closed) =>
        withImpliedTags(tag, tags).some((each) => closed.has(`${rule.mode} ${each}`)),
      );
    const open = rule.tags.find((tag) => !isClosed(tag));
    if (open === undefined) continue;
    reporter.warn(
      sentence,
      rule.ask
        ? 'this rule asks, but control sockets are open: an agent could have tmux or systemd answer for it'
        : 'egress is limited, but control sockets are open: Docker or systemd would connect on request',
      `add the rule "${open.endsWith('s') ? open : `${open}s`} may not connect to control sockets"`,
    );
  }
}

function warnOfDeniedNames(rules: PlacedAccessRule[], reporter: Reporter): void {
  const findName = forbiddingEntryFinder((entry) => entry.kind === 'name');
  const confined = new Set(
    rules.flatMap(({ rule }) =>
      rule.outside && rule.verbs.includes('connect') && !rule.when && rule.mode === 'enforce'
        ? rule.tags
        : [],
    ),
  );
  for (const { rule, object } of rules) {
    const isOpen = rule.outside || !rule.tags.every((tag) => confined.has(tag));
    const name = isOpen && rule.verbs.includes('connect') && findName(rule);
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

/** A layer may leave the control sockets to the machine's policy. */
export function warnOfGaps(
  placed: PlacedRule[],
  tags: Policy['tags'],
  reporter: Reporter,
  { isLayer = false } = {},
): void {
  const rules = placed.filter((each): each is PlacedAccessRule => each.rule.kind === 'access');
  if (!isLayer) warnOfOpenSockets(rules, tags, reporter);
  warnOfDeniedNames(rules, reporter);
  warnOfTwoOutsideRules(rules, reporter);
}
