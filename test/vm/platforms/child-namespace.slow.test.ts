/** The whole system in a child PID and mount namespace, with no securityfs or bpffs mounted, as under WSL2. */
import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { jsonLines } from '../support/command-line.js';
import { AGENT, applyReadmePolicy, expectReadmeRules, SECRET } from './support.js';

const guest = await useGuest({ cmdline: 'agentguard.test=child-namespace' });
afterAll(() => guest.close());
const guard = await applyReadmePolicy(guest);
const INITIAL_NAMESPACE = 'pid:[4026531836]\n';

async function outside(script: string): Promise<string> {
  await guest.writeFile('/run/script', script);
  await guest.must(
    `rm -f /run/said; echo 'bash /run/script >/run/saying 2>&1; mv /run/{saying,said}' >/run/outside`,
  );
  await guest.waitFor('test -e /run/said');
  return guest.readFile('/run/said');
}

test("the README's rules hold", async () => {
  expect(await guest.must('readlink /proc/1/ns/pid')).not.toBe(INITIAL_NAMESPACE);
  await (await expectReadmeRules(guest, guard)).end();
});

test('ps, the log and receipts have the pids that the user sees, and stop ends the right process', async () => {
  const agent = guard.untagged({ command: `exec ${AGENT}` });
  const [pid, parentPid] = await agent.must('[os.getpid(), os.getppid()]');
  const child = Number((await agent.sh('echo $$')).output);
  await guard.events();
  await agent.try(`write("${SECRET}")`);
  const [denial] = await guard.events();
  expect(denial).toMatchObject({ pid, target: SECRET, exe: expect.stringContaining('python') });
  const id = denial?.neighbourhood;
  expect(jsonLines(await guest.must('agentguard ps --json'))).toContainEqual(
    expect.objectContaining({ id, pid }),
  );
  const receipts = jsonLines(await guest.must(`agentguard receipts --json --neighbourhood ${id}`));
  expect(receipts).toContainEqual(expect.objectContaining({ pid, parentPid }));
  expect(receipts).toContainEqual(expect.objectContaining({ pid: child, parentPid: pid, exit: 0 }));
  await guest.must(`agentguard stop ${id}`, { user: 'dev' });
  await guest.waitFor(`! test -e /proc/${pid}`);
});

test('a running process is tagged by its pid, in a namespace one level further down too', async () => {
  const actor = guard.untagged({
    user: 'root',
    command: 'exec unshare --pid --fork --kill-child python3 -BS /opt/guest/actor.py',
  });
  const pid = await actor.must('assert os.getpid() == 1; os.readlink("/proc/self")');
  expect(await actor.try(`write("${SECRET}")`)).toBe('ok');
  await guest.must(`agentguard tag ${pid} agent`);
  await guard.events();
  expect(await actor.try(`write("${SECRET}")`)).toBe('EPERM');
  expect(await guard.events()).toMatchObject([{ pid: Number(pid) }]);
});

test("another distribution's agent, whose files have no names here, is left alone", async () => {
  const said = await outside(`readlink /proc/self/ns/pid; echo '"write(\\"${SECRET}\\")"' | ${AGENT}`);
  expect(said).toContain(INITIAL_NAMESPACE);
  expect(said).toContain('"ok"');
  expect((await guard.ask('status')).result.faults).toEqual([]);
});
