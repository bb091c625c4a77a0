import { expect, test } from 'vitest';
import { HELD_QUOTA_BYTES, HeldRecords } from '../../../src/features/receipts/held-records.js';
import { batch, change, exec, exit, openLedger, runs, START } from './support.js';

const flood = (first: number, count: number) =>
  runs(count, first).map((record) =>
    record.kind === 'exec' ? { ...record, context: { ...record.context, neighbourhood: 2 } } : record,
  );

test("a flood fills its neighbourhood's quota, then its user's, and leaves room for others", () => {
  const held = new HeldRecords();
  const environment = 'x'.repeat((1 << 20) - 1024);
  const admitted = (neighbourhood: number, owner: number) =>
    Array.from({ length: 100 }, () => exec(1, ['x'], { neighbourhood, environment })).filter((record) =>
      held.admitExec(record, owner),
    ).length;
  const total = [admitted(1, 1000), admitted(2, 1000), admitted(3, 1000), admitted(4, 1001)];
  expect(total).toEqual([16, 8, 0, 16]);
  expect(admitted(5, 1002) + admitted(6, 1003) + 40).toBe(HELD_QUOTA_BYTES.all >> 20);
  expect(held.admitExit(exit(1))).toBe(true);
});

test('forks that run no program cannot fill the batch', () => {
  const held = new HeldRecords();
  while (held.admitExit(exit(1, 0, { forked: START })));
  expect([held.admitExec(exec(1, ['x']), 1000), held.admitExit(exit(1))]).toEqual([true, true]);
});

test("what a flood loses is a gap in the flooder's record alone", async () => {
  const { ledger, query } = openLedger();
  ledger.add(
    batch([], { lostRecords: 5, quotaLosses: [{ neighbourhood: 2, owner: 1001, inKernel: 5, inDaemon: 2 }] }),
  );
  for (const name of ['list', 'check'] as const) {
    expect((await query(name, { scope: { uid: 1001 } })).items).toMatchObject([
      { gap: 'overflow', neighbourhood: 2, lost: 7 },
    ]);
    expect((await query(name, { scope: { uid: 1000 } })).items).toEqual([]);
  }
});

async function flooded(tamper?: string) {
  const opened = openLedger({ retention: { maxBytes: 1_000_000 } });
  opened.ledger.add(batch([exec(1, ['quiet']), exit(1, 1), ...flood(2, 300)]));
  await opened.ledger.settle({});
  if (tamper) change(opened.file, tamper);
  for (let first = 302; first < 3000; first += 300) {
    opened.ledger.add(batch(flood(first, 300)));
    await opened.ledger.settle({});
  }
  return opened;
}

test("a flood of several times the store prunes none of another user's receipts", async () => {
  const { query, receipts } = await flooded();
  const kept = await receipts();
  expect(kept.length).toBeLessThan(1000);
  expect(kept[0]).toMatchObject({ id: 1, argv: ['quiet'] });
  expect((await query('check')).result.problem).toBeNull();
  expect((await query('export', { scope: { uid: 1000 } })).items).toHaveLength(2);
});

test('no receipt is linked anew from a chain that does not lead to the signed head', async () => {
  const { receipts } = await flooded("UPDATE entries SET body = body || ' ' WHERE position = 290");
  expect((await receipts()).filter(({ owner }) => owner === 1000)).toEqual([]);
});
