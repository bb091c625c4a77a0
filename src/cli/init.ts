import { randomUUID } from 'node:crypto';
import { lstatSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { starterPolicy } from '../policy/built-in.js';
import { printable } from '../policy/diagnostics.js';
import { CommandError, EXIT } from './exit.js';
import { askPackageManagers, type PackageManagers } from './init-registries.js';
import { DEFAULT_POLICY_PATH, describeSystemError } from './policy-file.js';

function fillList(policy: string, name: string, items: string[]): string {
  if (items.length === 0) return policy;
  return policy.replace(`  ${name}: []`, () =>
    [`  ${name}:`, ...items.map((item) => `    - ${item}`)].join('\n'),
  );
}

function fillStarter({ registries, settings }: PackageManagers): string {
  const hosts = [...registries].map(([entry, tools]) => `"${entry}" # ${tools.join(', ')}`);
  return fillList(
    fillList(starterPolicy(), 'package registries', hosts),
    'package manager settings',
    settings,
  );
}

function checkDestination(path: string, force: boolean): void {
  const existing = lstatSync(path, { throwIfNoEntry: false });
  if (!existing) return;
  if (existing.isDirectory())
    throw new Error(`it is a directory; name a file, as in ${join(path, 'policy.yaml')}`);
  if (!existing.isFile() && !existing.isSymbolicLink()) throw new Error('it is not a regular file');
  if (!force) throw new Error('it already exists; --force replaces it');
}

/** Replaces by renaming, so that a link at that name is never written through. */
function write(path: string, text: string, force: boolean): void {
  const first = force ? join(dirname(path), `.agentguard-${randomUUID()}`) : path;
  writeFileSync(first, text, { flag: 'wx', mode: 0o644 });
  if (!force) return;
  try {
    renameSync(first, path);
  } finally {
    rmSync(first, { force: true });
  }
}

function orUsageError(path: string, step: () => void): void {
  try {
    step();
  } catch (error) {
    throw new CommandError(printable(`cannot write ${path}: ${describeSystemError(error)}`), EXIT.usage);
  }
}

function describe(path: string, { registries, settings, silent }: PackageManagers): string[] {
  const argument = path === DEFAULT_POLICY_PATH ? '' : ` ${path}`;
  return [
    `Wrote ${path}.`,
    ...[...registries].map(([entry, tools]) => `  allows ${entry}, for ${tools.join(', ')}`),
    ...settings.map(
      (file) => `  lets agents read ${file}, and any token in it, since a package manager needs it`,
    ),
    ...silent.map(
      (tool) => `  ${tool} named no registry: add its hosts to "package registries" if agents use it`,
    ),
    `Read it, then try it with: sudo agentguard apply --audit${argument}`,
  ];
}

export async function init(
  path = DEFAULT_POLICY_PATH,
  { force = false, json = false }: { force?: boolean; json?: boolean } = {},
): Promise<number> {
  orUsageError(path, () => checkDestination(path, force));
  const found = await askPackageManagers();
  orUsageError(path, () => write(path, fillStarter(found), force));
  const summary = {
    path,
    registries: [...found.registries.keys()],
    readable: found.settings,
    silent: found.silent,
  };
  console.log(json ? JSON.stringify(summary) : describe(path, found).map(printable).join('\n'));
  return EXIT.yes;
}
