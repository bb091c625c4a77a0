import { expect, test } from 'vitest';
import type { Act } from '../../../src/features/receipts/acts.js';
import { MAX_ACTS, MAX_REPLACED } from '../../../src/features/receipts/limits.js';
import { isGap } from '../../../src/features/receipts/receipt.js';
import { batch, exec, exit, openLedger, runs, START } from './support.js';

function denial(pid: number, afterMs: number, target: string, exe = ''): Act {
  return { verdict: 'denied', action: 'read', target, rule: 'r', count: 1, pid, exe, time: START + afterMs };
}

test('an act goes to the program that its process ran at the time', async () => {
  const { ledger, receipts } = openLedger();
  ledger.add(
    batch([exec(1, ['sh'])], { acts: [denial(101, 1100, 'own'), denial(102, 1900, 'before its exec')] }),
  );
  ledger.add(
    batch(
      [
        exec(2, ['cat'], { previous: 1, forked: START + 1800 }),
        exit(2),
        exit(1, 0, { pid: 555, forked: START + 1200 }),
      ],
      {
        acts: [
          denial(555, 1300, 'in a subshell'),
          denial(102, 1999, 'rounded down', '/usr/bin/cat'),
          denial(999, 1300, 'by another'),
        ],
      },
    ),
  );
  ledger.add(
    batch([], {
      acts: [denial(102, 2400, 'reported late'), denial(102, 9000, 'by a later owner of the pid')],
    }),
  );
  expect((await receipts()).map(({ denials }) => denials.map(({ target }) => target).sort())).toEqual([
    ['before its exec', 'in a subshell', 'own'],
    ['reported late', 'rounded down'],
  ]);
});

test('lists that may lack an item say so', async () => {
  const { ledger, receipts } = openLedger();
  const many = Array.from({ length: MAX_ACTS + 1 }, (_, index) => denial(101, 1100, String(index)));
  ledger.add(
    batch([exec(1, ['sh']), exec(2, ['sh'], { arguments: undefined, environment: undefined })], {
      acts: many,
    }),
  );
  const [full, unread] = await receipts();
  expect(full?.unknown.filter((field) => /denials|connections/.test(field))).toEqual(['denials']);
  expect(unread).toMatchObject({ argv: [], argvSha256: null });
  expect(unread?.unknown).toEqual(expect.arrayContaining(['argv', 'envNames', 'path', 'logicalCwd']));
  ledger.add(batch([], { actsAreMissing: true }));
  expect((await receipts())[0]?.unknown).toContain('connections');
});

test('a process that execs for ever holds back only so many receipts', async () => {
  const { ledger, receipts } = openLedger();
  const count = MAX_REPLACED + 3;
  const chain = Array.from({ length: count }, (_, at) =>
    exec(at + 1, ['loop'], { pid: 7, previous: at || undefined }),
  );
  ledger.add(batch([...chain, exit(count, 5)]));
  const all = await receipts();
  expect(all.map(({ exit }) => exit)).toEqual([null, null, ...Array(MAX_REPLACED + 1).fill(5)]);
  expect(all[0]?.unknown).toContain('exit');
});

test('the next daemon finishes what was running, and marks the time between', async () => {
  const first = openLedger();
  first.ledger.add(
    batch([exec(1, ['env']), exec(2, ['server'], { pid: 101, previous: 1 }), exec(3, ['unseen'])]),
  );
  first.ledger.close();

  const { ledger, query, receipts } = openLedger({ file: first.file });
  ledger.add(batch([exit(2, 4)], { lostRecords: 1, running: [] }));
  expect((await receipts()).map(({ exit, unknown }) => [exit, unknown.includes('exit')])).toEqual([
    [4, false],
    [4, false],
    [null, true],
  ]);
  expect((await query('check')).items).toMatchObject([
    { gap: 'daemon-stopped', lost: 0 },
    { gap: 'overflow', lost: 1 },
  ]);
});

