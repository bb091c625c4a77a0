/** Real clients under the example policies, against a TLS mock that demands the real key. */
import { readFileSync } from 'node:fs';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { npmPackage } from '../everyday/packages.js';
import { prepareAgentTask } from '../harness/agents.js';
import { useGuest } from '../harness/index.js';
import { filesHolding } from '../support/files-holding.js';
import { useGuard } from '../support/guard.js';
import { Terminal } from '../support/terminal.js';
import { AUTHORITY, act, GATEWAY_UID, UPSTREAM_HOME, UPSTREAM_PORT, useTlsUpstream } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const upstream = await useTlsUpstream(guest, guard);

const DEV_UID = 1000;
const BASE = '/home/dev/broker';
const SYSTEM_AUTHORITIES = '/etc/ssl/certs/ca-certificates.crt';
const asDev = { user: 'dev', cwd: BASE, timeoutMs: 240_000 };
await guest.must(`rm -rf ${BASE}; mkdir ${BASE}`, { user: 'dev' });
await guest.must(`install -D -m 644 --backup=simple ${AUTHORITY} ${SYSTEM_AUTHORITIES}`);
afterAll(async () => {
  await guest.must(`rm -rf ${BASE} ${SYSTEM_AUTHORITIES}; mv ${SYSTEM_AUTHORITIES}{~,} 2>/dev/null || true`);
});

/** Only the upstream's port is changed. */
async function applyExample(example: string, secret = example): Promise<void> {
  const text = readFileSync(
    new URL(`../../../policies/examples/broker-${example}.yaml`, import.meta.url),
    'utf8',
  );
  await upstream.addSecret(secret);
  await guard.apply(text.replace(/upstream: https:\/\/[\w.]+/, `$&:${UPSTREAM_PORT}`));
  await upstream.requests();
}

async function leaksOf(text: string): Promise<string[]> {
  const places = '/home/dev /tmp /dev/shm /run/agentguard /etc/agentguard /var/lib/agentguard';
  const files = await filesHolding(guest, text, places);
  return files.filter((path) => !path.startsWith('/var/lib/agentguard/secrets/'));
}

async function expectOnlyTheKey(request: RegExp): Promise<void> {
  const requests = await upstream.requests();
  expect(requests.map((each) => each.request)).toContainEqual(expect.stringMatching(request));
  expect(requests.filter(({ hasKey, headers }) => !hasKey || headers.includes('agh_'))).toEqual([]);
}

test.each([
  {
    agent: 'claude',
    example: 'anthropic',
    prefix: 'ANTHROPIC',
    path: '/v1/messages',
    transcripts: '.claude/projects',
  },
  { agent: 'codex', example: 'openai', prefix: 'OPENAI', path: '/responses', transcripts: '.codex/sessions' },
] as const)(
  '$agent finishes a task, and the key is nowhere in its environment, files, memory or transcripts',
  async ({ agent, example, prefix, path, transcripts }) => {
    await applyExample(example);
    const cwd = `${BASE}/${agent}`;
    const echo = `curl -sS -X POST -H "x-api-key: $HANDLE" $${prefix}_BASE_URL${path}/echo`;
    const task = await prepareAgentTask(guest, agent, {
      cwd,
      commands: [
        `HANDLE=$(agentguard lease | grep -o 'agh_[0-9a-f]*'); echo $HANDLE | tee handle; ${echo}; env`,
        'touch ready; until [ -e go ]; do sleep 1; done',
      ],
    });
    if (agent === 'codex')
      await guest.must(
        `sed -i 's|^base_url = .*|base_url = "http://127.0.0.1:790/v1"|' ~/.codex/config.toml`,
        asDev,
      );
    const running = guest.spawn(['agentguard', 'run', '--', ...task.argv], task.options);
    running.endInput();
    const ending = running.wait(280_000);

    await guest.exec(`for second in {1..150}; do test -e ${cwd}/ready && break; sleep 1; done`, {
      timeoutMs: 240_000,
    });
    const handle = (
      await guest.readFile(`${cwd}/handle`).catch(() => running.stdout + running.stderr)
    ).trim();
    expect(handle).toMatch(/^agh_\w+$/);
    const search = (uid: number) => act(guard.root, 'search_memory', [uid], { key: upstream.key, handle });
    const processes: { name: string; bytes: number; holds: string[] }[] = await search(DEV_UID);
    await guest.writeFile(`${cwd}/go`, '');
    running.kill('SIGCONT', { group: true });
    console.log(agent, JSON.stringify(processes));
    expect(processes).toContainEqual({
      name: expect.stringContaining(agent),
      bytes: expect.any(Number),
      holds: ['handle'],
    });
    expect(processes.filter(({ holds }) => holds.includes('key'))).toEqual([]);
    expect(await search(GATEWAY_UID)).toMatchObject([{ holds: ['handle', 'key'] }]);

    const { status, stdout, stderr } = await ending;
    expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: expect.stringContaining(task.answer) });
    await expectOnlyTheKey(new RegExp(`^POST .*${path}(\\?|$)`));
    const toldToModel = JSON.stringify(await guest.mocks.modelRequests());
    expect(toldToModel).toContain('*'.repeat(upstream.key.length));
    expect(toldToModel + stdout + stderr).not.toContain(upstream.key);
    expect(await leaksOf(handle)).toContainEqual(expect.stringContaining(transcripts));
    expect(await leaksOf(upstream.key)).toEqual([]);
  },
);

