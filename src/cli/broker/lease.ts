import { ask } from '../../daemon/client.js';
import { printable } from '../../policy/diagnostics.js';
import { CommandError, EXIT } from '../exit.js';
import { type JsonOption, localTime, printJson, printTable } from '../output.js';
import { changesFor } from './lease-variables.js';

const NOTHING_GRANTED =
  'the policy grants this process no secret. A grant goes to what "agentguard run" started, for the users ' +
  'that it names; "agentguard lease NAME" says why one is refused';

function printExport([name, value]: [string, string | undefined]): void {
  if (value === undefined) console.log(`unset ${name}`);
  else if (/^\w+$/.test(name)) console.log(`export ${name}='${value.replaceAll("'", "'\\''")}'`);
  else
    console.error(`agentguard: a shell cannot set ${printable(name)}; take it from --json, and use env(1)`);
}

export async function takeLeases(secrets: string[], { json }: JsonOption): Promise<number> {
  const { leases, notes } = await ask('lease', { secrets });
  for (const note of notes) console.error(`agentguard: ${printable(note)}`);
  if (leases.length === 0 && notes.length === 0) throw new CommandError(NOTHING_GRANTED, EXIT.no);
  const changes = changesFor(leases, (name) => process.env[name]);
  for (const [at, { id, secret, unset }] of leases.entries()) {
    const own = [...(changes[at] ?? [])];
    if (json) printJson({ id, secret, env: Object.fromEntries(own), ...(unset.length > 0 && { unset }) });
    else own.forEach(printExport);
  }
  return leases.length > 0 ? EXIT.yes : EXIT.no;
}

export async function listLeases({ json }: JsonOption): Promise<number> {
  const leases = await ask('leases', {});
  if (json) leases.forEach(printJson);
  else if (leases.length === 0) console.log('No leases.');
  else {
    printTable([
      ['ID', 'SECRET', 'NEIGHBOURHOOD', 'USER', 'ISSUED', 'STATE'],
      ...leases.map(({ id, secret, neighbourhood, user, issuedAt, revoked }) => [
        String(id),
        secret,
        String(neighbourhood),
        user,
        localTime(issuedAt),
        revoked ? 'revoked' : 'live',
      ]),
    ]);
  }
  return EXIT.yes;
}

export async function revokeLease(written: string, { json }: JsonOption): Promise<number> {
  if (!/^\d{1,15}$/.test(written))
    throw new CommandError('a lease is named by its number; "agentguard lease list" shows them', EXIT.usage);
  const lease = await ask('revoke', { id: Number(written) });
  if (json) printJson(lease);
  else
    console.log(
      `Revoked lease ${lease.id}: neighbourhood ${lease.neighbourhood} can no longer use "${lease.secret}".`,
    );
  return EXIT.yes;
}
