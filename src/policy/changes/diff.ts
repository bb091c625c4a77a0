/** What changes from one policy to the next, for `apply` to show. */
import { printable } from '../diagnostics.js';
import { grantsMore, grantsOf, type Parts } from '../grants/grant-parts.js';
import { writtenMembers } from '../members.js';
import type { EntryList, Policy, Rule } from '../model.js';
import { BUILT_IN_TAGS } from '../tags.js';
import { loosens } from './loosening.js';

const SHOWN_PER_PART = 50;

function ruleParts(rule: Rule): Parts {
  return {
    'sentence ': rule.id === rule.sentence ? [] : [rule.sentence],
    'except ': rule.kind === 'access' ? writtenMembers(rule.except) : [],
    'when ': rule.when ? [rule.when.source] : [],
    'ask ': rule.ask ? [String(rule.ask)] : [],
    'mode ': rule.mode === 'audit' ? [rule.mode] : [],
    'because ': rule.because ? [rule.because] : [],
  };
}

function listParts(list: EntryList): Parts {
  return { '': writtenMembers(list.include), 'except ': writtenMembers(list.except) };
}

/** Everything in a policy that can be added, removed or changed, by its heading. */
function itemsOf(policy: Policy): Map<string, Parts> {
  const items = new Map<string, Parts>();
  const repeats = new Map<string, number>();
  for (const rule of policy.rules) {
    const count = (repeats.get(rule.id) ?? 0) + 1;
    repeats.set(rule.id, count);
    items.set(`rule ${rule.id}${count > 1 ? ` (${count})` : ''}`, ruleParts(rule));
  }
  for (const [name, list] of policy.lists) items.set(`list ${name}`, listParts(list));
  for (const [name, { match, isHarness }] of policy.tags) {
    if (!isHarness) items.set(`tag ${name}`, { 'match ': match.map((each) => JSON.stringify(each)) });
  }
  const { classifier, environment } = policy;
  const thresholds = Object.entries(classifier.thresholds).map(([tag, each]) => `${each} for ${tag}`);
  items.set('classifier', { 'mode ': [classifier.mode], 'threshold ': thresholds });
  items.set('environment', { 'drop ': environment.drop, 'keep ': environment.keep });
  return new Map([...items, ...grantsOf(policy)]);
}

/** Returns a line, marked with `sign`, for each value in `parts` that `others` lacks. */
function surplus(sign: string, parts: Parts, others: Parts): string[] {
  return Object.entries(parts).flatMap(([label, values]) => {
    const known = new Set(others[label]);
    return values.filter((value) => !known.has(value)).map((value) => `    ${sign} ${label}${value}`);
  });
}

function abridged(lines: string[]): string[] {
  const hidden = lines.length - SHOWN_PER_PART;
  return hidden > 0 ? [...lines.slice(0, SHOWN_PER_PART), `    + and ${hidden} more`] : lines;
}

function describeChanges(before: Policy, after: Policy): string[] {
  const [old, current] = [itemsOf(before), itemsOf(after)];
  const grants = grantsOf(after);
  const removed = [...old.keys()].filter((heading) => !current.has(heading)).map((heading) => `- ${heading}`);
  const addedOrChanged = [...current].flatMap(([heading, parts]) => {
    const previous = old.get(heading);
    if (!previous) {
      const details = surplus('+', parts, {});
      return [`+ ${heading}`, ...(grants.has(heading) ? details : abridged(details))];
    }
    // Never abridged: one line among many may be the one that opens something.
    const changes = [...surplus('-', previous, parts), ...surplus('+', parts, previous)];
    return changes.length > 0 ? [`~ ${heading}`, ...changes] : [];
  });
  return [...removed, ...addedOrChanged];
}

function emptyCounterpart(policy: Policy): Policy {
  const builtIn = [...policy.lists].filter(([, list]) => list.description !== undefined);
  return {
    rules: [],
    tests: [],
    allow: new Map(),
    lists: new Map(builtIn),
    tags: new Map(BUILT_IN_TAGS.map((name) => [name, { match: [] }])),
    classifier: policy.classifier,
    environment: { drop: [], keep: [] },
    secrets: new Map(),
    actions: new Map(),
  };
}

/**
 * Lines start with `+`, `-` or `~`, with details indented below, and are safe to print. `loosens` is true
 * unless it is certain that all that `before` denies stays denied, and that nothing more is granted.
 */
export function diffPolicies(
  before: Policy | undefined,
  after: Policy,
): { lines: string[]; loosens: boolean } {
  return {
    lines: describeChanges(before ?? emptyCounterpart(after), after).map(printable),
    loosens: grantsMore(before, after) || (before !== undefined && loosens(before, after)),
  };
}