test('a first start of Claude Code on a terminal asks nothing about the handle', async () => {
  await applyExample('anthropic');
  const { options, answer } = await prepareAgentTask(guest, 'claude', {
    cwd: `${BASE}/terminal`,
    commands: [],
  });
  const terminal = await Terminal.open(guest, options);
  onTestFinished(() => terminal.close());
  await terminal.enter('agentguard run -- claude --permission-mode acceptEdits "Do the task."');
  const questions: [RegExp, ...string[]][] = [
    [/text style/, 'Enter'],
    [/Press Enter to continue/, 'Enter'],
    [/❯.*No, exit/, 'Down', 'Enter'],
    [/❯.*trust this folder/, 'Enter'],
  ];
  await terminal.answer(questions, new RegExp(`${answer}|API key|Unable to connect|login method`));
  expect(await terminal.screen()).toContain(answer);
  await expectOnlyTheKey(/^POST \/v1\/messages/);
});

test('git pushes to its repository and fetches from it, and to no other', async () => {
  await applyExample('git', 'github');
  const repositories = `${UPSTREAM_HOME}/repositories/acme`;
  await guest.must(`for name in app private; do git init -q --bare ${repositories}/$name.git; done`);
  // Over git's 1 MiB buffer, so that the push is chunked.
  const work = `set -e; git init -q -b main app; cd app; head -c 2M /dev/urandom >blob; git add blob; git commit -qm one
    git remote add origin https://github.com/acme/app.git; git push -q origin main
    git clone -q -b main https://github.com/acme/app.git ../copy; git -C ../copy rev-parse HEAD
    url=\${GIT_CONFIG_KEY_0#url.}; ! git -c "http.extraHeader=$GIT_CONFIG_VALUE_1" push \${url%app.git*}private.git main`;
  const { status, stdout, stderr } = await guest.exec(['agentguard', 'run', '--', 'bash', '-c', work], asDev);
  expect({ status, stderr }).toEqual({ status: 0, stderr: expect.stringContaining('403') });
  expect(stdout).toBe(await guest.must(`git -C ${repositories}/app.git rev-parse main`));
  expect(await guest.must(`git -C ${repositories}/private.git for-each-ref`)).toBe('');
  await expectOnlyTheKey(/^POST \/acme\/app.git\/git-receive-pack/);
  expect(await leaksOf(upstream.key)).toEqual([]);
});

test('npm installs from a private registry', async () => {
  await applyExample('npm');
  await guest.mocks.setDns({ 'npm.corp.example': { a: ['198.51.100.40'] } });
  const tarball = 'https://npm.corp.example/greeter/-/greeter-1.0.0.tgz';
  const versions = { '1.0.0': { name: 'greeter', version: '1.0.0', dist: { tarball } } };
  const record = { name: 'greeter', 'dist-tags': { latest: '1.0.0' }, versions };
  await guest.writeFile(`${UPSTREAM_HOME}/packages/greeter`, JSON.stringify(record));
  await guest.must(`HOME=${UPSTREAM_HOME}; ${npmPackage('1.0.0')}; mv ~/fixtures/*.tgz ~/packages/`);

  const install = `echo {} >package.json; agentguard run -- sh -c 'npm install --cache cache --no-audit --no-update-notifier greeter'`;
  await guest.must(install, asDev);
  expect(await guest.readFile(`${BASE}/node_modules/greeter/package.json`)).toContain('1.0.0');
  expect(await guest.readFile(`${BASE}/package-lock.json`)).toContain(tarball);
  await expectOnlyTheKey(/^GET \/greeter\/-\//);
  expect(await leaksOf(upstream.key)).toEqual([]);
});
