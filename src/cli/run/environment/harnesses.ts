/** Finds the harness that a command line starts, and its model keys, in policies/harness-keys.json. */
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';

interface Harness {
  command: string;
  /** Other programs have the same name, so the name alone does not show that it is the harness. */
  commonName?: boolean;
  /** Its package names, which are also matched against whole components of a program's real path. */
  packages: string[];
  keys: string[];
  /** The harness can use any model provider, so it keeps all of `providerKeys`. */
  anyProvider?: boolean;
  /** A cloud account's keys. They are the model key if the variable `when` is on and `unless` is not set. */
  cloudKeys?: { when: string; unless: string; keys: string[] };
}

interface Catalogue {
  providerKeys: string[];
  harnesses: Harness[];
  /** Programs that start another program, named in their arguments. */
  launchers: string[];
}

export interface Command {
  argv: string[];
  /** The real path of the program. */
  exe: string;
}

/** JSON, since loading a YAML parser would slow every `run`. */
function readCatalogue(): Catalogue {
  return JSON.parse(readFileSync(new URL('../../../../policies/harness-keys.json', import.meta.url), 'utf8'));
}

export function harnessCommands(): string[] {
  return readCatalogue().harnesses.map(({ command }) => command);
}

/** `word` is a command, a path, or a package with any `@version`. */
function harnessNamed(word: string, { harnesses }: Catalogue): Harness | undefined {
  const path = word.replace(/(?<=[^/])@[^/]*$/, '');
  return harnesses.find(
    ({ command, commonName, packages }) =>
      (!commonName && basename(path) === command) ||
      packages.some((name) => `/${path}/`.includes(`/${name}/`)),
  );
}

function findHarness(
  { argv: [program = '', ...words], exe }: Command,
  catalogue: Catalogue,
): Harness | undefined {
  if (!catalogue.launchers.includes(basename(program)))
    return harnessNamed(program, catalogue) ?? harnessNamed(exe, catalogue);
  const launched = words.find(
    (word) => !/^-|=|^\d+[smh]?$|^(exec|dlx|run|tool|x)$/.test(word) && !catalogue.launchers.includes(word),
  );
  return launched === undefined ? undefined : harnessNamed(launched, catalogue);
}

export function isHarness(command: Command): boolean {
  return findHarness(command, readCatalogue()) !== undefined;
}

export function isSwitchedOn(value: string | undefined): boolean {
  return /^(1|true|yes|on)$/i.test(value ?? '');
}

/** An unknown program, such as a shell, may start any agent, so it gets every harness's model keys. */
export function modelKeysOf(command: Command, variables: Map<string, string>): Set<string> {
  const catalogue = readCatalogue();
  const known = findHarness(command, catalogue);
  return new Set(
    (known ? [known] : catalogue.harnesses).flatMap(({ keys, anyProvider, cloudKeys }) => [
      ...keys,
      ...(anyProvider ? catalogue.providerKeys : []),
      ...(cloudKeys && isSwitchedOn(variables.get(cloudKeys.when)) && !variables.get(cloudKeys.unless)
        ? cloudKeys.keys
        : []),
    ]),
  );
}
