/** The `secret` commands write the store directly, so no value crosses the control socket. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { didYouMean } from '../../base/did-you-mean.js';
import { askIfRunning } from '../../daemon/client.js';
import { fetchValue } from '../../features/broker/secret-source.js';
import { type SecretSource, SecretStore } from '../../features/broker/secret-store.js';
import type { SecretUse } from '../../features/broker/secret-uses.js';
import {
  parseSecretValue,
  requireFitForHeader,
  SecretError,
  suspectedWrapping,
} from '../../features/broker/secret-value.js';
import { SYSTEM_PATH } from '../../features/broker/trusted-file.js';
import { isGrantName } from '../../policy/grants/grant-reader.js';
import { CommandError, EXIT } from '../exit.js';
import { type JsonOption, localTime, printJson, printTable } from '../output.js';
import { requireRoot } from '../privilege.js';
import { readSecretInput } from './secret-input.js';

/** The error does not quote the name: a bad name is most likely a secret typed in the wrong place. */
function checkName(name: string): void {
  if (isGrantName(name)) return;
  throw new CommandError(
    "a secret's name has up to 64 ASCII letters, digits, dots, hyphens and underscores",
    EXIT.usage,
  );
}

/** Returns the applied policy's uses of secrets. The daemon refuses root in a limited neighbourhood. */
async function usesInPolicy(command: string): Promise<SecretUse[]> {
  requireRoot(command);
  return (await askIfRunning('secretUses', {})) ?? [];
}

function fullPathOf(program: string): string {
  if (program.includes('/')) return resolve(program);
  const found = SYSTEM_PATH.split(':').find((directory) => existsSync(`${directory}/${program}`));
  if (found) return `${found}/${program}`;
  throw new SecretError("the command is not in the system's directories; give its full path");
}

async function readSource(name: string, [program, ...args]: string[]): Promise<SecretSource> {
  if (program !== undefined) return { command: [fullPathOf(program), ...args] };
  return { value: parseSecretValue(await readSecretInput(name)) };
}

export async function addSecret(
  name: string,
  command: string[],
  { fromCommand = false, json }: JsonOption & { fromCommand?: boolean },
): Promise<number> {
  checkName(name);
  if (fromCommand !== command.length > 0) {
    const problem = fromCommand
      ? '--from-command needs a command after "--"'
      : 'the value goes on standard input, since other users can see a command line; a command needs --from-command';
    throw new CommandError(problem, EXIT.usage);
  }
  const uses = await usesInPolicy('secret add');
  const store = new SecretStore();
  const replaced = store.has(name);
  try {
    const source = await readSource(name, command);
    const value = await fetchValue(source);
    if (uses.some(({ secret, by }) => secret === name && by === 'gateway')) requireFitForHeader(value);
    store.write(name, source);
    const wrapping = suspectedWrapping(value);
    if (wrapping) console.error(`warning: the secret is stored as it came, with ${wrapping}`);
  } catch (error) {
    throw error instanceof SecretError
      ? new CommandError(`${error.message}; nothing was stored`, EXIT.usage)
      : error;
  }
  await askIfRunning('secretsChanged', {});
  if (json) printJson({ name, replaced });
  else console.log(`${replaced ? 'Replaced' : 'Stored'} the secret "${name}".`);
  return EXIT.yes;
}

function describeStored(
  store: SecretStore,
  name: string,
): { source: string; program?: string; addedAt?: string } {
  if (!store.has(name)) return { source: 'missing' };
  try {
    const stored = store.read(name);
    const { addedAt } = stored;
    return 'value' in stored
      ? { source: 'value', addedAt }
      : { source: 'command', program: stored.command[0], addedAt };
  } catch (error) {
    if (error instanceof SecretError) return { source: 'unreadable' };
    throw error;
  }
}

export async function listSecrets({ json }: JsonOption): Promise<number> {
  const uses = await usesInPolicy('secret list');
  const store = new SecretStore();
  const rows = [...new Set([...store.names(), ...uses.map(({ secret }) => secret)])].sort().map((name) => ({
    name,
    ...describeStored(store, name),
    usedBy: [...new Set(uses.flatMap(({ secret, by }) => (secret === name ? by : [])))],
  }));
  if (json) rows.forEach(printJson);
  else if (rows.length === 0) console.log('No secrets. "sudo agentguard secret add NAME" stores one.');
  else {
    printTable([
      ['NAME', 'SOURCE', 'ADDED', 'USED BY'],
      ...rows.map(({ name, source, program, addedAt, usedBy }) => [
        name,
        program ?? source,
        addedAt ? localTime(addedAt) : '-',
        usedBy.join(', ') || '-',
      ]),
    ]);
  }
  return EXIT.yes;
}

export async function removeSecret(name: string, { json }: JsonOption): Promise<number> {
  checkName(name);
  const uses = await usesInPolicy('secret remove');
  const store = new SecretStore();
  if (!store.has(name)) {
    const hint = store.names().length > 0 ? `; ${didYouMean(name, store.names(), 'the secrets are')}` : '';
    throw new CommandError(`no secret of that name is stored${hint}`, EXIT.usage);
  }
  store.remove(name);
  await askIfRunning('secretsChanged', {});
  const note = uses.some(({ secret }) => secret === name)
    ? ' The policy still names it, and its uses now fail.'
    : '';
  if (json) printJson({ name, removed: true });
  else console.log(`Removed the secret "${name}".${note}`);
  return EXIT.yes;
}
