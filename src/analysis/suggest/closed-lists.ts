/** What a draft never opens, whatever was recorded. */
import { builtInLists } from '../../policy/built-in.js';
import type { AccessRule, Member } from '../../policy/model.js';

/** A rule without `outside` names what its author wants denied. Returns the heading for its findings. */
export function prohibitionOf({ outside, object, id }: AccessRule): string | undefined {
  if (outside) return undefined;
  const builtIn = object.kind === 'list' && builtInLists().get(object.name ?? '') === object;
  return (builtIn && object.name) || `what "${id}" forbids`;
}

/** Returns the entries that an allowlist of the policy's own leaves out with `except`, at any depth. */
export function leftOutOf(allowlist: Member, visited = new Set<Member>()): Member[] {
  if (allowlist.kind !== 'list' || visited.has(allowlist)) return [];
  if (builtInLists().get(allowlist.name ?? '') === allowlist) return [];
  visited.add(allowlist);
  return [...allowlist.except, ...allowlist.include.flatMap((member) => leftOutOf(member, visited))];
}

/** Returns the lists to except from a rule's added paths, so that no added directory exposes them. */
export function keptClosed({ verbs }: AccessRule): string[] {
  return ['credential files', ...(verbs.includes('write') ? ['startup files'] : [])];
}
