/** From Linux 7.0 a task can be preempted inside a tracepoint's program, which is then skipped for others. */
import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { buildSmallestProgram } from '../stress/programs.js';
import { py, useGuard } from '../support/guard.js';
import { guestTime } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const PROGRAM = '/tmp/preempting';
const ROUND = 50;
const MAX_ROUNDS = 20;

await guest.writeFile(PROGRAM, await buildSmallestProgram(), { mode: 0o755 });
afterAll(() => guest.must(`rm ${PROGRAM}`));
await guard.apply({ rules: ['agents may not read /etc/shells'] });
await guard.root.must('from bpf_acts import *');

test('an exec that interrupts the recording of another still gets its receipt', async () => {
  const [slow, urgent] = [await guard.agent(), await guard.agent({ user: 'root' })];
  const spawn = (environment: string) =>
    `os.waitpid(os.posix_spawn("${PROGRAM}", [name], ${environment}), 0)`;
  const skipped = () => guard.root.must('program_facts()["record_exec_0"]["skipped"]');
  const [since, skippedBefore] = [await guestTime(guard), await skipped()];
  const lostBefore = (await guard.ask('status')).result.lostEvents;

  // A large environment keeps the slow one in the tracepoint for longer.
  const crowding = slow.must(`name = "slow"
while not os.path.exists("${PROGRAM}.done"): ${spawn('{"PADDING": "x" * 16000}')}`);
  await urgent.must(
    'os.sched_setaffinity(0, {0}); os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))',
  );
  const canSkip = guest.kernel === 'newest';
  let execs = 0;
  do {
    await urgent.must(
      `for name in map(str, range(${execs}, ${execs + ROUND})): time.sleep(0.02); ${spawn('{}')}`,
    );
    execs += ROUND;
  } while (canSkip && (await skipped()) === skippedBefore && execs < MAX_ROUNDS * ROUND);
  await urgent.must(`write("${PROGRAM}.done")`);
  await crowding;
  await guest.must(`rm ${PROGRAM}.done`);

  const names =
    await guard.root.must(`[each["argv"][0] for each in ask("receipts", since=${py(since)})["items"]
  if each.get("exe") == "${PROGRAM}" and each["uid"] == 0 and each["exit"] == 0]`);
  expect(names).toEqual(Array.from({ length: execs }, (_, number) => String(number)));
  expect((await guard.ask('status')).result.lostEvents).toBe(lostBefore);
  expect((await skipped()) > skippedBefore).toBe(canSkip);
});
