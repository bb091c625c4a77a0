/** Finds rules and entries that are well formed, but can protect nothing. */
import { SubsetProver } from '../changes/subset.js';
import { quote } from '../diagnostics.js';
import { opposite, type Polarity } from '../evaluate.js';
import { forbiddingEntryFinder } from '../members.js';
import type { AccessRule, Entry, Facts, Member, Rule } from '../model.js';
import { argumentsMistake, hasBareSpace, isCommandLine } from './command-lines.js';
import { parseEntry } from './entry.js';
import type { ListReader } from './list-reader.js';
import { Mistake, type Reporter } from './reporter.js';
import type { PlacedRule } from './rule-reader.js';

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

/** Returns why nothing real can match the entry under this rule, if that is so. */
function flawOf(entry: Entry, { verbs }: AccessRule, isQuoted: boolean): Mistake | undefined {
  const { text } = entry;
  if (entry.kind === 'name' && /(^|\.)localhost$/.test(entry.name) && entry.name !== 'editor.localhost') {
    return new Mistake(
      `${quote(text)} matches no connection, since loopback is judged by address`,
      'write "localhost", with the port',
    );
  }
  if (entry.kind !== 'path') return undefined;
  const mayHaveArguments = verbs.length === 1 && !isQuoted && hasBareSpace(text);
  if (verbs.includes('run') && (mayHaveArguments || isCommandLine(text))) return argumentsMistake(text);
  if (/\/\$(\{\w+\}|[A-Z_]+\b)/.test(text)) {
    return new Mistake(
      'variables are not expanded in a policy',
      'use ~/, * or the value; write \\$ for the sign itself',
    );
  }
  if (!isQuoted && /(?<!\\)[,;"\u201d]$/.test(text)) {
    return new Mistake(
      `the last character of ${quote(text)} is read as part of the name`,
      'remove it, or put a backslash before it',
    );
  }
  return undefined;
}

/** An entry that cannot match is an error where it forbids. Where it permits, it fails closed. */
function checkEntries(rules: AccessRule[], lists: ListReader, reporter: Reporter): void {
  const visited = new Map<string, Set<Member>>();
  const visit = (members: Member[], polarity: Polarity, rule: AccessRule): void => {
    const use = `${polarity} ${rule.verbs.includes('run')} ${rule.verbs.length === 1}`;
    const seen = visited.get(use) ?? new Set();
    visited.set(use, seen);
    for (const member of members) {
      if (member.kind === 'list') {
        if (seen.has(member)) continue;
        seen.add(member);
        visit(member.include, polarity, rule);
        visit(member.except, opposite(polarity), rule);
        continue;
      }
      const span = lists.spans.get(member);
      // A built-in entry has no span. Only a plain command line is doubted where it permits.
      const flaw = span && flawOf(member, rule, polarity === 'permits' || lists.quoted.has(member));
      if (!flaw) continue;
      if (polarity === 'forbids') reporter.idle(span, flaw.message, flaw.suggestion);
      else reporter.warn(span, flaw.message, flaw.suggestion);
    }
  };
  // Forbidding uses go first, since the first diagnostic on an entry is the one that is kept.
  for (const rule of rules) if (!rule.outside) visit([rule.object], 'forbids', rule);
  for (const rule of rules) visit([...(rule.outside ? [rule.object] : []), ...rule.except], 'permits', rule);
}

/** A condition that calls nothing has no loop, so it is cheap to try. */
function neverApplies({ when }: Rule): boolean {
  return when?.uses?.length === 0 && !/\w\s*\(/.test(when.source) && !when.holds(NO_FACTS);
}

export function checkIdleRules(placed: PlacedRule[], lists: ListReader, reporter: Reporter): void {
  const prover = new SubsetProver(PROOF_BUDGET);
  const files = parseEntry('/');
  const addresses = [...parseEntry('0.0.0.0/0'), ...parseEntry('::/0')];
  // `~` is wider where it forbids than where it permits, so excepting it still leaves the other homes.
  const findHome = forbiddingEntryFinder((entry) => entry.kind === 'path' && entry.anchor === 'home');

  const allowsEverything = ({ verbs, object, except }: AccessRule): boolean =>
    prover.within(
      verbs.flatMap((verb) => (verb === 'connect' || verb === 'listen' ? addresses : files)),
      [object, ...except],
    );
  const exceptsEverything = (rule: AccessRule): boolean => {
    const { object } = rule;
    const isOwnList = object.kind === 'list' && object.description === undefined;
    const except = [...rule.except, ...(isOwnList ? object.except : [])];
    return except.length > 0 && !findHome(rule) && prover.within([object], except);
  };

  for (const { rule, sentence } of placed) {
    const report = (reason: string, suggestion: string): void =>
      reporter.idle(sentence, `this rule can never match: ${reason}`, suggestion);
    if (neverApplies(rule)) report('its "when" is always false', 'mend "when", or make the rule a comment');
    if (rule.kind !== 'access') continue;
    if (rule.outside && allowsEverything(rule))
      report('nothing is outside what it allows', 'narrow the list');
    if (!rule.outside && exceptsEverything(rule))
      report('"except" covers all that it forbids', 'narrow "except", or remove the rule');
  }
  checkEntries(
    placed.flatMap(({ rule }) => (rule.kind === 'access' ? rule : [])),
    lists,
    reporter,
  );
}
