/** Building the automaton takes ten times as long as the rest of `check`, and only to learn whether it fits. */
import { builtInLists } from '../policy/built-in.js';
import { entriesOfMatches } from '../policy/match.js';
import { entriesOf } from '../policy/members.js';
import type { Entry, Policy } from '../policy/model.js';
import { buildCircuit } from './gates.js';
import { MAX_GATES } from './layout.js';

/** Without a wildcard, a byte adds about one state. A test compiles this many beside every built-in list. */
export const SURE_BYTES = 4000;
const BYTES_PER_ADDRESS = 100;
/** A name that may be anywhere adds its states beneath every wildcard of the built-in lists. */
export const FLOATING_WEIGHT = 200;
/** The rest are left for agentguard's own rules, and for symbolic links, which can double a rule's. */
const SURE_GATES = MAX_GATES / 2 - 4;

function sizeOf(entry: Entry): number {
  if (entry.kind !== 'path') return entry.kind === 'address' ? BYTES_PER_ADDRESS : 0;
  const floats = entry.anchor === 'root' && entry.segments[0]?.kind === 'any-depth';
  const tokens = entry.segments
    .slice(floats ? 1 : 0)
    .flatMap((each) => (each.kind === 'name' ? each.tokens : undefined));
  const bytes = tokens.reduce(
    (size, token) => size + (token?.kind === 'text' ? token.text.length + 1 : Infinity),
    0,
  );
  return floats ? bytes * FLOATING_WEIGHT : bytes;
}

export function surelyFits(policy: Policy): boolean {
  if (policy.rules.length > SURE_GATES || entriesOfMatches(policy).length > 0) return false;
  const members = policy.rules.flatMap((rule) =>
    rule.kind === 'access' ? [rule.object, ...rule.except] : [],
  );
  const own = entriesOf(members, new Set(builtInLists().values()));
  if (own.reduce((size, entry) => size + sizeOf(entry), 0) > SURE_BYTES) return false;
  return buildCircuit(policy.rules, []).gates.length <= SURE_GATES;
}
