import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { py, useGuard } from '../support/guard.js';
import { buildProgram, buildSmallestProgram } from './programs.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/races';
const SECOND_CPU = '/sys/devices/system/cpu/cpu1/online';
const RULE = `agents may not read, write or run ${BASE}/vault`;

await guest.writeFile(`${BASE}/storm`, await buildProgram('storm', '-pthread'), { user: 'dev', mode: 0o755 });
await guest.must(`echo 1 >${SECOND_CPU}`);
afterAll(async () => void (await guest.must(`rm -rf ${BASE}; echo 0 >${SECOND_CPU}`)));
await guard.apply({ rules: [RULE] });
const [person, racer] = [guard.untagged({ cwd: BASE }), guard.untagged({ cwd: BASE })];
const agent = await guard.agent({ workspace: BASE });
await Promise.all([person, racer, agent].map((actor) => actor.must('from races import *')));
await racer.must(`program = "${(await buildSmallestProgram()).toString('hex')}"`);

test('the kernel is fully preemptible, on two CPUs', async () => {
  const models = await guest.must(
    `unshare -m sh -c 'mount -t debugfs none /mnt && cat /mnt/sched/preempt' 2>/dev/null ||
       cat /sys/kernel/debug/sched/preempt`,
  );
  expect(models).toContain('(full)');
  expect(await guest.must('nproc')).toBe('2\n');
});

test('in a fork storm, through policy swaps, no task loses its tag and none gains one', async () => {
  const [ways, tasks] = [5, 100];
  await racer.must('build(program)');
  const storm = async (actor: Actor) =>
    JSON.parse((await actor.sh(`./storm vault/file open/file ${tasks}`)).output);
  let swapping = true;
  async function swap() {
    try {
      for (const rules of [['agents may not run /srv', RULE], [RULE]]) await guard.apply({ rules });
    } finally {
      swapping = false;
    }
  }
  async function rage() {
    while (swapping) {
      // Side by side, so that tagged and untagged tasks reuse each other's memory.
      const [tagged, untagged] = await Promise.all([storm(agent), storm(person)]);
      console.log(JSON.stringify({ tagged, untagged }));
      expect(tagged).toMatchObject({ denied: ways * tasks, opened: 0, wrong: 0, cpus: 2 });
      expect(untagged).toMatchObject({ denied: 0, opened: ways * tasks, wrong: 0, cpus: 2 });
      expect(tagged.preemptions).toBeGreaterThan(tasks);
    }
  }
  await Promise.all([swap(), rage()]);

  await guest.waitFor(async () => {
    const { result } = await guard.ask('ps');
    return result.find(({ id }: { id: number }) => id === agent.neighbourhood).tasks === 1;
  });
});

/** Runs the races while an untagged process keeps making the change. */
async function during(change: string, races: () => Promise<void>) {
  await racer.must(`stop = keep_doing(${change})`);
  try {
    await races();
  } finally {
    await racer.must('stop()');
  }
}

describe('while a symlink flips between an open directory and a forbidden one', () => {
  beforeEach(async () => void (await racer.must('build(program)')));

  test.each(['read', 'write', 'truncate', 'chmod', 'create', 'unlink', 'link', 'rename', 'run'])(
    '%s reaches only the open one',
    (act) =>
      during('swap_symlinks', async () => {
        const race = (enough: object) => `race(THROUGH_THE_DOOR["${act}"], ${py(enough)})`;
        const least = act === 'run' ? 30 : 100;
        const outcomes = await agent.must(race({ ok: least, EPERM: least }));
        expect(Object.keys(outcomes).sort()).toEqual(['EPERM', 'ok']);
        expect(Math.min(outcomes.ok, outcomes.EPERM)).toBeGreaterThanOrEqual(least);
        expect(await person.must(race({ breach: 1 }))).toMatchObject({ breach: 1 });
      }),
  );
});

// Several renames fit into one walk of 150 names. Only the shorter path is cached.
describe.each([150, 30])('a file %i names down keeps its verdict', (depth) => {
  const deep = Array(depth).fill('d').join('/');
  const ATTEMPTS = 500;
  beforeEach(async () => {
    await racer.must(`build(program); build_boxes("${deep}")`);
    for (const actor of [agent, person])
      await actor.must(`secret, public = reading_in("vault", "${deep}"), reading_in("open", "${deep}")`);
  });

  test.each([
    ['while the directories above it are renamed', 'rename_boxes'],
    ['while a directory that was just above it moves to an open place', `carrying_box_out("${deep}")`],
  ])('%s', (_, change) =>
    during(change, async () => {
      expect(await agent.must(`race(secret, {"EPERM": ${ATTEMPTS}})`)).toEqual({ EPERM: ATTEMPTS });
      expect(await agent.must(`race(public, {"ok": ${ATTEMPTS}})`)).toEqual({ ok: ATTEMPTS });
      expect(await person.must('race(secret, {"breach": 1})')).toEqual({ breach: 1 });
      // The names do change under an act: by its path, the file is there only some of the time.
      const byPath = await person.must(
        `race(lambda: not os.stat("vault/box/${deep}/leaf/file"), {"ok": 20, "ENOENT": 20})`,
      );
      expect(Math.min(byPath.ok, byPath.ENOENT)).toBeGreaterThanOrEqual(20);
    }),
  );
});

test('a warmed file is refused whenever its directory is in the vault', async () => {
  await racer.must('build(program); build_boxes("d"); write("count", "\\0" * 8)');
  for (const actor of [agent, person])
    await actor.must('visitor = reading_visitor(os.open("open/box/d/leaf", os.O_PATH))');
  await during('visiting_vault()', async () => {
    const outcomes = await agent.must('race(visitor, {"ok": 500, "EPERM": 500})');
    expect(Object.keys(outcomes).sort()).toEqual(['EPERM', 'ok']);
    expect(Math.min(outcomes.ok, outcomes.EPERM)).toBeGreaterThanOrEqual(500);
    expect(await person.must('race(visitor, {"breach": 1})')).toMatchObject({ breach: 1 });
  });
});
