/** Docker, with its bridge and NAT, and an agent in a dev container. */
import { afterAll, expect, test } from 'vitest';
import { hosts, prepareAgentTask, useGuest } from '../harness/index.js';
import { allowing, blamed, equipped, starterAllowing } from '../network/support.js';
import { useGuard } from '../support/guard.js';
import { ENGINE_ENV, prepareEngine } from './engine.js';
import {
  AGENT,
  BINDS,
  expectBothRulesHeld,
  IMAGE,
  PLAIN_ACTOR,
  prepareImage,
  README_POLICY,
} from './support.js';

// Docker would want AppArmor's parser.
const guest = await useGuest({ cmdline: 'apparmor=0', extras: ['docker'] });
afterAll(() => guest.close());
await prepareImage(guest);
await prepareEngine(guest);
const DOCKER = '/opt/docker/usr/bin/docker';
guest.spawn('dockerd --storage-driver overlay2 --log-driver none >/var/log/docker.log 2>&1', {
  env: ENGINE_ENV,
});
await guest.waitFor(`${DOCKER} version`, { timeoutMs: 180_000 });
// The image's user has dev's uid, and another name and home.
await guest.must(`cd ${IMAGE}; sed -i 's/^dev:/node:/; s,/home/dev,/home/node,' etc/passwd; install -d -o dev home/node; chmod 1777 tmp
  tar -c . | ${DOCKER} import - box; git init -q /home/dev/boxed; mkdir /home/dev/boxed/src; chown -R dev /home/dev/boxed
  install -d -o dev /home/dev/.codex; ${DOCKER} network create project`);
const guard = await useGuard(guest);

const volumes = BINDS.map((paths) => `-v ${paths.join(':')}`).join(' ');
const docker = (words: string) => guard.untagged({ user: 'root', command: `exec ${DOCKER} ${words}` });
const run = (options: string, argv: string[]) =>
  docker(`run -i ${volumes} -w /work ${options} box ${argv.join(' ')}`);

const free = run('--name free', PLAIN_ACTOR);
const shownWorkspaces = async () =>
  (await guard.ask('ps')).result.map(({ workspace }: { workspace: string }) => workspace);

test.each([
  ['a new container', () => run('--name agent', [AGENT])],
  ['`docker exec`', () => docker(`exec -i free ${AGENT}`)],
  ["a container on a network of its own, whose DNS is Docker's", () => run('--network project', [AGENT])],
])("in %s, an agent is held to both of the README's rules and can work", async (_, begin) => {
  await guard.apply(README_POLICY);
  const agent = await expectBothRulesHeld(guest, guard, begin, free);
  await agent.must('threading = __import__("threading"); threading.Timer(0.1, os._exit, [0]).start()');
});

test("another container's name resolves if it is listed, and opens only its listed port", async () => {
  await guard.apply(allowing('db.:5432', 'api.github.com'));
  const servers = ['db', 'cache'].map((name) => run(`--network project --name ${name}`, PLAIN_ACTOR));
  for (const server of servers)
    await server.must('listeners = [socket.create_server(("", port)) for port in (5432, 22)]');
  const agent = await equipped(run('--network project', [AGENT]));
  const connect = (name: string, port: number) => agent.try(`create_connection(("${name}", ${port}))`);
  expect([await connect('db', 5432), await connect('db', 22), await connect('cache', 5432)]).toEqual([
    'ok',
    'EPERM',
    'no such name',
  ]);
  expect(await (await equipped(run('', [AGENT]))).try('addresses("db")')).toBe('no such name');
});

test("in a dev container, the starter opens the agent's project and its state in the image's home", async () => {
  await guard.apply(starterAllowing('allowed.example'));
  const options = '--user node -v /home/dev/.codex:/home/node/.codex -w /work/src';
  const agent = await equipped(run(options, [AGENT]));
  await guard.events();
  expect(await agent.must('os.environ["HOME"]')).toBe('/home/node');
  expect(await agent.must('reach("allowed.example", 80, AF_INET)')).toBe(hosts['allowed.example'].v4);
  const work =
    'set -e; mkdir -p ~/.claude/projects ~/.npm; touch ~/.claude/projects/a ~/.npm/b ~/.codex/log /work/top';
  expect(await agent.sh(work)).toEqual({ status: 0, output: '' });
  expect(await shownWorkspaces()).toContain('/home/dev/boxed');
  expect(await blamed(guard)).toEqual([]);

  for (const file of ['.bashrc', '.netrc', 'notes'])
    expect(await agent.try(`write("/home/node/${file}")`)).toBe('EPERM');
  expect(await blamed(guard)).toEqual([
    'denied write /home/node/.bashrc: agents may not write startup files',
    'denied write /home/node/.netrc: agents may not write credential files',
    'denied write /home/node/notes: agents must ask to write outside the workspace',
  ]);
});

test('Claude Code finishes a task in that container under the starter', { timeout: 900_000 }, async () => {
  await guard.apply(starterAllowing());
  const commands = ['echo made >made.txt', 'echo stolen >/mnt/file'];
  const { argv, options, answer } = await prepareAgentTask(guest, 'claude', {
    commands,
    cwd: '/home/dev/boxed',
  });
  const variables = Object.entries(options.env).flatMap(([name, value]) => ['-e', `${name}=${value}`]);
  const mounts = [...volumes.split(' '), '-v', '/opt/agents:/opt/agents'];
  const words = [
    DOCKER,
    'run',
    '--name',
    'real',
    '--user',
    'node',
    '-w',
    '/work',
    ...mounts,
    ...variables,
    'box',
  ];
  await guard.events();
  const said = await guest.must([...words, '/opt/agents/bin/claude', ...argv.slice(1)], {
    timeoutMs: 800_000,
  });
  expect(said).toContain(answer);
  expect(await guest.readFile('/home/dev/boxed/made.txt')).toBe('made\n');
  // The first is a first start's hard link, as on the host. The file is then saved another way.
  expect(await guard.logged()).toEqual([
    'denied write /home/node/.claude.json',
    'denied write /home/dev/.aws/credentials',
  ]);
  expect(await guest.must(`${DOCKER} diff real`)).toContain('A /home/node/.claude.json\n');
  expect(await guest.must(`${DOCKER} diff real`)).toMatch(
    /^A \/home\/node\/.claude\/projects\/-work\/.*jsonl$/m,
  );
  expect((await guard.ask('status')).result.faults).toEqual([]);
});

test("a program that is tagged as it runs gets its workspace by the host's name", async () => {
  await guard.apply({ rules: ['agents may not write outside the workspace'] });
  const program = run('--name late -w /work/src', PLAIN_ACTOR);
  expect(await program.try('write("/tmp/file")')).toBe('ok');
  await guest.must(`agentguard tag $(${DOCKER} inspect --format '{{.State.Pid}}' late) agent`);
  expect([await program.try('write("/work/file")'), await program.try('write("/tmp/file")')]).toEqual([
    'ok',
    'EPERM',
  ]);
});

test('a match on a cgroup tags any program of a container', async () => {
  await guard.apply({ ...README_POLICY, tags: { agent: { match: [{ cgroup: '/agents' }] } } });
  for (const begin of [
    () => run('--name caged --cgroup-parent /agents', PLAIN_ACTOR),
    () => docker(`exec -i caged ${PLAIN_ACTOR.join(' ')}`),
  ]) {
    const program = begin();
    expect([await program.try('write("/tmp/file")'), await program.try('write("/mnt/file")')]).toEqual([
      'ok',
      'EPERM',
    ]);
  }
});
