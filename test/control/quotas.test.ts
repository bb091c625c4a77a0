import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CONNECTIONS, Quotas, UNREAD_BYTES } from '../../src/control/quotas.js';

/** Claims connections until one is refused. */
function fill(quotas: Quotas, caller: object) {
  const claims = [];
  try {
    for (;;) claims.push(quotas.claim({ pid: 1, ...caller }));
  } catch {
    return claims;
  }
}

test("an agent cannot use up its user's connections, and a closed one makes room", () => {
  const quotas = new Quotas();
  const agents = fill(quotas, { uid: 1, neighbourhood: 2 });
  expect([agents.length, fill(quotas, { uid: 1 }).length]).toEqual([CONNECTIONS.user, CONNECTIONS.user]);
  agents[0].release();
  expect(fill(quotas, { uid: 1, neighbourhood: 4 })).toHaveLength(1);
});

test('when many users each fill the socket, the next still gets a share, up to the overall limit', () => {
  const quotas = new Quotas();
  const counts = Array.from({ length: 2000 }, (_, uid) => fill(quotas, { uid }).length);
  expect(counts[500]).toBe(CONNECTIONS.fairShare);
  expect(counts.reduce((sum, count) => sum + count)).toBe(CONNECTIONS.all);
});

test('large unfinished requests are bounded for each user and overall, and a small one always fits', () => {
  const quotas = new Quotas();
  const receive = (uid: number, bytes: number) => () => quotas.claim({ pid: 1, uid }).receive(bytes);
  for (let uid = 0; uid < UNREAD_BYTES.all / UNREAD_BYTES.user; uid++) receive(uid, UNREAD_BYTES.user)();
  expect(receive(99, 1 << 20)).toThrow('too many large requests');
  expect(receive(99, 1000)).not.toThrow();
  const alone = new Quotas().claim({ pid: 1, uid: 1 });
  expect(() => alone.receive(UNREAD_BYTES.user + 1)).toThrow('too many large requests');
});

test("a user's requests start one at a time, and another user's do not wait for them", async () => {
  const quotas = new Quotas();
  const started = [];
  const finishers = [];
  const ask = (uid: number, name: string) =>
    quotas
      .claim({ pid: 1, uid })
      .inTurn(() => new Promise((resolve) => started.push(name) && finishers.push(resolve)));
  const first = ask(1, 'a1');
  for (const [uid, name] of [
    [1, 'a2'],
    [1, 'a3'],
    [2, 'b1'],
  ])
    void ask(uid, name);
  await setImmediate();
  expect(started).toEqual(['a1', 'b1']);
  finishers[0]('done');
  expect(await first).toBe('done');
  await setImmediate();
  expect(started).toEqual(['a1', 'b1', 'a2']);
});

test('a flood gets a tenth of the time once another user asks, and one whom it has slowed never pauses', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const quotas = new Quotas();
  const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
  const ask = (uid: number, ms: number) => quotas.claim({ pid: 1, uid }).inTurn(() => sleep(ms));
  let answered = 0;
  void (async () => {
    const claim = quotas.claim({ pid: 1, uid: 1 });
    for (; ; answered++) await claim.inTurn(() => sleep(100));
  })();
  const answeredInAMinute = async () => {
    answered = 0;
    await vi.advanceTimersByTimeAsync(60_000);
    return answered;
  };
  expect(await answeredInAMinute()).toBeGreaterThan(590);

  const times = [];
  void (async () => {
    for (let round = 0; round < 10; round++) {
      const began = performance.now();
      for (const _ of [1, 2, 3]) await ask(2, 1000);
      times.push(performance.now() - began);
      await sleep(3000);
    }
  })();
  expect(await answeredInAMinute()).toBeLessThan(65);
  expect(times).toEqual(Array(10).fill(3000));
});
