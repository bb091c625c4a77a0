import { beforeAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { jsonLines } from '../support/command-line.js';
import { useGuard } from '../support/guard.js';
import { shownFor, startShell } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/tagging';
const [SECRET, HISTORY] = [`${BASE}/secret`, `${BASE}/history`];
const policy = {
  rules: [`agents may not read ${SECRET}`, `browsers may not read ${HISTORY}`],
};

beforeAll(async () => {
  await guest.must(`rm -rf ${BASE}; mkdir -p ${BASE}/bin; echo text | tee ${SECRET} ${HISTORY}`, {
    user: 'dev',
  });
  await guard.apply(policy);
});

/** An actor with a thread and a child that were there before the tag. */
async function startTree() {
  const actor = guard.untagged({ cwd: BASE });
  const pid: number = await actor.must(`
from concurrent.futures import ThreadPoolExecutor
thread = ThreadPoolExecutor(1)
thread.submit(int).result()
child = subprocess.Popen(["sh"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def child_reads(path):
    print(f"cat {path} >/dev/null 2>&1; echo $?", file=child.stdin, flush=True)
    return child.stdout.readline() == "0\\n"
os.getpid()`);
  const reads = async (path: string) => [
    (await actor.try(`read("${path}")`)) === 'ok',
    (await actor.try(`thread.submit(read, "${path}").result()`)) === 'ok',
    await actor.must(`child_reads("${path}")`),
  ];
  return { actor, pid, reads };
}

test('`tag` binds a process with its threads and children, and `untag` frees them', async () => {
  const { pid, reads } = await startTree();
  const bystander = await startTree();
  const [tagged] = jsonLines(await guest.must(`agentguard tag --json ${pid} Agents`));
  expect(tagged).toMatchObject({ pid, tag: 'agent', limited: true });
  expect(await reads(SECRET)).toEqual([false, false, false]);
  expect(await reads(HISTORY)).toEqual([true, true, true]);
  expect(await bystander.reads(SECRET)).toEqual([true, true, true]);
  expect(await shownFor(guard, pid)).toMatchObject({
    workspace: BASE,
    tags: [{ name: 'agent', source: 'declared' }],
    tasks: 3,
  });

  await guard.ask('tag', { pid, tag: 'browser' });
  expect([...(await reads(SECRET)), ...(await reads(HISTORY))]).not.toContain(true);
  expect(await guest.must(`agentguard untag ${pid}`)).toBe('Untagged 2 processes.\n');
  expect([...(await reads(SECRET)), ...(await reads(HISTORY))]).not.toContain(false);
  expect(await shownFor(guard, pid)).toBeUndefined();
});

test('no fork escapes while its parent is being tagged', async () => {
  const forker = guard.untagged();
  const pid = await forker.must(`
reader, writer = os.pipe()
children = []
def fork_until_tagged():
    while not libc.close(libc.open(b"${SECRET}", 0)):
        children.append(os.fork())
        if not children[-1]:
            os.close(writer)
            os.read(reader, 1)
            os._exit(libc.open(b"${SECRET}", 0) >= 0)
os.getpid()`);
  const forking = forker.must('fork_until_tagged()');
  await guard.root.must(`while not read("/proc/${pid}/task/${pid}/children"): time.sleep(0.01)`);
  await guard.ask('tag', { pid, tag: 'agent' });
  await forking;
  const statuses = await forker.must('os.close(writer); [os.waitpid(child, 0)[1] for child in children]');
  expect(new Set(statuses)).toEqual(new Set([0]));
});

test('neither a user nor a limited root may tag or untag', async () => {
  const agent = await guard.agent({ user: 'root' });
  const pid = await agent.must('os.getpid()');
  for (const caller of [agent, guard.untagged()]) {
    expect((await caller.must(`ask("untag", pid=${pid})`)).error).toContain('only root, outside any limited');
    expect((await caller.must(`ask("tag", pid=${pid}, tag="browser")`)).error).toContain('only root');
  }
  expect(await agent.try(`read("${SECRET}")`)).toBe('EPERM');
  expect(await agent.try(`read("${HISTORY}")`)).toBe('ok');
});

test('a bad process or tag is refused with its cause', async () => {
  const { daemonPid } = (await guard.ask('status')).result;
  await expect(guard.ask('tag', { pid: 4_000_000, tag: 'agent' })).rejects.toThrow('no process 4000000');
  await expect(guard.ask('tag', { pid: 1, tag: 'agent' })).rejects.toThrow('whole machine');
  await expect(guard.ask('tag', { pid: daemonPid, tag: 'agent' })).rejects.toThrow("agentguard's own");
  await expect(guard.ask('tag', { pid: daemonPid, tag: 'agnt' })).rejects.toThrow('"agent"');
});

test('`apply` binds a matching script that already runs, with its threads and children', async () => {
  const { pid, reads } = await startTree();
  const shell = startShell(guest, 'sh');
  // Every actor is this script, so the match names one user's.
  await guard.apply({
    ...policy,
    tags: { agent: { match: [{ script: '/opt/guest/actor.py', user: 'dev' }] } },
  });
  expect(await reads(SECRET)).toEqual([false, false, false]);
  expect(await shownFor(guard, pid)).toMatchObject({
    exe: '/opt/guest/actor.py',
    tags: [{ name: 'agent', source: 'matched' }],
  });
  expect(await shell.run(`cat ${SECRET}`)).toBe(0);
  expect(await guard.root.try(`read("${SECRET}")`)).toBe('ok');
  await shell.end();
  await guard.apply(policy);
});
