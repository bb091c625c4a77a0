import { afterEach, expect, test } from 'vitest';
import { hosts } from '../harness/index.js';
import { jsonLines } from '../support/command-line.js';
import { APPLY_TIMEOUT_MS } from '../support/guard.js';
import { act, ELSEWHERE, granted, HOME, PROJECT, reply, useProjects } from './support.js';

const { guest, guard, person, agentIn, allow, waiting, newest, revokeAll } = await useProjects();

const CONNECT = 'agents must ask to connect outside allowlist';
const WRITE = 'agents must ask to write outside the workspace';
const FIRM = `agents may not write ${ELSEWHERE}/firm`;
const POLICY = {
  lists: { allowlist: ['allowed.example'] },
  rules: [
    ...[CONNECT, WRITE, FIRM, 'agents must ask to use sudo', 'agents must ask to run /usr/bin/tac'],
    ...['agents must ask to read ~/asking/private', 'agents must ask to listen on port 3000'],
    { rule: `agents may not read ${HOME}/asking/supervised`, ask: 'other' },
  ],
};
await guard.apply(POLICY);
afterEach(revokeAll);

const reach = (host: string, port = 80) => `reach("${host}", ${port})`;
const write = (name: string) => `write("${ELSEWHERE}/${name}")`;

test('a refused host leaves one request, and approving it opens that host to that tree alone', async () => {
  const [agent, another] = await Promise.all([agentIn(), agentIn()]);
  for (let tries = 0; tries < 3; tries++)
    expect(await agent.try(reach('other.example'))).toBe('no such name');
  expect(await waiting(agent)).toMatchObject([
    {
      action: 'resolve',
      target: 'other.example',
      rule: CONNECT,
      reason: null,
      user: 'dev',
      workspace: PROJECT,
    },
  ]);
  expect((await newest(agent)).count).toBeGreaterThan(2);

  const { id } = await allow(agent);

  expect(await agent.try(reach('other.example'))).toBe('ok');
  expect(await agent.try(`in_child(lambda: ${reach('other.example', 443)})`)).toBe('ok');
  expect(await waiting(agent)).toEqual([]);
  expect(await agent.try(reach('other.example', 8080))).toBe('EPERM');
  expect(await agent.try(reach('evil.example'))).toBe('no such name');
  expect(await another.try(reach('other.example'))).toBe('no such name');
  expect(await another.try(reach(hosts['other.example'].v4))).toBe('EPERM');

  await granted(person, 'revokeApproval', { id });
  expect(await agent.try(reach(hosts['other.example'].v4))).toBe('EPERM');
  const verdicts = (await guard.record(agent.neighbourhood))
    .filter(({ target, verdict }) => target.startsWith('other.example') && !/denied|allowed/.test(verdict))
    .map(({ verdict }) => verdict);
  expect(verdicts.slice(0, 2)).toEqual(['asked', 'approved']);
  expect(verdicts).toContain('revoked');
});

test.each([
  ['an address', reach(hosts['other.example'].v4, 9000), reach(hosts['other.example'].v4, 8080)],
  ['a file to write', write('notes'), write('notes2')],
  ['a file to read', `read("${HOME}/asking/private/a")`, `read("${HOME}/asking/private/b")`],
  ['a port to listen on', 'serve("127.0.0.1", 3000); close_servers()', 'serve("0.0.0.0", 3000)'],
  ['a program', 'subprocess.run(["tac", "/dev/null"])', undefined],
  ['sudo', 'subprocess.run(["sudo", "-n", "true"], check=True)', 'subprocess.run(["su", "--version"])'],
])('%s can be approved, and nothing beside it', async (_, approved, beside) => {
  await person.sh('mkdir -p ~/asking/private; touch ~/asking/private/{a,b}');
  const agent = await agentIn();
  expect(await agent.try(approved)).toBe('EPERM');
  if (approved.includes('sudo'))
    await granted(person, 'allowAhead', { act: act('write', '/'), workspace: PROJECT });
  await allow(agent);
  expect(await agent.try(approved)).toBe('ok');
  if (beside) expect(await agent.try(beside)).toBe('EPERM');
});

test('other rules and the guards still hold, and leave no request', async () => {
  const agent = await agentIn();
  expect(await agent.try(write('firm'))).toBe('EPERM');
  expect(await waiting(agent)).toEqual([]);
  expect((await reply(agent, 'ask', { act: act('write', `${ELSEWHERE}/firm`), seconds: 0 })).error).toContain(
    FIRM,
  );

  await granted(person, 'allowAhead', { act: act('write', '/'), workspace: PROJECT });
  expect(await agent.try(write('beside-firm'))).toBe('ok');
  expect(await agent.try(write('firm'))).toBe('EPERM');
});

