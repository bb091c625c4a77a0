/** A sandbox cannot make a mount point at a protected name, so the user makes them beforehand. */
import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { catalogue } from '../../policy/catalogue.js';
import { printable } from '../../policy/diagnostics.js';
import { CommandError, describeSystemError, EXIT } from '../exit.js';
import { type JsonOption, printJson } from '../output.js';

function mountPoints(): Map<string, string> {
  return new Map(catalogue().flatMap(({ harness }) => Object.entries(harness.mountPoints ?? {})));
}

/** Creates the file or directory, and returns whether it was missing. */
function create(directory: string, name: string, contents: string): boolean {
  const path = resolve(directory, name);
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) return false;
    // Refuse a parent that is a symbolic link: a cloned repository could point it anywhere.
    if (
      dirname(name) !== '.' &&
      !create(directory, `${dirname(name)}/`, '') &&
      !lstatSync(dirname(path)).isDirectory()
    )
      throw new Error(`${dirname(path)} is not a directory`);
    if (name.endsWith('/')) mkdirSync(path, 0o755);
    else writeFileSync(path, `${contents}\n`, { flag: 'wx', mode: 0o644 });
    return true;
  } catch (error) {
    throw error instanceof CommandError
      ? error
      : new CommandError(`cannot create ${path}: ${describeSystemError(error)}`, EXIT.cannot);
  }
}

export function prepare(directory = '.', { json }: JsonOption = {}): number {
  const created = [...mountPoints()]
    .filter(([name, contents]) => create(directory, name, contents))
    .map(([name]) => join(resolve(directory), name));
  for (const file of created)
    json ? printJson({ file, created: true }) : console.log(printable(`Created ${file}`));
  if (created.length === 0 && !json) console.log('All of them exist already.');
  return EXIT.yes;
}
