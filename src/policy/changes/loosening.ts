/** Whether a new policy may allow something that the old one denied. In doubt, it does. */
import { isDeepStrictEqual } from 'node:util';
import { writtenMembers } from '../members.js';
import { type Policy, type Rule, thresholdFor } from '../model.js';
import { SubsetProver } from './subset.js';

const PROOF_BUDGET = 20_000_000;
const CLASSIFIER_STRENGTH = { off: 0, audit: 1, enforce: 2 };

function includesAll<Item>(all: Item[], some: Item[]): boolean {
  const present = new Set(all);
  return some.every((item) => present.has(item));
}

function forbidsAtLeast(current: Rule, old: Rule, prover: SubsetProver): boolean {
  if (current.mode !== 'enforce' || !includesAll(current.tags, old.tags)) return false;
  if (current.ask && current.ask !== old.ask) return false;
  if (current.when && current.when.source !== old.when?.source) return false;
  if (current.kind !== 'access' || old.kind !== 'access') return current.kind === old.kind;
  if (current.outside !== old.outside || !includesAll(current.verbs, old.verbs)) return false;
  const [narrow, wide] = old.outside ? [current, old] : [old, current];
  return prover.within([narrow.object], [wide.object]) && prover.within(current.except, old.except);
}

/** Returns the keys by which to find a rule's successor in the new policy: mainly its id and its object. */
function marksOf(rule: Rule): string[] {
  if (rule.kind !== 'access') return [`${rule.kind} ${rule.when?.source}`, rule.kind];
  // The narrowest mark comes first, so that an unchanged rule is found at once among many like it.
  const exact = JSON.stringify([rule.id, rule.when?.source, writtenMembers(rule.except)]);
  return [exact, `id ${rule.id}`, `object ${writtenMembers([rule.object])}`];
}

/** Returns a test of whether an enforced rule may forbid something that `after` does not. */
export function isLostIn(after: Policy): (old: Rule) => boolean {
  const byMark = new Map<string, Rule[]>();
  for (const rule of after.rules) {
    for (const mark of marksOf(rule)) {
      if (!byMark.has(mark)) byMark.set(mark, []);
      byMark.get(mark)?.push(rule);
    }
  }
  const prover = new SubsetProver(PROOF_BUDGET);
  const hasSuccessor = (old: Rule) =>
    marksOf(old).some((mark) => byMark.get(mark)?.some((current) => forbidsAtLeast(current, old, prover)));
  return (old) => old.mode === 'enforce' && !hasSuccessor(old);
}

function matchesOf({ tags }: Policy): string[] {
  return [...tags].flatMap(([name, { match }]) => match.map((each) => JSON.stringify([name, each])));
}

function losesTagging(before: Policy, after: Policy): boolean {
  const [old, current] = [before.classifier, after.classifier];
  if (CLASSIFIER_STRENGTH[current.mode] < CLASSIFIER_STRENGTH[old.mode]) return true;
  const isHarder = Object.entries(current.thresholds).some(([tag, each]) => each > thresholdFor(tag, old));
  if (isHarder || !includesAll(matchesOf(after), matchesOf(before))) return true;
  // More tagging can switch off a rule whose condition asks about tags.
  const asksAboutTags = ({ when }: Rule) => when && /\b(tags|source)\b/.test(when.source);
  const unchanged = isDeepStrictEqual(old, current) && includesAll(matchesOf(before), matchesOf(after));
  return !unchanged && before.rules.some(asksAboutTags);
}

function handsOnMore({ environment: old }: Policy, { environment: current }: Policy): boolean {
  return old.drop.length > 0 && !(includesAll(current.drop, old.drop) && includesAll(old.keep, current.keep));
}

export function loosens(before: Policy, after: Policy): boolean {
  return before.rules.some(isLostIn(after)) || losesTagging(before, after) || handsOnMore(before, after);
}
