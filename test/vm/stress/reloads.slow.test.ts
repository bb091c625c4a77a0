/** RELOAD_ROUNDS sets the number of rounds. */
import { afterAll, expect, test } from 'vitest';
import { APPLIED_POLICY } from '../../../src/sys/locations.js';
import { hosts, useGuest } from '../harness/index.js';
import { py, useGuard } from '../support/guard.js';
import { Dice } from './dice.js';

const ROUNDS = Number(process.env.RELOAD_ROUNDS ?? 2);
const BASE = '/home/dev/reloads';
const [LISTED, UNLISTED] = [hosts['allowed.example'], hosts['evil.example']];
/** Nothing listens there, so a connection that is allowed gets the mock's own refusal. */
const PORT = 7;
/** Seconds between laps, since the daemon needs the CPU too. Every tenth round reloads with no pause. */
const RELAXED_PAUSE = 0.2;
const RELOAD_PAUSE = 0.03;

const guest = await useGuest();
const guard = await useGuard(guest);
afterAll(async () => {
  await guard.start();
  await guest.must(`rm -rf ${BASE}`);
});

/** Neighbouring versions put their rules on different gates, so that a mix of two would show. */
function policyText(version: number): string {
  const rules = [
    `agents may not read or write ${BASE}/secret`,
    `browsers may not read or write ${BASE}/public`,
    'agents may not connect outside listed',
    `agents may not read ${BASE}/version-${version % 2}`,
  ];
  const shift = version % rules.length;
  return JSON.stringify({
    lists: { listed: [`${LISTED.v4}:${PORT}`, `[${LISTED.v6}]:${PORT}`] },
    rules: [...rules.slice(shift), ...rules.slice(0, shift)],
  });
}

/** Each would lift every limit if any of it took hold. The last is refused only by the compiler. */
const BAD_POLICIES: [string, string][] = [
  ['rules: [', 'line 1'],
  ['rules: [agents may not raed /srv]', 'raed'],
  [
    JSON.stringify({ rules: Array.from({ length: 62 }, (_, at) => `browsers may not run outside /${at}`) }),
    'gates',
  ],
];

const ACTS: Record<string, [act: string, outcome: string]> = {
  'denied read': [`opening("${BASE}/secret", os.O_RDONLY)`, 'EPERM'],
  'allowed read': [`opening("${BASE}/public", os.O_RDONLY)`, 'ok'],
  'denied write': [`opening("${BASE}/secret", os.O_WRONLY | os.O_TRUNC)`, 'EPERM'],
  'allowed write': [`opening("${BASE}/public", os.O_WRONLY)`, 'ok'],
  'denied IPv4': [`connecting("${UNLISTED.v4}", ${PORT})`, 'EPERM'],
  'allowed IPv4': [`connecting("${LISTED.v4}", ${PORT})`, 'ECONNREFUSED'],
  'denied IPv6': [`connecting("${UNLISTED.v6}", ${PORT})`, 'EPERM'],
  'allowed IPv6': [`connecting("${LISTED.v6}", ${PORT})`, 'ECONNREFUSED'],
};
const RIGHT_VERDICTS = Object.entries(ACTS).map(([name, [, outcome]]) => `${name}: ${outcome}`);

test(`no verdict is wrong in ${ROUNDS} rounds of reload, bad reload, kill -9 and restart`, {
  timeout: 300_000 + ROUNDS * 60_000,
}, async () => {
  await guest.must(`mkdir -p ${BASE}; cd ${BASE}; echo kept | tee secret public version-{0,1}`, {
    user: 'dev',
  });
  let version = 0;
  await guard.apply(policyText(version));
  const { root } = guard;
  const person = guard.untagged();
  const agent = await guard.agent();
  const acts = Object.entries(ACTS).map(([name, [act]]) => `"${name}": ${act}`);
  await Promise.all(
    [root, person, agent].map((actor) => actor.must(`from reloads import *; acts = {${acts}}`)),
  );
  await agent.must('watch = Watch(acts, 0)');

  const dice = new Dice(1);
  const totals = { verdicts: 0, killedMidReload: 0 };
  const spent: Record<string, number> = {};
  let mark = performance.now();
  const forbiddenVersions = (): Promise<number[]> =>
    agent.must(`[n for n in (0, 1) if outcome(opening(f"${BASE}/version-{n}", os.O_RDONLY)) != "ok"]`);
  async function check(stage: string, nextPause: number): Promise<void> {
    const seen: Record<string, number> = await agent.must(`watch.pause = ${nextPause}; watch.take()`);
    expect(Object.keys(seen).sort(), `${stage}, version ${version}`).toEqual(RIGHT_VERDICTS.toSorted());
    expect(await forbiddenVersions(), `the policy in force after ${stage}`).toEqual([version % 2]);
    for (const count of Object.values(seen)) totals.verdicts += count;
    spent[stage] = (spent[stage] ?? 0) + Math.round(performance.now() - mark);
    mark = performance.now();
  }

  for (let round = 0; round < ROUNDS; round++) {
    const { daemonPid } = (await guard.ask('status')).result;
    const started = performance.now();
    await guard.apply(policyText(++version));
    const reloadMs = performance.now() - started;
    await check('a reload', RELAXED_PAUSE);

    const [text, complaint] = BAD_POLICIES[round % BAD_POLICIES.length] as [string, string];
    await expect(guard.apply(text)).rejects.toThrow(complaint);
    await check('a bad reload', RELAXED_PAUSE);

    if (round % 2 === 0) {
      await root.must(`kill_daemon(${daemonPid})`);
    } else {
      // Either version may then be in force, but only the new one once the daemon has said so.
      const delay = dice.below(Math.ceil(reloadMs)) / 1000;
      const answered = await root.must(
        `kill_during_apply(${daemonPid}, ${py(policyText(version + 1))}, ${delay})`,
      );
      if (answered || (await forbiddenVersions())[0] !== version % 2) version++;
      if (!answered) totals.killedMidReload++;
    }
    if (round === 0) {
      // What a kill between the swap and the store leaves. A random moment seldom hits that.
      await root.must(
        `os.rename("${APPLIED_POLICY}", "${APPLIED_POLICY}.new"); write("${APPLIED_POLICY}", ${py(policyText(version - 1))})`,
      );
    }
    expect(await root.try('ask("status")')).toBe('ECONNREFUSED');
    await check('kill -9', RELAXED_PAUSE);

    expect(await root.must('start_daemon()')).toBe('ready');
    await check('a restart', round % 10 === 9 ? 0 : RELOAD_PAUSE);
    expect(await guest.readFile(APPLIED_POLICY), 'the policy for the next boot').toBe(policyText(version));
  }

  await agent.end();
  console.log(`${ROUNDS} rounds: ${JSON.stringify(totals)}\nMilliseconds: ${JSON.stringify(spent)}`);
  expect((await guard.ask('status')).result.faults).toEqual([]);
  expect(await guest.readFile(`${BASE}/secret`)).toBe('kept\n');
  const untagged: string[] = await person.must('[outcome(act) for act in acts.values()]');
  expect(untagged).toEqual([...Array(4).fill('ok'), ...Array(4).fill('ECONNREFUSED')]);
});
