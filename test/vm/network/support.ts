import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import type { Guest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import type { Guard } from '../support/guard.js';

export const OUTSIDE = 'agents may not connect outside allowlist';
export const ASKS_OUTSIDE = 'agents must ask to connect outside allowlist';

export function allowing(...allowlist: string[]) {
  return { lists: { allowlist }, rules: [OUTSIDE] };
}

/** The starter policy, with only these hosts added. */
export function starterAllowing(...hosts: string[]): string {
  const starter = readFileSync(new URL('../../../policies/starter.yaml', import.meta.url), 'utf8');
  const added = hosts.map((host) => `    - "${host}"\n`).join('');
  return starter.replace(/^ {2}allowlist:\n/m, (heading) => heading + added);
}

/** Python's socket module, and test/vm/guest/network_acts.py and dns_acts.py. */
export const IMPORT_ACTS = 'from socket import *; from network_acts import *; from dns_acts import *';

export async function equipped(starting: Actor | Promise<Actor>): Promise<Actor> {
  const actor = await starting;
  await actor.must(IMPORT_ACTS);
  return actor;
}

export function endpoint(address: string, port: number): string {
  if (port === 0) return address;
  return address.includes(':') ? `[${address}]:${port}` : `${address}:${port}`;
}

/** The events since the last call, each as "VERDICT ACTION TARGET: RULE", sorted and without repeats. */
export async function blamed(guard: Guard): Promise<string[]> {
  const events = await guard.events();
  const lines = events.map(({ verdict, action, target, rule }) => `${verdict} ${action} ${target}: ${rule}`);
  return [...new Set(lines)].sort();
}

/** The names that reached an upstream since the last call, sorted and without repeats. */
export async function askedUpstream(guest: Guest): Promise<string[]> {
  const names = (await guest.mocks.dnsQueries()).map(({ name }) => name);
  await guest.mocks.clearLogs();
  return [...new Set(names)].sort();
}

/** Each query so far as "NAME TYPE TRANSPORT SERVER", without the repeats that a slow moment causes. */
export async function upstreamQueries(guest: Guest): Promise<string[]> {
  const queries = await guest.mocks.dnsQueries();
  return [
    ...new Set(queries.map(({ name, type, transport, to }) => `${name} ${type} ${transport} ${to}`)),
  ].sort();
}

/** Until the test ends. */
export async function replaceFile(guest: Guest, path: string, text: string): Promise<void> {
  const before = await guest.readFile(path);
  onTestFinished(() => guest.writeFile(path, before));
  await guest.writeFile(path, text);
}

/** Forgets what earlier tests left in the log and at the mocks. */
export async function startAfresh(guest: Guest, guard: Guard): Promise<void> {
  await Promise.all([guest.mocks.reset(), guard.events()]);
}

/** Runs a script as root until the test ends, and waits until it serves. */
export async function runServer(guest: Guest, script: string, serves: () => Promise<unknown>): Promise<void> {
  const server = guest.spawn(script);
  onTestFinished(async () => {
    await server.kill('SIGKILL', { group: true });
    await server.wait();
  });
  await guest.waitFor(serves, { timeoutMs: 30_000 }).catch(() => {
    throw new Error(`${script} does not serve:\n${server.stderr}`);
  });
}
