/** What one user's files and requests can do to another user. bench/neighbours.ts measures the delays. */
import { afterAll, expect, test } from 'vitest';
import { CHANGES_PER_USER } from '../../../src/core/survey/surveyor.js';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { flooder } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const [HOME, SHARED] = ['/home/other', '/srv/others'];
const emptyHome = () => guest.must(`find ${HOME} -mindepth 1 -delete; rm -rf ${SHARED}`);
await emptyHome();
afterAll(emptyHome);
await guest.must(`install -d -o other ${SHARED} ${HOME}/.ssh; echo notes >${SHARED}/notes`);
await guard.apply({ rules: ['agents may not read ~/.ssh'] });
const hostile = await flooder(guard.untagged({ user: 'other', cwd: HOME }));
await guard.root.must('from bpf_acts import *');

const faults = async (): Promise<string[]> => (await guard.ask('status')).result.faults;
const generation = (): Promise<number> =>
  guard.root.must('max(map(int, os.listdir("/run/agentguard/handover/generations")))');
const cacheKey = (): Promise<string> => guard.root.must('Map("cache_stamp").get(bytes(4)).hex()');

test("a start that changes nothing compiles nothing, and empties nobody's cache", async () => {
  await guard.agent({ user: 'other' });
  const before = [await generation(), await cacheKey()];
  const agent = await guard.agent({ user: 'other' });
  await agent.end();
  await guard.ask('status');
  expect([await generation(), await cacheKey()]).toEqual(before);
});

test('a user who changes a link before each start gets only so many compiles, and each link is covered', async () => {
  const [before, rounds] = [await generation(), CHANGES_PER_USER.burst + 2];
  const seconds = await hostile.must(
    `seconds_for(lambda: [relink_and_run(".ssh/moving", number)["result"] for number in range(${rounds})])`,
  );
  const compiles = (await generation()) - before;
  expect(compiles).toBe(rounds);
  expect(compiles).toBeLessThanOrEqual(CHANGES_PER_USER.burst + 1 + seconds * CHANGES_PER_USER.perSecond);
  await hostile.must(`write("target-${rounds - 1}"); write("target-0")`);
  const agent = await guard.agent({ user: 'other' });
  expect(await agent.try(`read("${HOME}/target-${rounds - 1}")`)).toBe('EPERM');
  expect(await agent.try(`read("${HOME}/target-0")`)).toBe('ok');
});

test('links that do not fit close more to their user alone, and `status` names that user', async () => {
  const target = await hostile.must(`plant_long_links(".ssh", "${SHARED}")`);
  const [own, another] = [await guard.agent({ user: 'other' }), await guard.agent()];
  expect(await own.try(`read("${target}")`)).toBe('EPERM');
  expect(await hostile.try(`read("${target}")`)).toBe('ok');
  expect(await own.try(`read("${SHARED}/notes")`)).toBe('EPERM');
  expect(await another.try(`read("${SHARED}/notes")`)).toBe('ok');
  expect(await faults()).toContainEqual(expect.stringMatching(/too many links .* of other/));

  await hostile.sh('rm .ssh/*');
  await guard.agent({ user: 'other' });
  expect(await own.try(`read("${SHARED}/notes")`)).toBe('ok');
  expect((await faults()).join()).not.toContain('too many links');
});

test('a path under more wildcards than the kernel follows at once is refused, and counted', async () => {
  const names = Array.from({ length: 70 }, (_, index) => `d${index}`);
  await guard.apply({
    lists: { deep: names.map((name) => `**/${name}/**/*.key`) },
    rules: ['agents may not read deep'],
  });
  const [shallow, deep] = [10, 70].map((depth) => `${SHARED}/${names.slice(0, depth).join('/')}`);
  await hostile.must(`os.makedirs("${deep}")
for each in ("${shallow}/a.txt", "${shallow}/a.key", "${deep}/a.txt"): write(each)`);
  const agent = await guard.agent({ user: 'other' });
  const counted = async () => (await guard.ask('status')).result.shortages.states;
  const before = await counted();
  expect(await agent.try(`read("${shallow}/a.txt")`)).toBe('ok');
  expect(await agent.try(`read("${shallow}/a.key")`)).toBe('EPERM');
  expect(await counted()).toBe(before);
  expect(await agent.try(`read("${deep}/a.txt")`)).toBe('EPERM');
  expect(await counted()).toBeGreaterThan(before);
});
