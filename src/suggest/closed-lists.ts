/** The built-in lists that a draft never opens, whatever was recorded. */
import type { AccessRule } from '../policy/model.js';

/** A rule that forbids one of these by name gets no exception. */
const NEVER_LIFTED = [
  'credential files',
  'control sockets',
  'startup files',
  'agent logins',
  'agent config',
  'untrusted config',
];

export function guardedList({ outside, object }: AccessRule): string | undefined {
  return outside || object.kind !== 'list' ? undefined : NEVER_LIFTED.find((name) => name === object.name);
}

/** What the paths that are added for a rule leave out, so that no directory among them opens these. */
export function keptClosed({ verbs }: AccessRule): string[] {
  return [
    ...(verbs.some((verb) => verb !== 'connect') ? ['credential files'] : []),
    ...(verbs.includes('write') ? ['startup files'] : []),
    ...(verbs.includes('connect') ? ['control sockets'] : []),
  ];
}
