import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Helper } from '../../src/sys/helper/helper.js';
import { Pool } from '../../src/sys/helper/pool.js';

/** A pool of helpers that echo every call but `hang`, and that exit only when `exits` lets them. */
function poolOf(options = {}) {
  const [stalls, exits] = [[], []];
  let started = 0;
  const start = () =>
    new Helper({ name: `helper ${++started}`, entry: '' }, (helper) => ({
      exited: new Promise((resolve) => exits.push(resolve)),
      kill() {},
      send: ({ id, name, body }) => name === 'hang' || setImmediate(() => helper.receive({ id, body })),
    }));
  const stalled = (owner, error) => stalls.push(`${owner}: ${error?.message}`);
  const pool = new Pool(start, {
    patienceMs: { blocked: 200, running: 60_000 },
    pauseMs: 0,
    stalled,
    ...options,
  });
  onTestFinished(() => pool.stop());
  const echo = (owner, value, options = {}) =>
    pool.run(owner, (helper) => helper.call('echo', value), options);
  return { pool, echo, stalls, exits, started: () => started };
}

test("one owner's hung job holds up that owner alone", async () => {
  const { pool, echo, started } = poolOf();
  const seen = [];
  pool.run('ann', (helper) => helper.call('hang', null)).catch(() => {});
  echo('ann', 'second').then(
    (value) => seen.push(value),
    () => {},
  );
  expect(await echo('bob', 'first', { urgent: true })).toBe('first');
  expect(await echo('bob', 'again')).toBe('again');
  expect([seen, started()]).toEqual([[], 2]);
});

test('an owner who missed a deadline is refused until that helper has exited, and then recovers', async () => {
  const { pool, echo, stalls, exits, started } = poolOf();
  const [hung, queued] = [pool.run('ann', (helper) => helper.call('hang', null, 10)), echo('ann', 1)];
  await Promise.all([hung, queued].map((job) => expect(job).rejects.toThrow('helper 1 stopped answering')));
  await setTimeout(20);
  await expect(echo('ann', 1)).rejects.toThrow('stopped answering');
  expect([pool.stalledOwners(), started()]).toEqual([['ann'], 1]);
  exits[0]('ended');
  await vi.waitFor(async () => expect(await echo('ann', 2)).toBe(2));
  expect(stalls).toEqual(['ann: helper 1 stopped answering', 'ann: undefined']);
});

test('owners take turns, and waiting jobs with one key are one job', async () => {
  const { echo } = poolOf();
  const order = [];
  const jobs = [
    ['ann', 'a1'],
    ['ann', 'a2'],
    ['ann', 'a3', 'same'],
    ['ann', 'a4', 'same'],
    ['bob', 'b1'],
    ['bob', 'b2'],
  ];
  await Promise.all(jobs.map(async ([owner, value, key]) => order.push(await echo(owner, value, { key }))));
  expect(order).toEqual(['a1', 'a2', 'b1', 'a3', 'a3', 'b2']);
});

test('a job does not wait for the helper that was started for it, if another is free first', async () => {
  const warmUp = vi.fn(() => new Promise(() => {}));
  const { pool, echo, started } = poolOf({ warmUp });
  const finishers = [];
  void pool.run('ann', () => new Promise((resolve) => finishers.push(resolve)));
  const waiting = echo('bob', 'answered');
  await vi.waitFor(() => expect(warmUp).toHaveBeenCalled(), 10_000);
  finishers[0]();
  expect([await waiting, started()]).toEqual(['answered', 2]);
});
