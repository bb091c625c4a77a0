import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import type { Link } from '../../src/features/receipts/chain/chain.js';
import { Signer } from '../../src/features/receipts/chain/signing.js';
import { event } from '../core/journal/event.js';
import { compiled, openJournal } from '../core/journal/open-journal.js';
import { batch, exec, exit, MACHINE, newFolder, openLedger } from '../features/receipts/support.js';

const WRITER = fileURLToPath(new URL('writer.js', import.meta.url));
const signer = new Signer(readFileSync(new URL('fixtures/zero-1.key', import.meta.url)));
const KILLS = 50;

type Line = 'begin' | { fault?: string; lastEvent?: number; head?: Link };

function newStores(): string {
  const folder = newFolder();
  const origin = batch([]).origins.get(1);
  const samples = { event: event(), exec: exec(1, ['job']), exit: exit(1), machine: MACHINE, origin };
  const withoutBigInts = (_: string, value: unknown) => (typeof value === 'bigint' ? Number(value) : value);
  writeFileSync(join(folder, 'samples.json'), JSON.stringify(samples, withoutBigInts));
  return folder;
}

async function runWriter(folder: string, mode: 'kills' | 'full-disk') {
  const child = spawn(process.execPath, [WRITER, compiled, folder, mode], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const lines: Line[] = [];
  createInterface(child.stdout).on('line', (line) => {
    // Once it has written to both.
    if (lines.push(JSON.parse(line)) === 5 && mode === 'kills')
      setTimeout(() => child.kill('SIGKILL'), 40 * Math.random());
  });
  expect(await once(child, 'close')).toEqual(mode === 'kills' ? [null, 'SIGKILL'] : [0, null]);
  const told = lines.filter((line) => line !== 'begin');
  return {
    wasWriting: lines.at(-1) === 'begin',
    faults: told.flatMap(({ fault }) => fault ?? []),
    lastEvent: told.findLast(({ lastEvent }) => lastEvent)?.lastEvent ?? 0,
    head: told.findLast(({ head }) => head)?.head,
  };
}

/** Both open as they are, and hold all that the writer was told they held. */
async function inspect(folder: string, { lastEvent, head }: { lastEvent: number; head?: Link }) {
  const { journal, failed } = await openJournal(join(folder, 'journal.db'));
  const ids = (await journal.read({ limit: 1e6 })).map(({ id }) => id);
  expect(ids.at(-1)).toBeGreaterThanOrEqual(lastEvent);
  expect(ids.every((id, index) => id === (ids[0] ?? 0) + index)).toBe(true);
  expect((await journal.counts()).denied).toBe(ids.at(-1));
  const receipts = openLedger({ file: join(folder, 'receipts.db'), signer, epoch: 'one boot' });
  const { result, items } = await receipts.query('check', { head });
  expect(result.problem).toBeNull();
  expect([...failed.mock.calls, ...receipts.failed.mock.calls]).toEqual([]);
  expect(readdirSync(folder).join()).not.toContain('damaged');
  for (const name of ['journal.db', 'receipts.db']) {
    const database = new Database(join(folder, name), { readonly: true });
    expect(database.pragma('integrity_check', { simple: true })).toBe('ok');
    database.close();
  }
  return { ids, report: result, gaps: items, receipts: await receipts.receipts() };
}

test(`after ${KILLS} kills during writes, the journal opens and the chain verifies`, {
  timeout: 600_000,
}, async () => {
  const folder = newStores();
  let last = { lastEvent: 0, head: undefined as Link | undefined };
  for (let kills = 0; kills < KILLS; ) {
    const run = await runWriter(folder, 'kills');
    expect(run.faults).toEqual([]);
    expect(run.lastEvent).toBeGreaterThan(last.lastEvent);
    expect(run.head?.position).toBeGreaterThan(last.head?.position ?? 0);
    if (run.wasWriting) kills++;
    last = run;
  }
  const { ids, report } = await inspect(folder, last);
  // So the later kills fell on stores that were pruning.
  expect([(ids[0] ?? 0) > 1, report.dropped !== null]).toEqual([true, true]);
});

test('after a full disk both go on, and the chain says what it lacks', async () => {
  const folder = newStores();
  const run = await runWriter(folder, 'full-disk');
  expect(run.faults.filter((fault) => fault.includes('receipts.db')).length).toBeGreaterThanOrEqual(2);
  const { ids, gaps, receipts } = await inspect(folder, run);
  expect(ids).toHaveLength(1000);
  expect(gaps[0]).toMatchObject({ gap: 'not-stored', lost: 202 });
  // The one that ended meanwhile is not left running for ever.
  expect(receipts.map(({ exit }) => exit)).toEqual(Array(100).fill(0));
});
