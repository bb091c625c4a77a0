import { afterAll, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { py, useGuard } from '../support/guard.js';
import {
  API_GRANT,
  act,
  GATEWAY_UID,
  statusOf,
  UPSTREAM_PORT,
  useTlsUpstream,
  type Variables,
} from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const upstream = await useTlsUpstream(guest, guard);

const DEPLOY = '/opt/deploy';
const POLICY = {
  rules: ['agents may not connect outside github.com', 'agents and dev tools may not read /etc/hostname'],
  secrets: { api: API_GRANT },
  actions: {
    deploy: {
      ...{ for: 'agents', groups: ['sudo'], user: 'other', secrets: { PLAIN: 'api' } },
      run: [DEPLOY, '{env}', '{note}'],
      args: { env: { enum: ['staging'] }, note: { default: 'none' } },
    },
  },
};
await guest.writeFile(
  DEPLOY,
  `#!/bin/sh
printf '%s\\n' "$(id -un) $(id -Gn) $(cat /etc/hostname) $AGENTGUARD_CALLER" "$@"
/usr/bin/echo "token \${#PLAIN} $PLAIN" >&2
setsid sleep 600 &
exit 7
`,
  { mode: 0o755 },
);
afterAll(async () => void (await guest.must(`rm ${DEPLOY}`)));
await Promise.all([upstream.addSecret('api'), guard.apply(POLICY)]);

const [agent, neighbour, othersAgent] = await Promise.all([
  guard.agent(),
  guard.agent(),
  guard.agent({ user: 'other' }),
]);
const variables: Variables = await act(agent, 'lease');
const mask = '*'.repeat(upstream.key.length);
const leaseAnswer = (actor: Actor) => actor.must('ask("lease", secrets=["api"])');
const gatewayProcesses = async () => (await guest.exec(['pgrep', '-u', String(GATEWAY_UID)])).stdout.trim();

describe('the gateway', () => {
  test('an agent under an allowlist reaches it and nothing else, and never sees the key', async () => {
    const reply = await act(agent, 'call', [variables.URL, variables.KEY, 'GET /v1/echo']);
    expect(reply).toEqual({ status: 200, body: `you sent ${mask}` });
    expect(await upstream.requests()).toMatchObject([
      { hasKey: true, headers: expect.not.stringContaining(variables.KEY) },
    ]);
    expect(await agent.try(`socket.create_connection(("198.51.100.10", ${UPSTREAM_PORT}))`)).toBe('EPERM');
    await guard.root.must('beside = socket.create_server(("127.0.0.1", 791))');
    expect(await agent.try('socket.create_connection(("127.0.0.1", 791))')).toBe('EPERM');
    await guard.root.must('beside.close()');
  });

  test('it has no root and no account, and its memory is closed even to its own uid', async () => {
    const pid = await gatewayProcesses();
    const status = await guest.readFile(`/proc/${pid}/status`);
    expect(status).toMatch(
      new RegExp(`Gid:(\t${GATEWAY_UID}){4}.*Groups:\\s+N.*CapPrm:\t0+\n.*NoNewPrivs:\t1`, 's'),
    );
    expect(await guard.root.must(`os.stat("/proc/${pid}/environ").st_uid`)).toBe(0);
  });

  test('a handle fails from another neighbourhood, from no neighbourhood and outside its paths', async () => {
    expect(await statusOf(neighbour, variables)).toBe(403);
    expect(await statusOf(agent, variables, 'GET /v1/keys')).toBe(403);
    expect(await statusOf(agent, variables, 'POST /v1/echo')).toBe(403);
    expect(await upstream.requests()).toEqual([]);

    const fromOnePort = async (actor: Actor) =>
      (await act(actor, 'call', [variables.URL, variables.KEY, 'GET /v1/echo', 20790])).status;
    expect([await fromOnePort(agent), await fromOnePort(guard.root)]).toEqual([200, 403]);
    expect(await upstream.requests()).toHaveLength(1);
  });

  test('declaring the tag gives nothing to another user, nor inside a limited neighbourhood that lacks it', async () => {
    expect(await act(othersAgent, 'lease')).toEqual({});
    expect(await leaseAnswer(othersAgent)).toMatchObject({
      kind: 'no',
      error: expect.stringContaining('user other'),
    });
    const nested = await guard.agent({ tag: 'dev tool' });
    await nested.must('join()');
    expect(await leaseAnswer(nested)).toMatchObject({
      kind: 'no',
      error: expect.stringContaining('lacks it'),
    });
  });

  test('a revoked handle fails and is not replaced, while another goes on', async () => {
    const own: Variables = await act(neighbour, 'lease');
    const [{ id }] = (await neighbour.must('ask("leases")')).result;
    expect(await statusOf(neighbour, own)).toBe(200);
    for (const stranger of [agent, othersAgent])
      expect(await stranger.must(`ask("revoke", id=${id})`)).toMatchObject({ kind: 'usage' });
    await guard.ask('revoke', { id });
    expect([await statusOf(neighbour, own), await statusOf(agent, variables)]).toEqual([401, 200]);
    expect(await leaseAnswer(neighbour)).toMatchObject({
      kind: 'no',
      error: expect.stringContaining('revoked'),
    });
  });

  test('each use is journalled', async () => {
    const uses = async () =>
      (await guard.record(agent.neighbourhood))
        .filter(({ action }) => action === 'secret')
        .flatMap(({ verdict, target, count }) => Array(count).fill(`${verdict} ${target}`));
    await guest.waitFor(async () => (await uses()).length >= 6);
    expect((await uses()).sort()).toEqual([
      ...Array(3).fill('allowed api: GET /v1/echo'),
      ...['denied api: GET /v1/echo', 'denied api: GET /v1/keys', 'denied api: POST /v1/echo'],
    ]);
  });
});

test('an event names the upstream, the status and a program that has exited, and only refusals are in the default log', async () => {
  const caller = await guard.agent();
  const { URL: url, KEY: key }: Variables = await act(caller, 'lease');
  await caller.sh(`for path in echo keys; do curl -s -H 'x-api-key: ${key}' ${url}/v1/$path; done`);
  const logged = async (filter: object) =>
    (await guard.ask('log', { neighbourhood: caller.neighbourhood, ...filter })).items.filter(
      ({ action }: { action: string }) => action === 'secret',
    );
  const use = (status: number) => ({
    exe: '/usr/bin/curl',
    detail: expect.stringContaining(`to ${API_GRANT.upstream}, status ${status}`),
  });
  await guest.waitFor(async () => (await logged({ all: true })).length === 2);
  expect(await logged({ all: true })).toMatchObject([use(200), use(403)]);
  expect(await logged({})).toMatchObject([use(403)]);
});

describe('an action', () => {
  test('runs outside the neighbourhood as its user, and gives back a receipt and no secret', async () => {
    const outcome = await act(agent, 'do', ['deploy', 'env=staging', 'note=a b; $(id)']);
    const hostname = (await guest.readFile('/etc/hostname')).trim();
    expect(outcome).toMatchObject({
      exit: 7,
      stdout: `other other ${hostname} dev\nstaging\na b; $(id)\n`,
      stderr: `token ${mask.length} ${mask}\n`,
      receipt: {
        ...{
          exit: 7,
          user: 'other',
          script: DEPLOY,
          tags: ['action:deploy'],
          lineage: [outcome.neighbourhood],
        },
        argv: ['/bin/sh', DEPLOY, 'staging', 'a b; $(id)'],
        envNames: ['AGENTGUARD_CALLER', 'HOME', 'LANG', 'LOGNAME', 'PATH', 'PLAIN', 'USER'],
      },
    });
    expect(await agent.try('read("/etc/hostname")')).toBe('EPERM');
    await guest.waitFor('! pgrep -u other -x sleep');

    const { items: receipts } = await guard.ask('receipts', { since: outcome.receipt.start });
    expect(receipts).toContainEqual(
      expect.objectContaining({ exe: '/usr/bin/echo', neighbourhood: outcome.neighbourhood }),
    );
    expect(JSON.stringify(receipts)).not.toContain(upstream.key);
    expect(await guard.record(agent.neighbourhood)).toContainEqual(
      expect.objectContaining({ verdict: 'allowed', action: 'do', target: 'deploy' }),
    );
  });

  test('is refused to others, and with arguments outside its schema', async () => {
    for (const caller of [othersAgent, guard.root])
      expect(await act(caller, 'do', ['deploy', 'env=staging'])).toMatchObject({ kind: 'no', stdout: '' });
    for (const args of [['env=production'], ['env=staging', 'note=--force']])
      expect(await act(agent, 'do', ['deploy', ...args])).toMatchObject({ kind: 'usage', stdout: '' });
  });
});

test('a dry run grants nothing, and leases and the gateway end with the grant', async () => {
  await guard.apply({ ...POLICY, secrets: { api: { ...API_GRANT, users: ['other'] } } }, { audit: true });
  expect(await act(othersAgent, 'lease')).toEqual({});
  expect(await statusOf(agent, variables)).toBe(200);

  await guard.apply({ rules: POLICY.rules });
  expect(await gatewayProcesses()).toBe('');
  expect((await agent.must('ask("leases")')).result).toEqual([]);
  const address = py(['127.0.0.1', Number(new URL(variables.URL).port)]);
  expect(await othersAgent.try(`socket.create_server(tuple(${address}))`)).toBe('EACCES');
  await guard.root.must(`squatter = socket.create_server(tuple(${address}))`);
  expect(await agent.try(`socket.create_connection(tuple(${address}))`)).toBe('EPERM');
  await guard.root.must('squatter.close()');
});
