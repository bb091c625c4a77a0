/** The broker's commands as a person types them, and what outlasts a crash. */
import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { jsonLines } from '../support/command-line.js';
import { APPLY_TIMEOUT_MS, useGuard } from '../support/guard.js';
import { API_GRANT, act, GATEWAY_UID, statusOf, useTlsUpstream, type Variables } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const upstream = await useTlsUpstream(guest, guard);

const BASE = '/home/dev/broker-commands';
const action = (run: string[], more = {}) => ({ for: 'agents', users: 'dev', user: 'other', run, ...more });
const POLICY = {
  classifier: { mode: 'off' },
  rules: ['agents may not read /etc/hostname'],
  tags: { agent: { match: `${BASE}/helper` } },
  environment: { drop: ['KEY', 'DROPPED'] },
  secrets: { api: { ...API_GRANT, ttl: '8s' } },
  actions: {
    greet: action(['/bin/sh', '-c', 'echo "hello $1"; echo warned >&2; exit 5', 'sh', '{name}'], {
      args: { name: {} },
    }),
    linger: action(['/bin/sh', '-c', 'setsid sleep 600 & sleep 600'], { timeout: '6s' }),
    wait: action(['/bin/sh', '-c', 'setsid sleep 600 & sleep 600']),
    flood: action(['/usr/bin/head', '-c', '5M', '/dev/zero']),
    replaceable: action([`${BASE}/helper`]),
    unrunnable: action(['/etc/passwd']),
    nobodys: action(['/usr/bin/true'], { user: 'absent' }),
  },
};
const asDev = { user: 'dev', cwd: BASE };
await guest.must(`rm -rf ${BASE}; mkdir ${BASE}; cp /usr/bin/bash ${BASE}/helper`, { user: 'dev' });
await guest.writeFile(`${BASE}/policy.yaml`, JSON.stringify(POLICY), { user: 'dev' });
afterAll(async () => void (await guest.must(`rm -rf ${BASE}`)));
await guard.apply({ rules: [] });

const refusal = (status: number, words: string) => ({ status, stderr: expect.stringContaining(words) });

test("apply shows a grant from a user's file, and asks", async () => {
  const unasked = await guest.exec('agentguard apply', { cwd: BASE });
  expect(unasked).toMatchObject({ ...refusal(1, '--yes'), stdout: expect.stringContaining('+ secret api') });
  expect(unasked.stderr).toContain('warning: the secret "api" has no value');
  expect((await guest.exec(`pgrep -u ${GATEWAY_UID}`)).status).toBe(1);
  await guest.must('agentguard apply --yes', { cwd: BASE });
});

test("the machine's secrets are added, listed and removed by root alone, and never shown", async () => {
  const agent = await guard.agent();
  const variables: Variables = await act(agent, 'lease');
  expect(await act(agent, 'call', [variables.URL, variables.KEY, 'GET /v1/echo'])).toMatchObject({
    status: 502,
    body: expect.stringContaining('secret add api'),
  });
  expect(await guest.exec('agentguard secret add other </etc/hostname', asDev)).toMatchObject(
    refusal(3, 'needs root'),
  );
  const inArgv = await guest.exec(['agentguard', 'secret', 'add', 'api', 'misplaced-value']);
  expect(inArgv).toMatchObject(refusal(2, 'standard input'));
  expect(inArgv.stderr).not.toContain('misplaced-value');

  const typing = guest.spawn('agentguard secret add api', { terminal: { rows: 24, columns: 80 } });
  await guest.waitFor(() => typing.stdout.includes('not shown'));
  typing.write(`${upstream.key}\r`);
  expect(await typing.wait()).toMatchObject({ status: 0, stdout: expect.not.stringContaining(upstream.key) });
  expect(await statusOf(agent, variables)).toBe(200);
  const rootAgent = await guard.agent({ user: 'root' });
  expect(await rootAgent.try('read("/var/lib/agentguard/secrets/api.json")')).toBe('EPERM');
  expect(await guard.untagged().try('read("/var/lib/agentguard/secrets/api.json")')).toBe('EACCES');

  await guest.must('agentguard secret remove api');
  expect(await statusOf(agent, variables)).toBe(502);
  await guest.writeFile('/root/tls-upstream/vault', 'dummy-expired-value\n');
  await guest.must('agentguard secret add api --from-command -- cat /root/tls-upstream/vault');
  expect(await statusOf(agent, variables)).toBe(401);
  await guest.writeFile('/root/tls-upstream/vault', upstream.key);
  await guest.waitFor(async () => (await statusOf(agent, variables)) === 200);
  expect(jsonLines(await guest.must('agentguard secret list --json'))).toEqual([
    {
      name: 'api',
      source: 'command',
      program: '/usr/bin/cat',
      addedAt: expect.any(String),
      usedBy: ['gateway'],
    },
  ]);
});

