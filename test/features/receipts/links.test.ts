/** Links that hold many receipts. The other tests' receipts end a second apart, and so have a link each. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pack, unpack } from '../../../src/features/receipts/chain/links.js';
import { readExport } from '../../../src/features/receipts/export-file.js';
import type { Receipt } from '../../../src/features/receipts/receipt.js';
import { batch, change, exec, exit, newFolder, openLedger, START, signer } from './support.js';

/** Run N ends N times `stepMs` after START. Every tenth is another user's. */
function burst(count: number, { first = 1, stepMs = 1 } = {}) {
  return Array.from({ length: count }, (_, index) => first + index).flatMap((serial) => {
    const time = START + serial * stepMs;
    const neighbourhood = serial % 10 === 0 ? 2 : 1;
    return [exec(serial, ['job', `n${serial}`], { time, neighbourhood }), exit(serial, serial % 3, { time })];
  });
}

async function storeOf(records: ReturnType<typeof burst>, changes = {}) {
  const opened = openLedger(changes);
  opened.ledger.add(batch(records));
  await opened.ledger.settle({});
  return opened;
}

const idsOf = (items: Receipt[]) => items.map(({ id }) => id);
const range = (first: number, last: number) =>
  Array.from({ length: last - first + 1 }, (_, at) => first + at);

test('any receipts come out of their links as they went in', async () => {
  const [sample] = await (await storeOf(burst(1))).receipts();
  const receipt = fc
    .record({
      id: fc.integer({ min: 1, max: 600 }),
      owner: fc.constantFrom(1000, 1001),
      end: fc.constantFrom(
        null,
        '2026-01-01T00:00:00.100Z',
        '2026-01-01T00:00:00.900Z',
        '2026-01-01T00:00:01.000Z',
      ),
      argv: fc.array(fc.constantFrom('a', '"', 'b'.repeat(20_000)), { maxLength: 2 }),
      exe: fc.constantFrom(null, '/a'),
      denials: fc.array(fc.record({ target: fc.constantFrom('a', 'b') }), { maxLength: 1 }),
      isOfFirstRelease: fc.boolean(),
    })
    .map(({ isOfFirstRelease, ...fields }) => {
      const { gitTree, ...older } = { ...sample, ...fields };
      return (isOfFirstRelease ? older : { ...older, gitTree }) as Receipt;
    });
  const byId = (one: Receipt, other: Receipt) => one.id - other.id;
  fc.assert(
    fc.property(fc.uniqueArray(receipt, { selector: ({ id }) => id, size: 'medium' }), (receipts) => {
      const links = pack(receipts, { lastId: 600, time: '2026-01-02T00:00:00.000Z' });
      expect((links.flatMap(({ body }) => unpack(body)) as Receipt[]).sort(byId)).toEqual(
        receipts.toSorted(byId),
      );
    }),
    { seed: 1 },
  );
});

test('a burst takes few links, and each receipt is still listed, found, counted and exported', async () => {
  const { ledger, query, receipts } = await storeOf(burst(1500));
  expect(ledger.store.rows(0, 1500).length).toBeLessThan(40);
  expect((await receipts()).map(({ id, argv, exit }) => [id, argv[1], exit])).toEqual(
    range(1, 1500).map((id) => [id, `n${id}`, id % 3]),
  );
  expect(idsOf((await query('list', { id: 777 })).items)).toEqual([777]);
  expect(idsOf((await query('list', { since: START + 1495 })).items)).toEqual(range(1495, 1500));
  expect((await query('list', { scope: { uid: 1001 } })).items).toHaveLength(150);
  expect((await query('check')).result).toMatchObject({
    problem: null,
    entries: 1500,
    head: { position: 1500 },
  });

  const file = join(newFolder(), 'export');
  const { items } = await query('export', { since: START + 1495 });
  writeFileSync(file, items.map((each) => JSON.stringify(each)).join('\n'));
  const exported: Receipt[] = [];
  await readExport(file, [signer.publicKey], (entry) => exported.push(entry as Receipt));
  expect(idsOf(exported).sort()).toEqual(range(1495, 1500));
});

test.for([
  ["UPDATE entries SET body = replace(body, 'n5', 'n0')", 'one of entries 1 to 9 has been changed'],
  ["UPDATE entries SET body = json_remove(body, '$[3]')", 'entry 1 has been removed'],
  ["UPDATE entries SET body = '[null]'", 'entry 1 has been removed'],
  ['UPDATE entries SET id = 300', 'one of entries 1 to 9 has been changed'],
  ['UPDATE entries SET owner = 0', 'one of entries 1 to 9 has been changed'],
  ['UPDATE entries SET ended_ms = ended_ms - 1', 'one of entries 1 to 9 has been changed'],
])('"%s" breaks the chain', async ([sql = '', problem]) => {
  const { file, query } = await storeOf(burst(9));
  change(file, sql);
  expect((await query('check')).result.problem).toContain(problem);
});

test('links age away whole, and the count of dropped entries is exact', async () => {
  const { ledger, query, receipts } = await storeOf(burst(300, { stepMs: 10 }));
  ledger.retention = { maxBytes: 1 << 26, maxAgeMs: Date.now() - (START + 2300) };
  await ledger.trim();
  expect(idsOf(await receipts())).toEqual(range(200, 300));
  expect((await query('check')).result).toMatchObject({
    problem: null,
    entries: 101,
    dropped: { entries: 199 },
  });
});

test("bursts of several times the store drop none of a light user's receipts", async () => {
  const { ledger, query, receipts } = openLedger({ retention: { maxBytes: 600_000 } });
  for (let first = 1; first < 9000; first += 900) {
    const records = burst(900, { first }).filter(({ serial }) => serial % 10 !== 0 || serial < 100);
    ledger.add(batch(records));
    await ledger.settle({});
  }
  const kept = await receipts();
  expect(kept.length).toBeLessThan(4000);
  expect(idsOf(kept.filter(({ owner }) => owner === 1001))).toEqual(range(1, 9).map((each) => 10 * each));
  expect((await query('check')).result).toMatchObject({ problem: null, entries: kept.length });
});
