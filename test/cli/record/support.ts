/** Machines whose record lies in a folder, with no daemon. Import it before anything of src/. */
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { onTestFinished, vi } from 'vitest';
import { failureOf } from '../../../src/cli/exit.js';
import { exportRecord } from '../../../src/cli/journal/export.js';
import type { Act, Profile } from '../../../src/core/journal/act.js';
import type { JournalEvent } from '../../../src/core/journal/event.js';
import { JOURNAL_FORMAT } from '../../../src/core/journal/format.js';
import { EventQueue } from '../../../src/core/journal/queue.js';
import { Store } from '../../../src/core/journal/store.js';
import { ensureKey, Signer } from '../../../src/features/receipts/chain/signing.js';
import type { ProgramRecord } from '../../../src/features/receipts/ring.js';
import { JOURNAL, RECEIPTS, RECEIPTS_KEY } from '../../../src/sys/locations.js';
import { openStore } from '../../../src/sys/sqlite/open.js';
// It must be loaded before any database is opened.
import '../../../src/sys/sqlite/read-only.js';
import { neighbourhood, START } from '../../analysis/replay/recorded.js';
import { event } from '../../core/journal/event.js';
import { batch, openLedger, START as RECEIPTS_START } from '../../features/receipts/support.js';
import { enterScratch } from '../policy-commands.js';

vi.mock('../../../src/sys/locations.js', async (original) => ({
  ...(await original<object>()),
  CONTROL_SOCKET: 'state/control.sock',
  JOURNAL: 'state/journal.db',
  RECEIPTS: 'state/receipts.db',
  RECEIPTS_KEY: 'state/receipts.key',
  RECEIPTS_PUBLIC_KEY: 'this-host.pub',
}));
vi.mock('node:os', async (original) => ({ ...(await original<object>()), hostname: vi.fn() }));

export type Happening = Partial<JournalEvent> & { act?: Act; by?: Profile[] };

export const profile = (id = 1, changes: Partial<Profile> = {}) =>
  neighbourhood(id, changes).profile as Profile;

export function used(verb: 'read' | 'write' | 'run', target: string, changes: Happening = {}): Happening {
  return {
    verdict: 'allowed',
    rule: '',
    action: verb,
    target,
    act: { kind: 'path', verbs: [verb] },
    ...changes,
  };
}

export function reached(name: string, changes: Happening = {}): Happening {
  const act: Act = { kind: 'connect', address: '198.51.100.1', port: 443, names: [name], hostNames: [] };
  return { verdict: 'allowed', rule: '', action: 'connect', target: `${name}:443`, act, ...changes };
}

/** Enters a scratch folder as root, until the test ends. */
export function enterFleet(files: Record<string, string> = {}): void {
  enterScratch(files);
  mkdirSync('keys');
  vi.spyOn(process, 'geteuid').mockReturnValue(0);
  onTestFinished(() => void vi.restoreAllMocks());
}

export function rename(name: string): void {
  vi.mocked(hostname).mockReturnValue(name);
  ensureKey(RECEIPTS_KEY, `keys/${name}.pub`);
}

/** Replaces this machine by a new one, with an empty journal and a key of its own in `keys`. */
export function become(name: string): void {
  rmSync('state', { recursive: true, force: true });
  mkdirSync('state');
  rename(name);
}

/** Stores the events a second apart, and returns the journal, still open. */
export function appendTo(happenings: Happening[]): Store {
  const store = openStore(JOURNAL, JOURNAL_FORMAT, (database) => new Store(database));
  const queue = new EventQueue();
  const first = store.totals().lastEvent;
  for (const [index, { act, by = [profile()], ...changes }] of happenings.entries()) {
    const { id, uid, tags, lineage } = by.at(-1) as Profile;
    const time = new Date(START + 1000 * (first + index)).toISOString();
    queue.add(event({ time, neighbourhood: id, uid, tags, lineage, dryRun: true, ...changes }), {
      act,
      lineage: by,
    });
  }
  store.append(queue.takeAll(), 1 << 28);
  return store;
}

export const happen = (happenings: Happening[]): void => appendTo(happenings).close();

export async function ran(records: ProgramRecord[]): Promise<void> {
  const { ledger } = openLedger({
    file: RECEIPTS,
    signer: new Signer(readFileSync(RECEIPTS_KEY)),
  });
  ledger.add(
    batch(
      records.map((each) => ({
        ...each,
        ...(each.kind === 'exec' && { context: { ...each.context, hostname: hostname() } }),
        time: each.time - RECEIPTS_START + START,
      })),
    ),
  );
  await ledger.settle({}, { patienceMs: 1000 });
  ledger.close();
}

/** Returns the file that a new machine exports these events to. */
export async function exportOf(name: string, happenings: Happening[]): Promise<string> {
  become(name);
  happen(happenings);
  await exportRecord(`${name}.jsonl`, {});
  return `${name}.jsonl`;
}

export const from = (...files: string[]) => ({ from: files, key: ['keys'] });

/** Runs a command's action as the parser would, and collects what it prints. */
export async function printed(action: () => Promise<number>) {
  const parts: string[] = [];
  const spies = [
    vi.spyOn(console, 'log').mockImplementation((line) => void parts.push(`${line}\n`)),
    vi.spyOn(console, 'error').mockImplementation(() => {}),
    vi.spyOn(process.stdout, 'write').mockImplementation((text) => parts.push(String(text)) > 0),
  ];
  const { exitCode: code, message } = await action().then(
    (exitCode) => ({ exitCode, message: '' }),
    failureOf,
  );
  for (const spy of spies) spy.mockRestore();
  const stdout = parts.join('');
  const json = () =>
    stdout
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  return { code, stdout, message, json };
}

export function editLines(file: string, edit: (lines: string[]) => string[]): void {
  writeFileSync(file, `${edit(readFileSync(file, 'utf8').trimEnd().split('\n')).join('\n')}\n`);
}