test('run and lease set a handle in place of the real key, and the lease ends with its neighbourhood', async () => {
  const inside = `echo $KEY $DROPPED; unset KEY; eval "$(agentguard lease)"; echo $KEY
    curl -sS -H "x-api-key: $KEY" $URL/v1/echo; echo; agentguard lease list --json`;
  const env = { KEY: 'real', URL: 'https://real.example', DROPPED: 'real' };
  const output = await guest.must(['agentguard', 'run', '--', 'bash', '-c', inside], { ...asDev, env });
  const [given, leased, reply, listed = ''] = output.split('\n');
  expect([given, reply]).toEqual([
    expect.stringMatching(/^agh_\w+$/),
    expect.stringContaining('you sent ***'),
  ]);
  expect(leased).toBe(given);
  const { id } = JSON.parse(listed);
  await guest.waitFor(async () =>
    (await guard.ask('leases')).result.every((each: { id: number }) => each.id !== id),
  );
  const othersKey = await guest.exec('agentguard run -- printenv KEY', { user: 'other' });
  expect(othersKey).toMatchObject({ status: 1, stdout: '' });
});

test('a matched agent gets nothing, even by declaring itself, and ps names what it inherited', async () => {
  const inside = 'agentguard lease api; echo $?; agentguard run -- printenv KEY; echo $?; read';
  const env = { SOME_TOKEN: 'dummy-token-value', DROPPED: 'x' };
  const matched = guest.spawn([`${BASE}/helper`, '-c', inside], { ...asDev, env });
  expect([await matched.readLine(), await matched.readLine()]).toEqual(['1', '1']);
  expect(matched.stderr).toContain('is limited and lacks it');
  expect(jsonLines(await guest.must('agentguard ps --json', asDev))).toContainEqual(
    expect.objectContaining({ pid: await matched.pid(), inheritedSecrets: ['DROPPED', 'SOME_TOKEN'] }),
  );
  matched.endInput();
});

test("do gives the action's output and status, and kills all of it at its time limit", async () => {
  const agent = await guard.agent();
  const greeted = await agent.sh('agentguard do greet name=you');
  expect(greeted).toEqual({
    status: 5,
    output: expect.stringMatching(/hello you.*status 5; receipt \d+\n$/s),
  });
  const [id] = /\d+(?=\n$)/.exec(greeted.output) ?? [];
  expect(await guest.must(`agentguard receipts show ${id}`, asDev)).toContain('action:greet');
  expect(await guest.exec('agentguard do greet name=you', asDev)).toMatchObject(refusal(1, 'agentguard run'));

  expect(await agent.sh('agentguard do linger')).toMatchObject({ status: 124 });
  await guest.waitFor('! pgrep -u other -x sleep');
  const flooded = await agent.must(
    'reply = __import__("broker_acts").do("flood"); [reply["exit"], reply["truncated"], len(reply["stdout"])]',
  );
  expect(flooded).toEqual([0, true, 4 << 20]);
  for (const [name, words] of Object.entries({
    replaceable: 'other than root',
    unrunnable: 'ermission',
    nobodys: 'no user',
  }))
    expect(await act(agent, 'do', [name])).toMatchObject({
      kind: 'cannot',
      error: expect.stringContaining(words),
    });
});

test('a handle outlasts the gateway and the daemon, and a revocation does too; an action does not', async () => {
  const [agent, revoked] = await Promise.all([guard.agent(), guard.agent()]);
  const [variables, old]: [Variables, Variables] = await Promise.all([
    act(agent, 'lease'),
    act(revoked, 'lease'),
  ]);
  const [{ id }] = (await revoked.must('ask("leases")')).result;
  await guest.must(`agentguard lease revoke ${id}`, asDev);
  const works = () =>
    statusOf(agent, variables).then(
      (status) => status === 200,
      () => false,
    );

  await guest.must(`kill -STOP $(pgrep -u ${GATEWAY_UID})`);
  await guest.waitFor(works);
  expect((await guard.ask('status')).result.faults).toContain('gateway restart: it stopped answering');

  const waiting = agent.must('ask("do", action="wait", args=[])').catch(() => {});
  await guest.waitFor('test $(pgrep -c -u other -x sleep) = 2');
  await guest.must(`kill -9 ${(await guard.ask('status')).result.daemonPid}`);
  await Promise.all([waiting, guest.waitFor(`! pgrep -u ${GATEWAY_UID}`)]);
  await expect(statusOf(agent, variables)).rejects.toThrow('ECONNREFUSED');
  await guest.must('agentguard apply', { cwd: BASE, timeoutMs: APPLY_TIMEOUT_MS });
  expect([await statusOf(agent, variables), await statusOf(revoked, old)]).toEqual([200, 401]);
  await guest.waitFor('! pgrep -u other -x sleep');
  expect((await guard.ask('status')).result.faults).toEqual([]);
});
