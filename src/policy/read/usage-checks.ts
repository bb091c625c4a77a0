/** Checks that each verb has entries that it can use, and each entry a verb that can use it. */
import { AGENT_CONFIG, isTrustRule, UNTRUSTED_CONFIG } from '../catalogue.js';
import { quote } from '../diagnostics.js';
import { LIMITS } from '../limits.js';
import { entriesOf, writtenMembers } from '../members.js';
import type { AccessRule, Entry, EntryList, Member, NameEntry, Verb } from '../model.js';
import { type ListReader, UNREADABLE } from './list-reader.js';
import { type Reporter, type Span, START_OF_FILE } from './reporter.js';
import type { PlacedRule } from './rule-reader.js';

type Sort = 'path' | 'abstract socket' | 'host name' | 'address';
const SORTS: Sort[] = ['path', 'abstract socket', 'host name', 'address'];

function sortOf(entry: Entry): Sort {
  if (entry.kind === 'path') return entry.anchor === 'abstract' ? 'abstract socket' : 'path';
  return entry.kind === 'name' ? 'host name' : 'address';
}

function usableSorts(verb: Verb, outside: boolean): Sort[] {
  if (verb === 'connect') return outside ? ['host name', 'address'] : SORTS;
  return verb === 'listen' ? ['address'] : ['path'];
}

/** Finds one included entry of each sort in a list. An unreadable member counts as every sort. */
class Samples {
  private readonly known = new Map<Member, Map<Sort, Entry | undefined>>();

  of(member: Member): Map<Sort, Entry | undefined> {
    if (member.kind !== 'list') return new Map([[sortOf(member), member]]);
    if (member === UNREADABLE) return new Map(SORTS.map((sort) => [sort, undefined]));
    const samples =
      this.known.get(member) ?? new Map(member.include.flatMap((included) => [...this.of(included)]));
    this.known.set(member, samples);
    return samples;
  }
}

function adviceOn(entry: Entry | undefined, verb: Verb): string {
  if (verb === 'listen') return '"listen" takes addresses, as in localhost:8080 or 0.0.0.0/0';
  if (verb === 'connect')
    return '"connect outside" takes hosts and addresses; limit sockets with "connect to"';
  if (entry?.kind === 'name' && entry.ports.first === 0)
    return `for a file of that name anywhere, write ${quote(`**/${entry.text}`)}`;
  return `"${verb}" takes paths, which start with /, ~/, ./ or **/; for the network, use "connect"`;
}

/** Whether the rule's object suits all its verbs. */
function checkObject(rule: AccessRule, span: Span, samples: Samples, reporter: Reporter): boolean {
  if (isTrustRule(rule) && (rule.outside || rule.verbs.join() !== 'read')) {
    const advice = `to keep those files from being changed, forbid writing "${AGENT_CONFIG}"`;
    reporter.error(span, `"${UNTRUSTED_CONFIG}" goes only with "may not read"`, advice);
    return false;
  }
  if (isTrustRule(rule) && rule.ask) {
    reporter.error(
      span,
      `a rule on "${UNTRUSTED_CONFIG}" cannot ask`,
      'write "may not": each such file is a request anyway',
    );
    return false;
  }
  const held = samples.of(rule.object);
  const name = quote(writtenMembers([rule.object])[0] ?? '');
  if (held.size === 0) {
    if (rule.outside) reporter.warn(span, `${name} is empty, so everything is outside it`);
    else
      reporter.error(
        span,
        `${name} is empty, so this rule forbids nothing`,
        'add entries, or remove the rule',
      );
    return true;
  }
  const verb = rule.verbs.find((each) => !usableSorts(each, rule.outside).some((sort) => held.has(sort)));
  if (!verb) return true;
  const [sample] = held.values();
  const phrase = verb === 'connect' ? 'connect outside' : verb;
  const message =
    sample && (rule.object.kind !== 'list' || rule.object.name === undefined)
      ? `"${phrase}" cannot use the ${sortOf(sample)} ${name}`
      : `the list ${name} holds nothing that "${phrase}" can use`;
  reporter.error(span, message, adviceOn(held.get('host name') ?? sample, verb));
  return false;
}

/** `secrets.json` in a list of paths is a host name, and would silently protect nothing. */
function warnOfUnusedEntries(rules: AccessRule[], lists: ListReader, reporter: Reporter): void {
  const used = new Set<Entry>();
  for (const sort of SORTS) {
    const able = rules.filter((rule) =>
      rule.verbs.some((verb) => usableSorts(verb, rule.outside).includes(sort)),
    );
    for (const entry of entriesOf(able.flatMap((rule) => [rule.object, ...rule.except]))) {
      if (sortOf(entry) === sort) used.add(entry);
    }
  }
  const visited = new Set<EntryList>();
  for (const { object, except, verbs } of rules) {
    for (const entry of entriesOf([object, ...except], visited)) {
      const span = lists.spans.get(entry);
      if (!span || used.has(entry)) continue;
      const message = `no rule that mentions the ${sortOf(entry)} ${quote(entry.text)} can use it`;
      reporter.warn(span, message, adviceOn(entry, verbs[0] ?? 'read'));
    }
  }
}

/** A name also carries the ranges of each `*.` entry above it. */
function checkPortRanges(rules: AccessRule[], lists: ListReader, reporter: Reporter): void {
  const members = rules
    .filter((rule) => rule.verbs.includes('connect'))
    .flatMap((rule) => [rule.object, ...rule.except]);
  const byName = new Map<string, { entry: NameEntry; ranges: Set<string> }>();
  for (const entry of entriesOf(members)) {
    if (entry.kind !== 'name') continue;
    const key = entry.beneath ? `*.${entry.name}` : entry.name;
    const ranges = byName.get(key)?.ranges ?? new Set();
    byName.set(key, { entry, ranges: ranges.add(`${entry.ports.first}-${entry.ports.last}`) });
  }
  for (const [key, { entry, ranges }] of byName) {
    const all = new Set(ranges);
    for (let dot = key.indexOf('.'); dot >= 0; dot = key.indexOf('.', dot + 1)) {
      for (const range of byName.get(`*${key.slice(dot)}`)?.ranges ?? []) all.add(range);
    }
    if (all.size <= LIMITS.portRangesPerName) continue;
    reporter.error(
      lists.spans.get(entry) ?? START_OF_FILE,
      `${quote(key)} has ${all.size} different port ranges, and a name may have ${LIMITS.portRangesPerName}`,
      'join them into wider ranges; those of "*." entries above the name count too',
    );
  }
}

export function checkUsage(placed: PlacedRule[], lists: ListReader, reporter: Reporter): void {
  const samples = new Samples();
  const sound = placed.flatMap(({ rule, object }) =>
    rule.kind === 'access' && checkObject(rule, object, samples, reporter) ? [rule] : [],
  );
  checkPortRanges(sound, lists, reporter);
  if (reporter.hasErrors) return;
  warnOfUnusedEntries(sound, lists, reporter);
  for (const key of lists.unmentioned) {
    reporter.warn(
      key,
      `no rule uses the list ${quote(key.text)}`,
      'a list does nothing until a rule names it',
    );
  }
}
