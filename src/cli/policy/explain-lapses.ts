/** What `explain` can say of lapses, whose facts only the kernel has. */
import { lstatSync } from 'node:fs';
import { homedir } from 'node:os';
import { attempt } from '../../base/attempt.js';
import { toBytes } from '../../base/bytes.js';
import { isTrustRule } from '../../policy/catalogue.js';
import { covers } from '../../policy/evaluate.js';
import { type ActFact, factMask, isLapse, needsOf, ordinaryFacts } from '../../policy/lapses.js';
import type { Member, Rule, Target, Verb } from '../../policy/model.js';
import type { Workspace } from '../../sys/git/workspace.js';
import { rawPath, realPath } from '../../sys/real-path.js';
import type { Question } from './explain-target.js';

const KINDS_OF_ACT = factMask(['read', 'save', 'remove', 'symlink', 'move', 'socket']);
const NEVER_ASKED = factMask(['stat', 'socket', 'in-place']);

/** Adds the facts of a tool's write. `rulesOnReading` shows whether loading the file needs trust. */
export function withLikelyFacts(
  target: Target,
  verb: Verb,
  rulesOnReading: (target: Target) => Rule[],
): Target {
  if (target.kind !== 'path' || verb !== 'write') return target;
  const exists = target.paths.some((path) => attempt(() => lstatSync(rawPath(path))));
  const isGuarded = rulesOnReading({ ...target, facts: factMask(['read']) }).some(isTrustRule);
  const known: ActFact[] = [
    'tool',
    ...(exists ? [] : ['absent' as const]),
    ...(isGuarded ? ['guarded' as const] : []),
  ];
  return { ...target, facts: ordinaryFacts(verb) | factMask(known) };
}

function exceptionsOf(member: Member): Member[] {
  return member.kind === 'list' ? member.except : [];
}

/** Returns the description of each lapse that could exempt the act from one of these rules. */
export function lapsesAt(rules: Rule[], { verb, target }: Question, workspace: Workspace): string[] {
  const places = { homes: [], ownHome: realPath(toBytes(homedir())), ...workspace };
  const kinds = verb === 'read' ? factMask(['read']) : KINDS_OF_ACT & ~factMask(['read']);
  const fits = (choices: bigint): boolean =>
    !(choices & NEVER_ASKED) && (!(choices & KINDS_OF_ACT) || !!(choices & kinds));
  const lapses = rules
    .flatMap((rule) => (rule.kind === 'access' ? exceptionsOf(rule.object) : []))
    .filter(isLapse);
  const covering = lapses.filter(
    ({ lapse, ...list }) => needsOf(lapse).every(fits) && covers(list, target, places, 'permits'),
  );
  return [...new Set(covering.flatMap(({ description }) => description ?? []))];
}
