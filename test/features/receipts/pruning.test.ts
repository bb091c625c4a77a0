import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { nextLink, ORIGIN, type Row } from '../../../src/features/receipts/chain/chain.js';
import { readExport } from '../../../src/features/receipts/export-file.js';
import { batch, change, exec, exit, newFolder, openLedger, runs, START, signer } from './support.js';

const ROOMY = 1 << 26;
/** Run N ends N.5 seconds after START. */
const olderThanRun = (serial: number) => ({
  maxBytes: ROOMY,
  maxAgeMs: Date.now() - (START + 1000 * serial),
});

async function storeOf(count: number) {
  const opened = openLedger();
  opened.ledger.add(batch(runs(count)));
  await opened.ledger.settle({});
  return opened;
}

test('old receipts are erased, the chain verifies, and every reader is told', async () => {
  const { ledger, query, receipts, file } = await storeOf(10);
  const [early] = ledger.store.rows(1, 2);
  await ledger.trim();
  expect(await receipts()).toHaveLength(10);
  ledger.retention = olderThanRun(7);
  await ledger.trim();

  const dropped = { entries: 6, until: new Date(START + 6500).toISOString() };
  expect((await query('check')).result).toMatchObject({ problem: null, entries: 4, dropped });
  expect((await query('check', { head: early })).result.problem).toContain('too old to compare');
  expect((await query('list')).items).toMatchObject([
    { gap: 'dropped' },
    { id: 7 },
    { id: 8 },
    { id: 9 },
    { id: 10 },
  ]);
  expect((await query('list', { since: START + 7000 })).items).toHaveLength(4);
  const exported = join(newFolder(), 'export');
  writeFileSync(exported, (await query('export')).items.map((each) => JSON.stringify(each)).join('\n'));
  expect(await readExport(exported, [signer.publicKey], () => {})).toMatchObject({ dropped });
  const stored = readFileSync(file, 'latin1') + readFileSync(`${file}-wal`, 'latin1');
  expect([6, 7].map((serial) => stored.includes(`"job","${serial}"`))).toEqual([false, true]);
});

test('a chain that has aged away whole goes on, in the next daemon too', async () => {
  const first = await storeOf(3);
  first.ledger.retention = olderThanRun(99);
  await first.ledger.trim();
  expect((await first.query('check')).result).toMatchObject({
    problem: null,
    entries: 0,
    head: { position: 3 },
  });
  first.ledger.close();
  const { ledger, query } = openLedger({ file: first.file });
  ledger.add(batch(runs(1, 4)));
  expect((await query('check')).result).toMatchObject({ problem: null, entries: 2, dropped: { entries: 3 } });
});

test('removing the oldest that are left does not pass for pruning', async () => {
  const { ledger, query, file } = await storeOf(10);
  ledger.retention = olderThanRun(5);
  await ledger.trim();
  change(file, 'DELETE FROM entries WHERE position = 5');
  expect((await query('check')).result.problem).toBe('entry 5 has been removed');
});

function backdate(last: number, { rehash }: { rehash: boolean }) {
  return (database: Database.Database): void => {
    let link = ORIGIN;
    for (const row of database.prepare('SELECT * FROM entries WHERE position <= ?').all(last) as Row[]) {
      const old = new Date(0).toISOString();
      const body = JSON.stringify({ ...JSON.parse(row.body), start: old, end: old });
      link = rehash ? nextLink(link, body) : row;
      database
        .prepare('UPDATE entries SET body = ?, hash = ?, ended_ms = 0 WHERE position = ?')
        .run(body, link.hash, row.position);
    }
  };
}

test.for<[string, Parameters<typeof change>[1]]>([
  ['their column of times', 'UPDATE entries SET ended_ms = 0'],
  ['their bodies', backdate(3, { rehash: false })],
  ['the first three, with new hashes', backdate(3, { rehash: true })],
  ['all, with new hashes', backdate(5, { rehash: true })],
])('receipts that are made to look old by %s leave a broken chain', async ([, how]) => {
  const { ledger, query, file } = await storeOf(5);
  change(file, how);
  ledger.retention = olderThanRun(0);
  await expect(ledger.trim()).rejects.toThrow('the chain is broken');
  expect((await query('check')).result.problem).not.toBeNull();
});

test('a changed receipt that has to go for room leaves a gap, and an intact one leaves none', async () => {
  for (const isChanged of [false, true]) {
    const { ledger, query, file } = await storeOf(600);
    if (isChanged) change(file, 'DELETE FROM entries WHERE position = 3');
    ledger.retention = { maxBytes: 500_000 };
    await ledger.trim();
    const { items, result } = await query('check');
    expect(result.problem).toBeNull();
    expect(items.map(({ gap }) => gap)).toEqual(isChanged ? ['dropped-broken'] : []);
  }
});

test('a lower limit gives the room back to the disk', async () => {
  const { ledger, query, file } = await storeOf(7000);
  ledger.retention = { maxBytes: 1 << 20 };
  await ledger.trim();
  expect(statSync(file).size + statSync(`${file}-wal`).size).toBeLessThan(1 << 20);
  expect((await query('check')).result).toMatchObject({ problem: null, head: { position: 7000 } });
});

test('damage that a write meets sets the file aside, and what is running carries over', async () => {
  const first = await storeOf(5);
  first.ledger.add(batch([exec(6, ['server'])]));
  first.ledger.close();
  const database = new Database(first.file);
  const page = database
    .prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'entries_by_end'")
    .pluck()
    .get();
  database.close();
  writeFileSync(
    first.file,
    readFileSync(first.file).fill(0xff, 4096 * (Number(page) - 1), 4096 * Number(page)),
  );

  const { ledger, query, failed } = openLedger({ file: first.file });
  ledger.add(batch([exit(6), ...runs(1, 7)]));
  expect((await query('list')).items.map(({ gap, id }) => gap ?? id).sort()).toEqual([
    6,
    7,
    'daemon-stopped',
    'store-replaced',
  ]);
  expect((await query('check')).result.problem).toBeNull();
  expect(failed.mock.calls).toMatchObject([[{ message: expect.stringContaining('is damaged') }, 0]]);
  expect(readdirSync(dirname(first.file)).join()).toContain('.damaged-');
});

test('a replaced store uses no id again, even after a reboot', async () => {
  const first = await storeOf(5);
  first.ledger.close();
  change(first.file, "DELETE FROM state WHERE name = 'head'");
  const { ledger, receipts } = openLedger({ file: first.file, epoch: 'second' });
  ledger.add(batch(runs(1)));
  expect(await receipts()).toMatchObject([{ id: 6 }]);
});
