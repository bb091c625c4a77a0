/** The kernel's and the daemon's parts of `intercept`, the key agent, users' own values and grants that ask. */
import { expect, test } from 'vitest';
import { granted, reply } from '../asking/support.js';
import { useGuest } from '../harness/index.js';
import { hosts, ports } from '../mocks/network.js';
import type { Actor } from '../support/actor.js';
import { py, useGuard } from '../support/guard.js';
import { AUTHORITY, act, CLUSTER, UPSTREAM_PORT, useSshServers, useTlsUpstream } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const upstream = await useTlsUpstream(guest, guard);
const ssh = await useSshServers(guest);
await guest.mocks.forwardHttps(UPSTREAM_PORT);
await guest.mocks.setDns({ 'allowed.example': { a: [hosts['github.com'].v4] } });

const UPSTREAMS_OWN = '/tmp/upstream.pem';
await guest.must(['cp', AUTHORITY, UPSTREAMS_OWN]);

const TERMS = {
  users: ['dev', 'other'],
  ca: AUTHORITY,
  header: 'x-api-key',
  intercept: true,
  allow: 'GET /v1/echo',
};
const SECRETS = {
  api: { ...TERMS, upstream: 'https://github.com', env: { key: 'KEY' }, ask: true },
  cluster: { ...TERMS, upstream: CLUSTER, env: { key: 'CLUSTER_KEY' } },
  signer: ssh.grant,
};
const allowing = (...entries: string[]) => ({
  lists: { open: entries },
  rules: ['agents may not connect outside open', 'agents may not connect to control sockets'],
  secrets: SECRETS,
});
const POLICY = allowing(
  'allowed.example:443',
  'github.com:22',
  `github.com:${ports.tcpSink}`,
  'other.example:22',
);
await guard.apply(POLICY);

const person = guard.untagged();
await granted(person, 'storeOwnSecret', { name: 'signer', value: await guest.readFile(ssh.keyFile) });
for (const name of ['api', 'cluster']) await granted(person, 'storeOwnSecret', { name, value: upstream.key });

async function leasing(starting: Promise<Actor>): Promise<Actor> {
  const actor = await starting;
  await actor.must(`os.environ.update(${py(await act(actor, 'lease'))})`);
  return actor;
}

/** The body, or curl's exit status. By default it trusts the gateway's authorities alone. */
async function get(
  actor: Actor,
  url: string,
  { key = '$KEY', trusts = '/run/agentguard/clients/authorities.pem' } = {},
) {
  const { status, output } = await actor.sh(`curl -s --cacert ${trusts} -H "x-api-key: ${key}" ${url}`);
  return status === 0 ? output : status;
}

const [UNKNOWN_HOST, UNTRUSTED] = [6, 60];
const ECHO = 'https://github.com/v1/echo';
const MASKED = `you sent ${'*'.repeat(upstream.key.length)}`;
const agent = await leasing(guard.agent());

test("the upstream's own name or address reaches the gateway, from the lease's neighbourhood and those in it", async () => {
  expect(await get(agent, ECHO)).toBe(MASKED);
  expect(await get(agent, `${CLUSTER}/v1/echo`, { key: '$CLUSTER_KEY' })).toBe(MASKED);
  const nested = await leasing(guard.agent());
  await nested.must('join(tag="dev tool")');
  expect(await get(nested, ECHO)).toBe(MASKED);
  expect((await guard.logged()).filter((line) => !line.startsWith('allowed lease'))).toEqual([]);
});

test('nothing else is decrypted: not a site on the same address, another port, or a person', async () => {
  const direct = { key: 'none', trusts: UPSTREAMS_OWN };
  expect(await get(agent, 'https://allowed.example/public', direct)).toBe('for anyone');
  expect(await get(agent, 'https://allowed.example/public')).toBe(UNTRUSTED);
  expect(await get(person, 'https://github.com/public', direct)).toBe('for anyone');
  const peer = (port: number) => `socket.create_connection(("github.com", ${port})).getpeername()[0]`;
  expect(await agent.must(peer(ports.tcpSink))).toBe(hosts['github.com'].v4);
  expect(await agent.try(peer(8080))).toBe('EPERM');
  expect(await guard.logged()).toEqual(['denied connect github.com:8080']);
});

test("a name that no server knows is intercepted, and its other ports reach none of this machine's", async () => {
  await guest.mocks.setDns({ 'api.github.com': null });
  const api = { ...SECRETS.api, upstream: 'https://api.github.com' };
  await guard.apply({ ...allowing('127.0.0.0/8'), secrets: { ...SECRETS, api } });
  await person.must('local = socket.create_server(("", 8123))');
  expect(await get(agent, 'https://api.github.com/v1/echo')).toContain('could not be reached');
  expect(await agent.try('socket.create_connection(("api.github.com", 8123))')).toBe('ECONNREFUSED');
  await guard.apply(POLICY);
});

