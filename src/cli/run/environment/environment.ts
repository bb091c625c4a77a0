/** The environment that `run` gives its command. */
import { type Bytes, fromBytes, toBytes } from '../../../base/bytes.js';
import type { ResultOf } from '../../../daemon/client.js';
import { printable } from '../../../policy/diagnostics.js';
import type { Command } from './harnesses.js';
import { settingsOfClosedFiles } from './registry-settings.js';
import { secretsToWithhold } from './withhold.js';

export type Terms = Pick<ResultOf<'run'>, 'environment' | 'withholdsSecrets' | 'granted'>;

export interface Launch extends Command {
  /** Where package managers' settings are read from, the home first. */
  directories: string[];
}

function split(variable: Bytes): [string, string] {
  const [name = '', ...value] = fromBytes(variable).split('=');
  return [name, value.join('=')];
}

/** The parser of patterns is loaded only for a policy that has some. */
async function matcherFor(patterns: string[]): Promise<(name: string) => boolean> {
  return patterns.length === 0
    ? () => false
    : (await import('../../../policy/environment.js')).matcherFor(patterns);
}

/** Returns the variables, and notes for the user that name variables but never hold a value. */
export async function environmentFor(
  inherited: Bytes[],
  { environment, withholdsSecrets, granted }: Terms,
  launch: Launch,
): Promise<{ variables: Bytes[]; notes: string[] }> {
  const [isDropped, isKept] = [await matcherFor(environment.drop), await matcherFor(environment.keep)];
  const handsOn = (name: string): boolean => !isDropped(name) || isKept(name);
  // A handle takes the place of any real key of the same name.
  const handles = new Map(granted?.leases.flatMap((lease) => lease.variables));
  const offered = new Map(inherited.map(split).filter(([name]) => handsOn(name) && !handles.has(name)));
  const added = new Map<string, string>();
  const notes: string[] = [];

  if (withholdsSecrets) {
    const { dropped, stripped } = secretsToWithhold(offered, launch, isKept);
    for (const name of dropped) offered.delete(name);
    for (const [name, value] of [...settingsOfClosedFiles(launch.directories, offered), ...stripped])
      if (handsOn(name)) added.set(name, value);
    const withheld = [...dropped, ...[...stripped.keys()].map((name) => `the password in ${name}`)];
    if (withheld.length > 0)
      notes.push(`dropped ${printable(withheld.join(', '))}; "environment.keep" in the policy keeps one`);
  }

  const isUnchanged = (variable: Bytes): boolean => {
    const [name, value] = split(variable);
    return offered.get(name) === value && !added.has(name);
  };
  const written = [...new Map([...added, ...handles])].map(([name, value]) => toBytes(`${name}=${value}`));
  return { variables: [...inherited.filter(isUnchanged), ...written], notes };
}
