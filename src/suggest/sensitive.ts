/** What a draft never opens, whatever was recorded. */
import { loadPolicy } from '../policy/load.js';
import type { AccessRule, Policy } from '../policy/model.js';

/** As a policy, so that the same judge finds them. Each id is the heading of its findings. */
const SENSITIVE = `
lists:
  link local: [169.254.0.0/16, "[fe80::]/10", "[fd00:ec2::254]"]
rules:
  - { id: credential files, rule: agents may not read or write or run credential files }
  - { id: control sockets, rule: agents may not connect to control sockets }
  - { id: startup files, rule: agents may not read or write startup files }
  - { id: link-local and metadata addresses, rule: agents may not connect to link local }
`;

/** A rule that forbids one of these by name gets no exception. */
const NEVER_LIFTED = ['credential files', 'control sockets', 'startup files', 'agent logins', 'agent config'];

export async function sensitivePolicy(): Promise<Policy> {
  const { policy, diagnostics } = await loadPolicy(SENSITIVE);
  if (!policy) throw new Error(diagnostics[0]?.message);
  return policy;
}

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
