import { expect, test } from 'vitest';
import { shellScript } from '../../../src/cli/run/shell-init.js';
import { jsonLines } from '../support/command-line.js';
import { HOME, PROJECT, succeed, USER, useStarter } from './starter.js';

const { guest, guard, user, agent } = await useStarter({ confined: false });
const asUser = { user: USER, cwd: PROJECT };
const now = async (): Promise<string> => new Date((await user.must('time.time()')) * 1000).toISOString();

test("a plainly typed claude gets its own key and the registry, and none of the shell's other secrets", async () => {
  await guest.writeFile(`${HOME}/shell-init`, shellScript('bash'), { user: USER });
  await succeed(
    user,
    `mkdir ~/tools; ln -s /usr/bin/printenv ~/tools/claude
    printf '%s\\n' registry=https://packages.example/ //packages.example/:_authToken=dummy-npm >~/.npmrc`,
  );
  const env = {
    ANTHROPIC_API_KEY: 'dummy-own',
    OPENAI_API_KEY: 'dummy-other',
    GH_TOKEN: 'dummy-gh',
    SSH_AUTH_SOCK: '/tmp/dummy-agent',
  };
  const type = (line: string) =>
    guest.exec(`PATH=~/tools:$PATH; . ~/shell-init; ${line}`, { ...asUser, env });
  const secretsIn = ({ stdout }: { stdout: string }) => stdout.match(/dummy-\w+/g)?.sort();
  const all = ['dummy-agent', 'dummy-gh', 'dummy-other', 'dummy-own'];

  const wrapped = await type('claude');
  expect(secretsIn(wrapped)).toEqual(['dummy-own']);
  expect(wrapped.stdout).toContain('npm_config_registry=https://packages.example/\n');
  expect(wrapped.stderr).toMatch(/^agentguard: dropped GH_TOKEN, OPENAI_API_KEY, SSH_AUTH_SOCK;[^\n]*\n$/);
  expect(secretsIn(await type('command claude'))).toEqual(all);
  // As in an editor's terminal, which is a neighbourhood already.
  expect(secretsIn(await type('agentguard run --as "dev tool" -- bash -c ". ~/shell-init; claude"'))).toEqual(
    ['dummy-own'],
  );
  // No rule closes the credential files to this tag.
  expect(secretsIn(await type('agentguard run --as "dev tool" -- claude'))).toEqual(all);
});

test('names beneath localhost and the name of the host resolve for an agent, with no denial', async () => {
  const lookUp = (name: string) =>
    `from dns_acts import *\nfrom socket import AF_INET\naddresses("${name}", AF_INET)`;
  await guest.mocks.clearLogs();
  await guest.must('hostname workstation');
  try {
    for (const name of ['app.localhost', 'workstation'])
      expect(await agent.must(lookUp(name))).toEqual(['127.0.0.1']);
    expect((await guest.mocks.dnsQueries()).map(({ name }) => name)).toEqual(['workstation']);
    // A stub resolver that knows the name has the last word.
    await guest.mocks.setDns({ workstation: { a: ['198.51.100.77'] } });
    expect(await agent.must(lookUp('workstation'))).toEqual(['198.51.100.77']);
    expect(await guard.logged()).toEqual([]);
    expect(await agent.try(`from network_acts import *\nreach("workstation", 80, AF_INET)`)).toBe('EPERM');
    expect(await agent.try(lookUp('localhost.evil.example'))).toBe('no such name');
    expect(await guard.logged()).toHaveLength(2);
  } finally {
    await guest.must('hostname guest');
  }
});

test('`why` tells the person of a build daemon that an agent left, and how to end it', async () => {
  const since = await now();
  const leftovers = async (): Promise<number[]> =>
    (await user.must(`ask("why", since="${since}")`)).result.leftovers.flatMap(
      ({ pids }: { pids: number[] }) => pids,
    );
  await succeed(user, 'mkfifo ~/jobs ~/results');
  const build = async () =>
    (await succeed(user, "timeout 60 sh -c 'echo ~/.bashrc >~/jobs; cat ~/results'")).trim();
  const serve = 'while read -r file <~/jobs; do { echo >>"$file" && echo built; } >~/results 2>&1; done';
  const start = `sh("setsid bash -c " + __import__("shlex").quote(${JSON.stringify(serve)}) + " >/dev/null 2>&1 & echo $!")["output"]`;

  const earlier = await guard.agent({ user: USER, workspace: PROJECT });
  const pid = Number(await earlier.must(start));
  await guest.waitFor(() => user.must(`os.getsid(${pid}) == ${pid}`));
  expect(await leftovers()).not.toContain(pid);
  await earlier.end();
  expect(await build()).toContain('Operation not permitted');

  const told = await succeed(user, `agentguard why --since ${since}`);
  expect(told).toContain(`process ${pid}: bash -c while read`);
  expect(told).not.toMatch(/ask the user/i);
  await succeed(user, /^ {2}(kill .*)$/m.exec(told)?.[1] ?? 'false');
  await guest.waitFor(async () => !(await leftovers()).includes(pid));
  expect(await guard.logged()).toEqual([`denied write ${HOME}/.bashrc`]);

  const own = Number(await user.must(start));
  expect(await build()).toBe('built');
  await succeed(user, `kill ${own}`);
});

