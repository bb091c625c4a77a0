/** An agent that `run` did not start has all of its caller's environment. */
import { readFileSync } from 'node:fs';
import { findHandle } from '../broker/handle.js';
import { ask } from '../control/client.js';
import type { NeighbourhoodSummary } from '../control/protocol.js';
import { attempt } from '../host/attempt.js';
import { kernelStatus } from '../kernel/caller.js';
import { handsOn } from '../policy/environment.js';
import { isSecretVariable } from '../receipts/redact.js';

export type ShownNeighbourhood = NeighbourhoodSummary & { inheritedSecrets?: string[] };

/** Of the variables that look secret or that `run` would have dropped. It reads with the caller's own rights. */
function secretNamesOf(pid: number, isHandedOn: (name: string) => boolean): string[] | undefined {
  return attempt(() => readFileSync(`/proc/${pid}/environ`, 'utf8'))
    ?.split('\0')
    .flatMap((variable) => {
      const [, name, value = ''] = /^([^=]+)=(.+)$/s.exec(variable) ?? [];
      return name && !findHandle(value) && (isSecretVariable(name, value) || !isHandedOn(name)) ? name : [];
    })
    .sort();
}

/** Not from inside a neighbourhood, where the look itself may be denied and logged. */
export async function withInheritedSecrets(all: NeighbourhoodSummary[]): Promise<ShownNeighbourhood[]> {
  const isUnwrapped = ({ tags }: NeighbourhoodSummary): boolean =>
    tags.some(({ name }) => name === 'agent') && tags.every(({ source }) => source !== 'declared');
  if (!all.some(isUnwrapped) || kernelStatus().callerTagged) return all;
  // A daemon of the last release knows no such request.
  const isHandedOn = handsOn(await ask('environment', {}).catch(() => ({ drop: [], keep: [] })));
  return all.map((each) =>
    isUnwrapped(each) ? { ...each, inheritedSecrets: secretNamesOf(each.pid, isHandedOn) } : each,
  );
}