test('where a rule names a group, only its members and root answer', async () => {
  const list = `os.listdir("${HOME}/asking/supervised")`;
  await person.sh('mkdir ~/asking/supervised');
  const agent = await agentIn();
  expect(await agent.try(list)).toBe('EPERM');
  const { id } = await newest(agent);
  expect((await reply(person, 'allow', { id })).error).toContain('members of other');
  await granted(guard.untagged({ user: 'other' }), 'allow', { id });
  expect(await agent.try(list)).toBe('ok');
});

test('an approved file gets no second name that would outlast the approval', async () => {
  const agent = await agentIn();
  await granted(person, 'allowAhead', { act: act('write', ELSEWHERE), workspace: PROJECT });
  expect(await agent.try(write('linked'))).toBe('ok');
  expect(await agent.try(`os.link("${ELSEWHERE}/linked", "${PROJECT}/linked")`)).toBe('EPERM');
});

test("a project's approval holds for its user's agents there, and survives a reload", async () => {
  const first = await agentIn();
  expect(await first.try(write('shared'))).toBe('EPERM');
  await allow(first, { project: true });
  const [later, abroad, stranger] = await Promise.all([
    agentIn(),
    agentIn(`${HOME}/asking/private`),
    agentIn(PROJECT, 'root'),
  ]);
  await guard.apply({ ...POLICY, rules: ['agents may not read /nowhere', ...POLICY.rules.toReversed()] });

  expect(await later.try(write('shared'))).toBe('ok');
  expect(await abroad.try(write('shared'))).toBe('EPERM');
  expect(await stranger.try(write('shared'))).toBe('EPERM');
  const nested = `in_child(lambda: (join(workspace="${PROJECT}"), ${write('shared')}))`;
  expect(await abroad.try(nested)).toBe('EPERM');

  const firm = 'agents may not write outside the workspace';
  await guard.apply({ rules: [firm] });
  expect(await later.try(write('shared'))).toBe('EPERM');
  await guard.apply(POLICY);
});

test('the commands: an agent asks and waits, hears a refusal, and goes on once it is approved', async () => {
  const agent = await agentIn();
  const asking = agent.sh(`agentguard ask connect other.example:8080 --because $'docs\\e[2J' --wait 4m`);
  await guest.waitFor(async () => (await waiting(agent)).length > 0, { timeoutMs: 120_000 });
  const { id } = await newest(agent);
  const listed = (await person.sh('agentguard requests')).output;
  expect(listed).toContain(`${id}  connect to other.example:8080`);
  expect(listed).not.toContain('\x1b');

  await granted(person, 'deny', { id, because: 'Use the mirror.' });
  expect(await asking).toMatchObject({ status: 1, output: expect.stringContaining('Use the mirror.') });

  expect(await agent.try(write('wanted'))).toBe('EPERM');
  const wanted = await newest(agent);
  const allowed = await person.sh(`agentguard allow ${wanted.id} --for 1h --json`);
  expect(jsonLines(allowed.output)).toMatchObject([{ scope: 'tree', target: `${ELSEWHERE}/wanted` }]);
  const { output: why } = await agent.sh('agentguard why');
  expect(why).toContain(`request ${wanted.id} is approved, so try again`);
  expect(why).not.toContain('Retrying will not help');
  expect(await granted(agent, 'ask', { act: act('write', `${ELSEWHERE}/wanted`), seconds: 0 })).toEqual({
    verdict: 'allowed',
  });
});

test('an approval ends on time with the daemon dead, and the others outlast it', async () => {
  const agent = await agentIn();
  expect(await agent.try(write('lasting'))).toBe('EPERM');
  await allow(agent);
  expect(await agent.try(reach('other.example'))).toBe('no such name');
  await allow(agent);
  const address = await agent.must(reach('other.example'));
  expect(await agent.try(write('brief'))).toBe('EPERM');
  const { daemonPid } = (await guard.ask('status')).result;
  const ends = Date.parse((await allow(agent, { seconds: 6 })).expires as string) / 1000;
  await guard.root.must(`os.kill(${daemonPid}, 9)`);

  const lastAllowed = await agent.must(`
last = None
while time.time() < ${ends} + 2:
    began = time.time()
    try:
        ${write('brief')}
        last = began
    except PermissionError:
        assert time.time() > ${ends} - 0.1, "it ended early"
    time.sleep(0.02)
last`);
  expect(lastAllowed).toBeLessThan(ends + 0.1);
  expect(lastAllowed).not.toBeNull();
  expect(await agent.try(write('lasting'))).toBe('ok');
  expect(await agent.try(reach(address))).toBe('ok');

  await guest.must('agentguard apply --yes /etc/agentguard/applied.yaml', { timeoutMs: APPLY_TIMEOUT_MS });
  expect(await agent.try(write('lasting'))).toBe('ok');
  expect(await agent.try(reach('other.example'))).toBe('ok');
  expect(await agent.try(write('brief'))).toBe('EPERM');
});
