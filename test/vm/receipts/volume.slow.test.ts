import { expect, test } from 'vitest';
import { type Gap, isGap, isRunning } from '../../../src/features/receipts/receipt.js';
import { useGuest } from '../harness/index.js';
import { buildSmallestProgram } from '../stress/programs.js';
import { py, useGuard } from '../support/guard.js';
import { entriesSeenBy, guestTime, only, receiptsAmong } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const PROGRAM = '/tmp/smallest';
const EXECS = 10_000;
const POLICY = { rules: ['agents may not read /etc/shells'] };

await guest.writeFile(PROGRAM, await buildSmallestProgram(), { mode: 0o755 });
await guard.apply(POLICY);
const agent = await guard.agent({ workspace: '/tmp' });

const spawnMany = (count: number, padding = 0) =>
  agent.must(`for number in range(${count}):
    os.waitpid(os.posix_spawn("${PROGRAM}", ["smallest", str(number)], {"PADDING": "x" * ${padding}}), 0)`);
const gapsSince = async (since: string) => (await guard.ask('checkReceipts', { since })).items as Gap[];
const lostEvents = async () => (await guard.ask('status')).result.lostEvents;

async function killDaemon(): Promise<void> {
  const pid = (await guard.ask('status')).result.daemonPid;
  await guest.must(`kill -9 ${pid}; while grep -qs 'State:.[^Z]' /proc/${pid}/status; do sleep 0.1; done`);
}

test('10,000 rapid execs give 10,000 receipts', async () => {
  const since = await guestTime(guard);
  const lostBefore = await lostEvents();
  await spawnMany(EXECS);
  const found = await guard.root.must(`items = ask("receipts", since=${py(since)})["items"]
[[each["argv"][1], each["exit"], each["exeSha256"] is not None] for each in items if each.get("exe") == "${PROGRAM}"]`);
  expect(found).toEqual(Array.from({ length: EXECS }, (_, number) => [String(number), 0, true]));
  expect(await lostEvents()).toBe(lostBefore);
  expect(await guard.ask('checkReceipts', { since })).toMatchObject({ result: { problem: null }, items: [] });
});

test('what runs while the daemon is dead gets its receipt, and what exceeds its quota is counted', async () => {
  const since = await guestTime(guard);
  const reading = (name: string) =>
    `${name} = subprocess.Popen(["sh", "-c", "read line; exit 9", "${name}"], stdin=subprocess.PIPE)`;
  await agent.must(`${reading('spanning')}; ${reading('unseen')}`);
  expect(receiptsAmong(await entriesSeenBy(guard.root, since)).map(({ end }) => end)).toEqual([null, null]);
  await killDaemon();
  await agent.sh('cat /etc/shells');
  await agent.must('spanning.communicate(); None');
  // Large records fill most of the quota, and small ones the rest.
  await spawnMany(170, 100_000);
  await spawnMany(400);
  await agent.must('unseen.communicate(); None');
  await guard.start();

  const entries = await entriesSeenBy(guard.root, since);
  const receipts = receiptsAmong(entries);
  expect(only(receipts, 'cat', '/etc/shells')).toMatchObject({
    exit: 1,
    denials: [{ target: '/etc/shells' }],
  });
  expect(only(receipts, 'sh', '-c', 'read line; exit 9', 'spanning').exit).toBe(9);
  const gaps = entries.filter(isGap);
  expect(gaps.map(({ gap }) => gap)).toEqual(['daemon-died', 'overflow']);
  const smallest = receipts.filter(({ exe }) => exe === PROGRAM);
  expect(smallest.filter(isRunning)).toEqual([]);
  const missingExecs = 570 - smallest.length;
  expect(missingExecs).toBeGreaterThan(0);
  expect(gaps[1]?.lost).toBeGreaterThanOrEqual(missingExecs);
  const unseen = only(receipts, 'sh', '-c', 'read line; exit 9', 'unseen');
  expect(unseen.exit, 'the exit of a recorded exec is never refused').toBe(9);
  expect((await guard.ask('checkReceipts')).result.problem).toBeNull();
});

test('the time that agentguard is off is a gap, and ids and the chain go on after it', async () => {
  const since = await guestTime(guard);
  await agent.sh('/bin/true before');
  await guest.must('agentguard off');
  await guard.start();
  await (await guard.agent()).sh('/bin/true after');
  const receipts = receiptsAmong(await entriesSeenBy(guard.root, since));
  expect(only(receipts, '/bin/true', 'after').id).toBeGreaterThan(only(receipts, '/bin/true', 'before').id);
  expect((await gapsSince(since)).map(({ gap }) => gap)).toEqual(['not-loaded']);
  expect(await guest.must('agentguard receipts check')).toMatch(/agentguard was off.*\nIntact/);
});
