/** The kernel's table of the host's mounts follows them, whatever the clock does. */
import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const { root } = guard;

const BASE = '/srv/many-mounts';
const BINDS = 300;
const CHANGES = 120;
const HOUR = 3600;

await root.must('from bpf_acts import *; from guard_acts import *');
await guest.must(`mkdir -p ${BASE}/{disk,coming,points/{1..${BINDS}}}; cd ${BASE}; mount -t tmpfs -o mode=755 none disk
  mkdir disk/{coming,{1..${BINDS}}}; echo original | tee disk/{1,coming}/{open,closed}`);
afterAll(async () => {
  await root.must(
    `for point in os.listdir("${BASE}/points"): libc.umount2(f"${BASE}/points/{point}".encode(), 2)`,
  );
  await guest.must(`umount -l ${BASE}/disk; rm -rf ${BASE}`);
});
await guard.apply({ rules: [`agents may not read ${BASE}/{points/1,coming}/closed`] });
const { agent, person } = await fileActors(guard);

const placements = (): Promise<number> => root.must('len(keys_in("placements"))');
const stepClock = (seconds: number) =>
  root.must(`time.clock_settime(time.CLOCK_REALTIME, time.time() + ${seconds})`);

async function expectVerdicts(): Promise<void> {
  expect(await agent.try(`read("${BASE}/points/1/open")`)).toBe('ok');
  expect(await agent.try(`read("${BASE}/disk/1/closed")`)).toBe('EPERM');
  expect(await person.try(`read("${BASE}/disk/1/closed")`)).toBe('ok');
  expect((await guard.ask('status')).result.faults).not.toContainEqual(expect.stringMatching(/^mounts/));
}

test('with 300 bind mounts and the clock set back, mounts come and go and the table does not grow', async () => {
  await root.must(
    `for at in range(1, ${BINDS + 1}): mount(f"${BASE}/disk/{at}", f"${BASE}/points/{at}", flags=BIND)`,
  );
  await root.must('ask("ps"); ask("ps")');
  await expectVerdicts();
  const settled = await placements();
  expect(settled).toBeLessThan(BINDS + 100);

  await stepClock(-HOUR);
  try {
    // Each change gives all of the file system's mounts new entries: together, more than the map holds.
    for (let change = 0; change < CHANGES; change++) {
      const isMounted = change % 2 === 0;
      await root.must(
        isMounted
          ? `mount("${BASE}/disk/coming", "${BASE}/coming", flags=BIND)`
          : `call("umount2", "${BASE}/coming", 0)`,
      );
      await agent.must(`while (outcome("${BASE}/disk/coming/closed") == "EPERM") != ${Number(isMounted)}:
  read("${BASE}/disk/coming/open"); time.sleep(0.05)`);
    }
    await expectVerdicts();
    expect(await placements()).toBe(settled);
  } finally {
    await stepClock(HOUR);
  }
});

test('a daemon starts over a table that the last one left full, and clears it', async () => {
  const settled = await placements();
  const { daemonPid } = (await guard.ask('status')).result;
  await root.must(`os.kill(${daemonPid}, signal.SIGKILL); fill("placements")`);
  await guest.must('agentguard apply --yes /etc/agentguard/applied.yaml', { timeoutMs: 200_000 });
  expect(await placements()).toBe(settled);
  await expectVerdicts();
});