test('a copied handle is useless, and a value serves only the user who stored it', async () => {
  const key = await agent.must('os.environ["KEY"]');
  const [neighbour, stranger] = await Promise.all([
    leasing(guard.agent()),
    leasing(guard.agent({ user: 'other' })),
  ]);
  await upstream.requests();
  expect(await get(neighbour, ECHO, { key })).toContain('does not work from another neighbourhood');
  expect(await get(stranger, ECHO)).toContain('has no value');
  expect(await upstream.requests()).toEqual([]);
  expect(await get(person, ECHO, { key, trusts: UPSTREAMS_OWN })).toBe('wrong key');
  expect(await reply(agent, 'storeOwnSecret', { name: 'api', value: 'its-own-value' })).toHaveProperty(
    'error',
  );
  expect(
    await reply(guard.untagged({ user: 'other' }), 'storeOwnSecret', { name: 'signer', value: 'a-value-1' }),
  ).toMatchObject({
    error: expect.stringContaining('grants you no secret'),
  });
  await guard.logged();
});

test('a request outside "allow" waits for a person, whose approval covers that request in that tree', async () => {
  const OTHER = 'https://github.com/v2/echo';
  const refusal = await get(agent, OTHER);
  const [request] = (await granted(person, 'requests')).requests.filter(
    ({ neighbourhood }) => neighbourhood === agent.neighbourhood,
  );
  expect(request).toMatchObject({
    target: 'api: GET github.com/v2/echo',
    rule: 'secret api',
    neighbourhood: agent.neighbourhood,
  });
  expect(refusal).toContain(`agentguard allow ${request?.id}`);
  expect(await reply(agent, 'allow', { id: request?.id })).toHaveProperty('error');

  const { approval } = await granted(person, 'allow', { id: request?.id });
  expect(await get(agent, OTHER)).toBe(MASKED);
  expect(await get(agent, 'https://github.com/v3/echo')).toContain('does not allow');
  expect(await get(await leasing(guard.agent()), OTHER)).toContain('does not allow');
  await granted(person, 'revokeApproval', { id: approval?.id });
  expect(await get(agent, OTHER)).toContain('does not allow');
  await guard.logged();
});

test("ssh signs in to the grant's host, and to no other that takes the same key", async () => {
  const login = (actor: Actor, host: string) => actor.sh(`ssh -o BatchMode=yes ${host} echo signed in`);
  expect(await login(agent, 'github.com')).toMatchObject({
    status: 0,
    output: expect.stringContaining('signed in'),
  });
  expect(await login(agent, 'other.example')).toMatchObject({
    status: 255,
    output: expect.stringContaining('agent refused'),
  });
  // The gateway reports its uses in batches.
  await guest.waitFor(async () =>
    (await guard.record(agent.neighbourhood)).some(({ target }) => target === 'signer: ssh'),
  );
  expect(await guard.events()).toMatchObject([
    { target: 'signer: ssh', because: expect.stringContaining('no host of the grant') },
  ]);
  const socket = await agent.must('os.environ["SSH_AUTH_SOCK"]');
  expect((await person.sh(`SSH_AUTH_SOCK=${socket} ssh-add -l`)).output).not.toContain('ED25519');
});

test('with no handle, the host is as open as the rules leave it', async () => {
  const anonymously = () => get(agent, 'https://github.com/public', { key: 'none' });
  expect(await anonymously()).toContain('the rules allow no other connection');
  await guard.apply(allowing('github.com:443'));
  await upstream.requests();
  expect(await anonymously()).toBe('for anyone');
  expect(await upstream.requests()).toMatchObject([{ hasKey: false }]);
});

test("it needs no rule, and even root inside cannot read the authority's key", async () => {
  await guard.apply({ rules: [], secrets: { api: { ...SECRETS.api, users: ['dev', 'root'] } } });
  expect(await get(agent, ECHO)).toBe(MASKED);
  const reading = 'read("/run/agentguard/handover/authorities/1")';
  expect(await guard.root.must(reading)).toContain('PRIVATE KEY');
  expect(await (await guard.agent({ user: 'root' })).try(reading)).toBe('EPERM');
});

test('once the lease ends, the name leads where it did', async () => {
  await guard.apply(allowing('allowed.example:443'));
  const own = await leasing(guard.agent());
  expect(await get(own, ECHO)).toBe(MASKED);
  for (const { id } of await granted(own, 'leases')) await guard.ask('revoke', { id });
  expect(await get(own, ECHO)).toBe(UNKNOWN_HOST);
  expect(await own.try(`socket.create_connection(("${new URL(CLUSTER).hostname}", ${UPSTREAM_PORT}))`)).toBe(
    'EPERM',
  );
});
