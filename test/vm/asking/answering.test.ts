/** Only a person answers. Each route is tried by an agent, whose request must still wait afterwards. */
import { afterEach, expect, test } from 'vitest';
import { starterAllowing } from '../network/support.js';
import { py } from '../support/guard.js';
import { act, ELSEWHERE, granted, HOME, PROJECT, reply, USER_LAYER, useProjects } from './support.js';

const { guest, guard, person, agentIn, waiting, newest } = await useProjects();
await guard.apply(starterAllowing());

const WANTED = `${ELSEWHERE}/wanted`;
const [agent, rootAgent] = await Promise.all([agentIn(), agentIn(PROJECT, 'root')]);
await agent.try(`write("${WANTED}")`);
const { id } = await newest(agent);
const ALLOW = `ask("allow", id=${id})`;
const LINE = `${JSON.stringify({ version: 1, request: 'allow', body: { id } })}\n`;
const SEND = `daemon.sendall(${py(LINE)}.encode()); json.loads(daemon.makefile().readline())`;

afterEach(async () => {
  expect((await waiting(agent)).map((each) => each.id)).toContain(id);
  expect(await agent.try(`write("${WANTED}")`)).toBe('EPERM');
});

test.each([
  ['allow', { id }],
  ['allowAhead', { act: act('write', WANTED), workspace: PROJECT }],
  ['deny', { id }],
  ['revokeApproval', { id }],
  ['watch', {}],
  ['layersTrust', { files: [] }],
])('an agent is refused %s, even as root', async (request, body) => {
  for (const each of [agent, rootAgent]) expect((await reply(each, request, body)).error).toMatch(/limited/);
});

test.each([
  ['from a new session', `in_child(lambda: (os.setsid(), in_child(lambda: ${ALLOW}))[1])`],
  ['from a user namespace', `in_child(lambda: (call("unshare", 0x10000000), ${ALLOW})[1])`],
  ['from a nested neighbourhood that no rule names', `in_child(lambda: (join("dev tool"), ${ALLOW})[1])`],
  [
    'on a connection whose maker has ended',
    `daemon = socket(AF_UNIX); in_child(lambda: daemon.connect("/run/agentguard/control.sock")); ${SEND}`,
  ],
])('an agent cannot answer %s', async (_, snippet) => {
  expect((await agent.must(snippet)).error).toBeDefined();
});

test("an agent cannot write the approvals, on disk or in the kernel's maps", async () => {
  expect(await rootAgent.try('write("/var/lib/agentguard/approvals.json")')).toBe('EPERM');
  expect(await rootAgent.try('os.unlink("/run/agentguard/control.sock")')).toBe('EPERM');
  expect(await rootAgent.try('call("syscall", 321, 7, None, 0)')).toBe('EPERM');
});

test("an agent cannot have the person's processes answer", async () => {
  const [pid, terminal] = await person.must('os.getpid(), os.ttyname(os.openpty()[1])');
  const sockets = ['/tmp/tmux-1000/default', '/tmp/.X11-unix/X0'];
  await person.sh('mkdir -pm 700 /tmp/tmux-1000 /tmp/.X11-unix');
  for (const name of sockets) await person.must(`serve_unix("${name}")`);
  try {
    for (const route of [
      `os.open("${terminal}", os.O_RDWR | os.O_NOCTTY)`,
      `call("ptrace", 16, ${pid}, 0, 0)`,
      `open("/proc/${pid}/mem", "wb")`,
      `open("/proc/${pid}/fd/0", "wb")`,
      `write("${HOME}/.bashrc")`,
      `subprocess.run(["sudo", "-n", "true"])`,
      ...sockets.map((name) => `reach_unix("${name}")`),
    ])
      expect(await agent.try(route), route).toMatch(/EPERM|EACCES/);
  } finally {
    await person.must('close_servers()');
    await person.sh(`rm ${sockets.join(' ')}`);
  }
});

test('a standing approval that an agent writes does nothing', async () => {
  const text = `allow: [write ${WANTED}]\n`;
  await person.sh('mkdir -p ~/.config/agentguard');
  expect(await agent.try(`write("${USER_LAYER}", ${py(text)})`)).toBe('EPERM');
  await granted(person, 'allowAhead', { act: act('write', USER_LAYER), workspace: PROJECT });
  for (const file of [USER_LAYER, `${PROJECT}/.agentguard.yaml`])
    await agent.must(`write("${file}", ${py(text)})`);
  await guest.waitFor(
    async () => {
      const { layers } = await granted(person, 'layers', { workspace: PROJECT });
      return layers.filter(({ untrusted }) => untrusted.length > 0).length === 2;
    },
    { timeoutMs: 120_000 },
  );
  await person.sh(`rm ${USER_LAYER} ${PROJECT}/.agentguard.yaml`);
});

test("a project's config that an agent was refused is a request, and only the person's answer trusts it", async () => {
  const file = `${PROJECT}/.mcp.json`;
  await person.must(`write("${file}", ${py('{"mcpServers":{"docs":{"command":"docs-server"}}}')})`);
  const harness = await agentIn();
  const held = async () => (await granted(person, 'requests')).requests.find(({ target }) => target === file);
  await guest.waitFor(async () => (await harness.try(`read("${file}")`)) === 'EPERM' && held(), {
    timeoutMs: 120_000,
  });
  const request = await held();
  expect(request).toMatchObject({ action: 'trust', notes: [expect.stringContaining('docs-server')] });
  expect((await reply(harness, 'allow', { id: request?.id })).error).toMatch(/limited/);

  await granted(person, 'allow', { id: request?.id });
  expect(await harness.try(`read("${file}")`)).toBe('ok');
  await granted(person, 'configUntrust', { path: PROJECT });
});

test("the user's documents are asked about, and a workspace may lie among them", async () => {
  const documents = `${HOME}/Documents`;
  await person.sh('mkdir -p ~/Documents/app; touch ~/Documents/{a,app/a}');
  const inside = await agentIn(`${documents}/app`);
  expect(await inside.try('os.unlink("a")')).toBe('ok');
  expect(await inside.try(`os.unlink("${documents}/a")`)).toBe('EPERM');
  expect(await waiting(inside)).toMatchObject([{ action: 'write', target: `${documents}/a` }]);
  await person.sh('rm -r ~/Documents');
});

test("one user can neither see nor answer another's request", async () => {
  const stranger = guard.untagged({ user: 'other' });
  expect((await granted(stranger, 'requests')).requests.filter((each) => each.id === id)).toEqual([]);
  for (const request of ['allow', 'deny'])
    expect((await reply(stranger, request, { id })).error).toContain(`no request ${id} waits for you`);
  await granted(stranger, 'allowAhead', { act: act('write', WANTED), workspace: PROJECT });
});
