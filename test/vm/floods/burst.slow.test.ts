import { expect, test } from 'vitest';
import { resolvers, useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { CLOSED, denialsLogged, during, flooder, lostEvents, POLICY, prepareFloods } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
await prepareFloods(guest, guard);
const [noisy, quiet] = await Promise.all([flooder(guard.agent()), flooder(guard.agent())]);

const BURST = 100_000;
const MOST_GROWTH_MB = 100;

async function daemonMegabytes(field: 'VmRSS' | 'VmHWM'): Promise<number> {
  const { daemonPid } = (await guard.ask('status')).result;
  const status = await guest.readFile(`/proc/${daemonPid}/status`);
  return Math.round(Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) / 1024);
}

test("each of 100,000 denials is logged or counted as lost, and another's single denial is logged", async () => {
  const { daemonPid } = (await guard.ask('status')).result;
  // Starts the peak afresh.
  await guest.must(`echo 5 >/proc/${daemonPid}/clear_refs`);
  const [lostBefore, before] = [await lostEvents(guard), await daemonMegabytes('VmRSS')];

  const began = performance.now();
  const burst = noisy.must(`be_denied("${CLOSED}", ${BURST})`);
  await guest.waitFor(async () => (await lostEvents(guard)) > lostBefore);
  expect(await quiet.try(`write("${CLOSED}/single")`)).toBe('EPERM');
  expect(await burst).toBe(BURST);
  const seconds = Math.round((performance.now() - began) / 1000);

  expect(await denialsLogged(guard, quiet)).toBe(1);
  const peak = await daemonMegabytes('VmHWM');
  const [logged, lost] = [await denialsLogged(guard, noisy), (await lostEvents(guard)) - lostBefore];
  console.log(
    `${logged} logged and ${lost} lost in ${seconds} s; the daemon went from ${before} MB to ${peak} MB`,
  );
  expect(logged + lost).toBe(BURST);
  expect(peak - before).toBeLessThan(MOST_GROWTH_MB);
}, 600_000);

test('`apply` gets through a sustained flood, which keeps its rule through the swaps', async () => {
  const timeApply = async () => {
    await quiet.must('time.sleep(5)');
    const began = performance.now();
    for (let round = 0; round < 3; round++) await guard.apply(POLICY);
    return Math.round((performance.now() - began) / 3);
  };
  const busy = await during(noisy, 'sum(range(10**15))', timeApply);
  // A new one, whose whole share is in the ring.
  const fresh = await flooder(guard.agent());
  const flooded = await during(fresh, `be_denied("${CLOSED}", 10**9)`, timeApply);
  console.log(`apply takes ${busy} ms beside a busy process, and ${flooded} ms beside a flood`);
  const { items } = await guard.ask('log', { neighbourhood: fresh.neighbourhood, verdict: 'denied' });
  expect(new Set(items.map(({ rule }: { rule: string }) => rule))).toEqual(new Set([POLICY.rules[1]]));
  expect(items.length).toBeGreaterThan(5000);
}, 600_000);

test("a flood of queries fails none of another's look-ups", async () => {
  const server = resolvers.first.v4;
  const before = await denialsLogged(guard, noisy);
  const seconds: number[] = await during(noisy, `ask_without_pause("${server}", "evil.example")`, () =>
    quiet.must(`time.sleep(3)
[seconds_for(lambda: must_resolve("allowed.example", "${server}", "connected")) for _ in range(10)]`),
  );
  console.log(`look-ups beside a flood of queries took up to ${Math.max(...seconds).toFixed(1)} s`);
  expect((await denialsLogged(guard, noisy)) - before).toBeGreaterThan(200);
  await guest.waitFor(async () => (await noisy.try('addresses("allowed.example")')) === 'ok');
}, 600_000);
