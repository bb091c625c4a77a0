/** Finds the secrets that an agent inherited because `run` did not start it. */
import { readFileSync } from 'node:fs';
import { attempt } from '../../base/attempt.js';
import { findHandle } from '../../base/handle.js';
import type { NeighbourhoodSummary } from '../../core/neighbourhoods/summaries.js';
import { ask } from '../../daemon/client.js';
import { kernelStatus } from '../../kernel/caller.js';
import { handsOn } from '../../policy/environment.js';
import { holdsSecret } from '../../sys/secret-detection.js';

export type ShownNeighbourhood = NeighbourhoodSummary & { inheritedSecrets?: string[] };

/** Returns the names of variables that look secret or that `run` would drop, if the caller may read them. */
function secretNamesOf(pid: number, isHandedOn: (name: string) => boolean): string[] | undefined {
  return attempt(() => readFileSync(`/proc/${pid}/environ`, 'utf8'))
    ?.split('\0')
    .flatMap((variable) => {
      const [, name, value = ''] = /^([^=]+)=(.+)$/s.exec(variable) ?? [];
      return name && !findHandle(value) && (holdsSecret(name, value) || !isHandedOn(name)) ? name : [];
    })
    .sort();
}

/** Does nothing inside a neighbourhood, where reading another process's environment may be denied. */
export async function withInheritedSecrets(all: NeighbourhoodSummary[]): Promise<ShownNeighbourhood[]> {
  const isUnwrapped = ({ tags }: NeighbourhoodSummary): boolean =>
    tags.some(({ name }) => name === 'agent') && tags.every(({ source }) => source !== 'declared');
  if (!all.some(isUnwrapped) || kernelStatus().callerTagged) return all;
  const isHandedOn = handsOn(await ask('environment', {}));
  return all.map((each) =>
    isUnwrapped(each) ? { ...each, inheritedSecrets: secretNamesOf(each.pid, isHandedOn) } : each,
  );
}