test('after a reboot serials start again and ids do not', async () => {
  const first = openLedger();
  first.ledger.add(batch([...runs(2), exec(3, ['cut short'])]));
  await first.receipts();

  const { ledger, query } = openLedger({ file: first.file, epoch: 'second' });
  ledger.add(batch([exec(1, ['new']), exec(2, ['child'], { previous: 1, forked: START })]));
  const { items } = await query('list');
  expect(items.map((entry) => (isGap(entry) ? entry.gap : entry.id))).toEqual([1, 2, 3, 'not-loaded', 4, 5]);
  expect(items[2].unknown).toContain('end');
  expect(items[5].parent).toBe(4);
});

test('receipts that cannot be stored are counted, and leave a gap', async () => {
  const { ledger, failed, query } = openLedger();
  const { commit } = ledger.store;
  ledger.store.commit = () => {
    throw new Error('disk full');
  };
  ledger.add(batch(runs(3)));
  await ledger.settle({});
  expect(failed).toHaveBeenCalledWith(
    expect.objectContaining({ message: expect.stringContaining('disk full') }),
    3,
  );
  ledger.store.commit = commit;
  expect(await query('check')).toMatchObject({
    items: [{ gap: 'not-stored', lost: 6 }],
    result: { problem: null },
  });
});

test('a limited caller does not see an earlier neighbourhood that had its id', async () => {
  const { ledger, query } = openLedger();
  ledger.add(batch(runs(6)));
  const ids = async (asked: object) => (await query('list', asked)).items.map(({ id }) => id);
  expect(await ids({ scope: { within: 1, notBefore: START + 2000 } })).toEqual([3, 5]);
  expect(await ids({ scope: { uid: 1001 }, since: START + 4200 })).toEqual([4, 6]);
  expect(await ids({ scope: { uid: 1001 }, id: 1 })).toEqual([]);
});

test('a receipt names the steering variables that were set or changed after the first program', async () => {
  const { ledger, receipts } = openLedger();
  const origins = new Map(
    [1, 2].map((id) => [id, { pid: 101, lineage: [id], tags: [], owner: 1000, groups: [] }]),
  );
  const later = (serial: number, environment: string, neighbourhood = 1) =>
    exec(serial, ['npm'], { previous: 1, forked: START, environment, neighbourhood });
  const first = exec(1, ['agent'], { environment: 'NODE_OPTIONS=a\0' });
  const records = [
    first,
    later(2, 'NODE_OPTIONS=a\0CI=1\0'),
    later(3, 'NODE_OPTIONS=b\0npm_config_x=c\0'),
    later(4, 'MAKEFLAGS=n\0', 2),
  ];
  ledger.add(batch(records, { origins }));
  expect(
    (await receipts()).map(({ steeringNames, unknown }) => [
      steeringNames,
      unknown.includes('steeringNames'),
    ]),
  ).toEqual([
    [[], false],
    [[], false],
    [['NODE_OPTIONS', 'npm_config_x'], false],
    [['MAKEFLAGS'], true],
  ]);
});

test('arguments are not stored if the variables that would redact them were lost', async () => {
  const { ledger, receipts } = openLedger();
  ledger.add(batch([exec(1, ['tool', 'dummy-secret'], { environment: undefined })]));
  expect(await receipts()).toMatchObject([{ argv: [], unknown: expect.arrayContaining(['argv']) }]);
});

test('a loss that one daemon could not record gets its gap from the next, once', async () => {
  const { ledger, file } = openLedger();
  ledger.add(batch([]));
  ledger.close();
  for (const _ of ['second daemon', 'third daemon']) {
    const next = openLedger({ file });
    next.ledger.add(batch([], { storageLosses: 300 }));
    expect((await next.query('check')).items.filter(({ gap }) => gap === 'not-stored')).toHaveLength(1);
    next.ledger.close();
  }
});
