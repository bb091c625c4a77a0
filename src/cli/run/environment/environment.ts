/** The environment that `run` gives its command. */
import { type Bytes, fromBytes, toBytes } from '../../../base/bytes.js';
import { findHandle } from '../../../base/handle.js';
import type { ResultOf } from '../../../daemon/client.js';
import type { ClientSettings } from '../../../features/broker/variables.js';
import { printable } from '../../../policy/diagnostics.js';
import { holdsSecret } from '../../../sys/secret-detection.js';
import type { Changes } from '../../broker/lease-variables.js';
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

async function leaseVariables(leases: ClientSettings[], inherited: Map<string, string>): Promise<Changes> {
  if (leases.length === 0) return new Map();
  const { changesFor } = await import('../../broker/lease-variables.js');
  // A setting that holds a secret is not carried over into one that is added to.
  const unlessSecret = (name: string) => {
    const value = inherited.get(name);
    return name === 'GIT_CONFIG_PARAMETERS' && value && !findHandle(value) && holdsSecret(name, value)
      ? undefined
      : value;
  };
  return new Map(changesFor(leases, unlessSecret).flatMap((changes) => [...changes]));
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
  const passed = new Map(inherited.map(split).filter(([name]) => handsOn(name)));
  const handles = await leaseVariables(granted?.leases ?? [], passed);
  const offered = new Map([...passed].filter(([name]) => !handles.has(name)));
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
  const written = [...new Map([...added, ...handles])].flatMap(([name, value]) =>
    value === undefined ? [] : toBytes(`${name}=${value}`),
  );
  return { variables: [...inherited.filter(isUnchanged), ...written], notes };
}
