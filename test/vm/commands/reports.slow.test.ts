import { expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { jsonLines } from '../support/command-line.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const RULE = 'agents may not write /tmp/reported*';
await guard.apply({ rules: [{ rule: RULE, because: 'It is a test.', when: 'uid >= 0' }] });
const since = new Date((await guard.root.must('time.time()')) * 1000).toISOString();

const [mine, myOther, theirs] = await Promise.all([
  guard.agent({ workspace: '/tmp' }),
  guard.agent(),
  guard.agent({ user: 'other' }),
]);
const [me, pid] = [guard.untagged(), await mine.must('os.getpid()')];
await mine.try(String.raw`write("/tmp/reported \x1b[2J\nforged \u202e")`);
await myOther.try('write("/tmp/reported-my-other")');
await theirs.try('write("/tmp/reported-theirs")');

const report = (words: string) => guest.must(`agentguard ${words}`, { user: 'dev' });

test.concurrent('`log --json` has every promised field', async () => {
  expect(jsonLines(await report(`log --json --verdict denied --since ${since}`))[0]).toMatchObject({
    time: expect.stringMatching(/^\d{4}-\d\d-\d\dT.*Z$/),
    verdict: 'denied',
    action: 'write',
    target: '/tmp/reported \x1b[2J\nforged \u202e',
    rule: RULE,
    because: 'It is a test.',
    dryRun: false,
    count: 1,
    pid,
    exe: expect.stringContaining('python3'),
    neighbourhood: mine.neighbourhood,
    tags: ['agent'],
  });
});

test.concurrent("`log` keeps a process's text from the terminal", async () => {
  const [first] = (await report(`log --since ${since}`)).split('\n');
  expect(first).toMatch(/^[ -~]+$/);
  expect(first).toMatch(/denied +write +\/tmp\/reported .*forged.*rule: agents /);
});

test.concurrent('`ps --json` and `status --json` have every promised field', async () => {
  const [ps, status] = await Promise.all([report('ps --json'), report('status --json')]);
  expect(jsonLines(ps).find(({ id }) => id === mine.neighbourhood)).toMatchObject({
    parent: null,
    pid,
    exe: expect.stringContaining('python3'),
    user: 'dev',
    workspace: '/tmp',
    tags: [{ name: 'agent', source: 'declared' }],
  });
  expect(jsonLines(status)[0].policy.rules).toEqual([{ rule: RULE, mode: 'enforce', when: 'uid >= 0' }]);
  expect(jsonLines(status)).toMatchObject([
    { enforcing: true, dryRun: false, daemonPid: expect.any(Number), lostEvents: expect.any(Number) },
  ]);
});

test.concurrent("`ps` shows a dead first process's survivors", async () => {
  const agent = await guard.agent();
  const left = await agent.must(
    'subprocess.Popen(["sleep", "600"], stdin=-3, stdout=-3, stderr=-3, start_new_session=True).pid',
  );
  await agent.end();
  const shown = await report('ps');
  await guest.must(`kill ${left}`);
  expect(shown).toMatch(new RegExp(`^${agent.neighbourhood} +ended `, 'm'));
  expect(shown).toContain(`process ${left}: sleep 600`);
  expect(shown).toMatch(new RegExp(`^${mine.neighbourhood} +${pid} `, 'm'));
});

test('root sees everything, a user their own, and a limited caller its own tree', async () => {
  const ids = [mine, myOther, theirs].map(({ neighbourhood }) => neighbourhood);
  const seenBy = async (actor: Actor) => {
    const logged = await actor.must(`[it["neighbourhood"] for it in ask("log", since="${since}")["items"]]`);
    const listed = await actor.must('[it["id"] for it in ask("ps")["result"]]');
    return [logged, listed].map((seen) => ids.map((id) => seen.includes(id)));
  };
  expect(await seenBy(guard.root)).toEqual(Array(2).fill([true, true, true]));
  expect(await seenBy(me)).toEqual(Array(2).fill([true, true, false]));
  expect(await seenBy(mine)).toEqual(Array(2).fill([true, false, false]));
});

test('`log --follow` prints events as they come', async () => {
  const follower = guest.spawn(['agentguard', 'log', '--follow', '--since', since], { user: 'other' });
  expect(await follower.readLine()).toContain('reported-theirs');
  await theirs.try('write("/tmp/reported-later")');
  expect(await follower.readLine()).toContain('reported-later');
  await follower.kill('SIGKILL');
});

test.each([
  ['b"{\\n"', 'not JSON'],
  ['b"null\\n"', 'another release'],
  [`b'{"version": 1, "request": "constructor", "body": {}}\\n'`, 'no such request'],
  [`b'{"version": 1, "request": "run", "body": {"argv": 3}}\\n'`, 'malformed'],
  ['b" " * ((4 << 20) + 1)', 'too large'],
])('the control socket answers %s with its cause', async (bytes, cause) => {
  const reply = await me.must(`with socket.socket(socket.AF_UNIX) as it:
    it.connect("/run/agentguard/control.sock"); it.sendall(${bytes}); reply = it.recv(999).decode()
reply`);
  expect(reply).toContain(cause);
  expect((await guard.ask('status')).result.faults).toEqual([]);
});