test("an agent in an editor's terminal reaches the editor's port, and no port of its own choice", async () => {
  const ACTS = 'from network_acts import *';
  const [editor, other] = await user.must(`${ACTS}\n[serve("127.0.0.1"), serve("127.0.0.1")]`);
  const terminal = guard.untagged({
    user: USER,
    cwd: PROJECT,
    command: `CLAUDE_CODE_SSE_PORT=${editor} exec bash -c 'CLAUDE_CODE_SSE_PORT=${other} python3 -BS /opt/guest/actor.py; exit'`,
  });
  await terminal.must(`${ACTS}\njoin(workspace="${PROJECT}")`);
  const request = (port: number) =>
    `${ACTS}\nsocket_to = socket(); socket_to.connect(("127.0.0.1", ${port})); socket_to.sendall(b"GET / HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n")`;
  expect(await terminal.try(request(editor))).toBe('ok');
  expect(await terminal.try(request(other))).toBe('EPERM');
  expect(await agent.try(request(editor))).toBe('EPERM');
  expect(await guard.logged()).toEqual([other, editor].map((port) => `denied connect 127.0.0.1:${port}`));
  await user.must('close_servers()');
});

test.each([
  '/tmp/cc-daemon-1001/1a2b/control.sock',
  `${HOME}/.codex/app-server-control/app-server-control.sock`,
])(
  "a harness reaches its own background server at %s, and a later run's work never goes there",
  async (socket) => {
    const ACTS = 'from network_acts import *';
    const earlier = await guard.agent({ user: USER, workspace: PROJECT });
    await earlier.must(`${ACTS}\nos.makedirs(os.path.dirname("${socket}")); serve_unix("${socket}")`);
    expect(await earlier.try(`reach_unix("${socket}")`)).toBe('ok');
    expect(await agent.try(`${ACTS}\nreach_unix("${socket}")`)).toBe('EPERM');
    expect(await guard.logged()).toEqual([`denied connect ${socket}`]);
    await earlier.end();
    await succeed(user, 'rm -rf /tmp/cc-daemon-1001 ~/.codex');
  },
);

test("an export is private, and holds only this workspace's receipts", async () => {
  const since = await now();
  await succeed(user, 'mkdir ~/secret-project; touch ~/export; chmod 644 ~/export');
  const elsewhere = await guard.agent({ user: USER, workspace: `${HOME}/secret-project` });
  await succeed(elsewhere, '/bin/echo theirs');
  await succeed(agent, 'cd /tmp; /bin/echo ours');
  const echoes = async (flags: string) => {
    const lines = await succeed(
      user,
      `agentguard receipts export ${flags} --since ${since} ~/export 2>/dev/null; agentguard receipts --json --from ~/export`,
    );
    return jsonLines(lines).flatMap(({ argv }) => (argv?.[0] === '/bin/echo' ? argv[1] : []));
  };
  expect(await echoes('--all')).toEqual(['theirs', 'ours']);
  expect(await echoes('')).toEqual(['ours']);
  expect(await succeed(user, 'stat -c %a ~/export')).toBe('600\n');
});

test('`status` names the line that an older starter lacks, and the tokens that agents can read', async () => {
  const starter = await guest.readFile('/etc/agentguard/applied.yaml');
  await guard.apply(
    starter
      .replace(/ {2}- rule: agents must ask to use sudo\n.*\n/, '')
      .replace('package manager settings: []', 'package manager settings: [~/.npmrc]'),
  );
  await succeed(user, 'git init -q; git remote add origin https://me:dummy-git@git.example/app');
  const shown = await succeed(user, 'agentguard status');
  expect(shown).toContain('\n  - agents must ask to use sudo\n');
  expect(shown.match(/(?<=can read a token in )[^,]+/g)).toEqual([
    `${HOME}/.npmrc`,
    `${PROJECT}/.git/config`,
  ]);
  expect(shown).not.toContain('dummy-');
});
