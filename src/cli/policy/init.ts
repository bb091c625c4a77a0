import { randomUUID } from 'node:crypto';
import { existsSync, lstatSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { starterPolicy } from '../../policy/built-in.js';
import { printable } from '../../policy/diagnostics.js';
import { CommandError, describeSystemError, EXIT } from '../exit.js';
import { passesOnSettingsOf } from '../run/environment/registry-settings.js';
import { DEFAULT_POLICY_PATH } from './file.js';
import { machineOfUser, TIME_LIMIT_MS } from './init-machine.js';
import { findOffers, type Offer } from './init-offers.js';
import { askPackageManagers, type PackageManagers } from './init-registries.js';

/** The commented-out entry that ends the starter's allowlist. Offers are inserted after it. */
const LAST_IN_ALLOWLIST = '    # - localhost:5432\n';

const PACKAGED_FOR_FISH = '/usr/share/fish/vendor_conf.d/agentguard.fish';

/** Returns the line to add to the shell's rc file. The Debian package covers fish, but only login bash. */
function shellSetup(): { line: string; file: string } | undefined {
  const name = basename(process.env.SHELL ?? '');
  if (name === 'fish') {
    const setup = { line: 'agentguard shell-init fish | source', file: '~/.config/fish/config.fish' };
    return existsSync(PACKAGED_FOR_FISH) ? undefined : setup;
  }
  const shell = name === 'zsh' ? name : 'bash';
  return { line: `eval "$(agentguard shell-init ${shell})"`, file: `~/.${shell}rc` };
}

function fillList(policy: string, name: string, items: string[]): string {
  if (items.length === 0) return policy;
  return policy.replace(`  ${name}: []`, () =>
    [`  ${name}:`, ...items.map((item) => `    - ${item}`)].join('\n'),
  );
}

function fillStarter({ registries }: PackageManagers, offers: Offer[]): string {
  const hosts = [...registries].map(([entry, tools]) => `"${entry}" # ${tools.join(', ')}`);
  const offered = offers.map(
    ({ entry, purpose, risk }) => `    # For ${purpose}. ${risk}\n    # - "${entry}"\n`,
  );
  const policy = starterPolicy().replace(LAST_IN_ALLOWLIST, (line) => line + offered.join(''));
  return fillList(policy, 'package registries', hosts);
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

export function describeInit(
  path: string,
  { registries, closed, silent, timedOut }: PackageManagers,
  offers: Offer[],
): string[] {
  const shell = shellSetup();
  const argument = path === DEFAULT_POLICY_PATH ? '' : ` ${path}`;
  return [
    `Wrote ${path}.`,
    ...[...registries].map(([entry, tools]) => `  allows ${entry}, for ${tools.join(', ')}`),
    ...closed.map(
      (file) =>
        `  keeps ${file} closed, since it holds a token; ${passesOnSettingsOf(file.slice('~/'.length)) ? '"agentguard run" passes its registries on' : 'agents build without its settings'}`,
    ),
    ...timedOut.map(
      (tool) =>
        `  ${tool} timed out after ${TIME_LIMIT_MS / 1000} s, so its registries may be missing: try again with --force`,
    ),
    ...silent
      .filter((tool) => !timedOut.includes(tool))
      .map((tool) => `  ${tool} named no registry: add its hosts to "package registries" if agents use it`),
    ...(offers.length > 0
      ? ['Not allowed yet. To allow one, remove the "#" before it in the allowlist:']
      : []),
    ...offers.map(({ entry, purpose, risk }) => `  ${entry}, for ${purpose}. ${risk}`),
    ...(shell
      ? [
          `So that a plainly typed agent gets none of your secret variables, add this to ${shell.file}:`,
          `  ${shell.line}`,
        ]
      : []),
    `Read the policy, then try it with: sudo agentguard apply --audit${argument}`,
  ];
}

export async function init(
  path = DEFAULT_POLICY_PATH,
  { force = false, json = false }: { force?: boolean; json?: boolean } = {},
): Promise<number> {
  orUsageError(path, () => checkDestination(path, force));
  const machine = await machineOfUser();
  const [found, offers] = await Promise.all([askPackageManagers(machine), findOffers(machine, process.env)]);
  orUsageError(path, () => write(path, fillStarter(found, offers), force));
  const summary = {
    path,
    registries: [...found.registries.keys()],
    // Always empty, since no credential file is excepted. Scripts may still read the field.
    readable: [],
    silent: found.silent,
    closed: found.closed,
    timedOut: found.timedOut,
    offers,
  };
  console.log(json ? JSON.stringify(summary) : describeInit(path, found, offers).map(printable).join('\n'));
  return EXIT.yes;
}
