import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { newAuthority, newServerCertificate } from '../../../src/features/broker/intercept/certificates.js';
import { startIntercepting, startProxy } from './intercepting-gateway.js';
import { CERTIFICATE, SECRET, startGateway } from './running-gateway.js';

const folder = mkdtempSync(join(tmpdir(), 'agentguard-intercept-'));
afterAll(() => rmSync(folder, { recursive: true }));

const API = {
  ...{ upstream: 'https://api.example', header: 'authorization: Bearer {}', env: { key: 'KEY' } },
  ...{ intercept: true, allow: ['GET /v1/*'] },
};

describe("OpenSSL holds an authority's certificates to its own hosts", () => {
  test.each([
    ['github.com', 'github.com', 'OK'],
    ['github.com', 'api.github.com', 'excluded subtree violation'],
    ['github.com', '*.github.com', 'excluded subtree violation'],
    ['github.com', 'notgithub.com', 'permitted subtree violation'],
    ['github.com', 'bank.example', 'permitted subtree violation'],
    ['github.com', '192.0.2.1', 'excluded subtree violation'],
    ['github.com', '2001:db8::1', 'excluded subtree violation'],
    ['*.amazonaws.com', 'bucket.s3.us-east-1.amazonaws.com', 'OK'],
    ['*.amazonaws.com', 'amazonaws.com', 'permitted subtree violation'],
    ['*.amazonaws.com', 'amazonaws.com.evil.example', 'permitted subtree violation'],
    ['192.0.2.1', '192.0.2.1', 'OK'],
    ['192.0.2.1', '192.0.2.2', 'permitted subtree violation'],
    ['192.0.2.1', '2001:db8::1', 'permitted subtree violation'],
    ['192.0.2.1', 'bank.example', 'permitted subtree violation'],
    ['2001:db8::1', '2001:db8::1', 'OK'],
  ])('that of %s, signing for %s: %s', (own, signed, verdict) => {
    const authority = newAuthority([own]);
    writeFileSync(join(folder, 'authority.pem'), authority.cert);
    writeFileSync(join(folder, 'server.pem'), newServerCertificate(authority, [signed]).cert);
    const check = 'verify -x509_strict -purpose sslserver -CAfile authority.pem server.pem';
    const { stdout, stderr } = spawnSync('openssl', check.split(' '), { cwd: folder, encoding: 'utf8' });
    expect(stdout + stderr).toContain(verdict);
  });
});

test("a request for the upstream's own name gets the secret, and its reply's URLs stay as they are", async () => {
  const { send, received, uses } = await startIntercepting(API, {
    upstream: (_, response) => response.writeHead(302, { location: 'https://api.example/v1/b' }).end(SECRET),
  });
  expect(await send('GET api.example/v1/a')).toMatchObject({
    headers: { location: 'https://api.example/v1/b' },
    body: '*'.repeat(SECRET.length),
  });
  expect(received[0]?.headers).toMatchObject({ host: 'api.example', authorization: `Bearer ${SECRET}` });
  expect(uses).toMatchObject([{ secret: 'api', request: 'GET /v1/a', upstream: 'https://api.example' }]);
});

test('an upstream that is an address is served with no server name', async () => {
  const { send, origin } = await startIntercepting(
    {},
    { certificate: CERTIFICATE, grant: { intercept: true } },
  );
  expect(await send(`GET ${new URL(origin).host}/v1/messages`, { servername: '' })).toMatchObject({
    body: 'ok',
  });
});

test('no other name gets a certificate, and no other host, port or path the secret', async () => {
  const { send, received, call } = await startIntercepting(API);
  await expect(send('GET other.example/v1/a', { rejectUnauthorized: false })).rejects.toThrow();
  await expect(send('GET sub.api.example/v1/a', { rejectUnauthorized: false })).rejects.toThrow();
  expect((await send('GET api.example/v1/a', { headers: { host: 'other.example' } })).status).toBe(421);
  expect((await send('GET api.example/v1/a', { headers: { host: 'api.example:8443' } })).status).toBe(403);
  expect(
    (await send('GET api.example/v1/a', { headers: { host: 'api.example@other.example' } })).status,
  ).toBe(400);
  expect((await send('POST api.example/v1/a')).status).toBe(403);
  expect((await call('/v1/a')).status).toBe(403);
  expect(received).toEqual([]);
});

test('a neighbourhood with no lease gets no handshake, even with a copied handle', async () => {
  const { send, caller, received } = await startIntercepting(API);
  caller.lineage = [9];
  await expect(send('GET api.example/v1/a')).rejects.toThrow();
  expect(received).toEqual([]);
});

test('a request with no handle goes on as it is, with no secret, but only if the rules let the agent connect', async () => {
  const mayConnect = vi.fn().mockReturnValueOnce(false).mockReturnValue(true);
  const { send, received, uses } = await startIntercepting(API, {
    daemon: { mayConnect },
    upstream: (_, response) => response.writeHead(206, { 'set-cookie': 'a=b' }).end('part'),
  });
  const headers = { authorization: 'Bearer its-own', range: 'bytes=0-3' };
  expect((await send('GET api.example/any;where', { headers })).status).toBe(401);
  expect(received).toEqual([]);
  expect(await send('GET api.example/any;where', { headers })).toMatchObject({
    headers: { 'set-cookie': ['a=b'] },
  });
  expect(mayConnect).toHaveBeenLastCalledWith({ neighbourhood: 2, host: 'api.example', port: 443 });
  expect(received[0]?.headers).toMatchObject(headers);
  expect(JSON.stringify(received[0]?.rawHeaders)).not.toContain(SECRET);
  expect(uses.map(({ status, refusal }) => [status, refusal !== undefined])).toEqual([
    [401, true],
    [206, false],
  ]);
});

describe('a proxy', () => {
  test('is asked for the upstream, with its own login and nothing of the secret', async () => {
    const proxy = await startProxy(() => Number(new URL(origin).port));
    const credential = async () => ({
      value: SECRET,
      authorities: CERTIFICATE.cert,
      proxyLogin: 'me:password',
    });
    const { call, origin } = await startGateway({ grant: { proxy: proxy.url }, credential });
    for (const _ of [1, 2]) expect((await call('/v1/messages')).body).toBe('ok');
    expect(
      proxy.asked.map(({ url, headers }) => [url, headers['proxy-authorization'], headers['x-api-key']]),
    ).toEqual([[new URL(origin).host, `Basic ${btoa('me:password')}`, undefined]]);
  });

  test('that refuses is named in the reply', async () => {
    const proxy = await startProxy(() => 0, { status: 407 });
    const { call } = await startGateway({ grant: { proxy: proxy.url } });
    expect(await call('/v1/messages')).toMatchObject({
      status: 502,
      body: expect.stringContaining('the proxy answered 407'),
    });
  });

  test('cannot stand in for the upstream', async () => {
    const other = await startGateway();
    const proxy = await startProxy(() => Number(new URL(other.origin).port));
    const { call } = await startGateway({ grant: { proxy: proxy.url, upstream: 'https://api.example' } });
    expect(await call('/v1/messages')).toMatchObject({
      status: 502,
      body: expect.stringContaining('not trusted'),
    });
    expect(other.received).toEqual([]);
  });
});

test("a rate holds for all of a user's leases, and a refused request takes none of it", async () => {
  const { call, gateway, pass, received } = await startGateway({ grant: { rate: '2/day' } });
  const [second, others] = ['a', 'b'].map((digit) => `agh_${digit.repeat(40)}`);
  gateway.update({
    passes: [
      { ...pass, handle: second },
      { ...pass, handle: others, uid: 1001 },
    ],
  });
  const withHandle = (handle) => call('/v1/messages', { headers: { 'x-api-key': handle } });
  expect((await call('/elsewhere')).status).toBe(403);
  for (const handle of [pass.handle, second]) expect((await withHandle(handle)).status).toBe(200);
  const { status, headers } = await withHandle(second);
  expect([status, Math.round(Number(headers['retry-after']) / 3600)]).toEqual([429, 12]);
  expect((await withHandle(others)).status).toBe(200);
  expect(received).toHaveLength(3);
});

test('a grant that asks has the daemon decide what "allow" leaves out, but never an exception', async () => {
  const ask = vi.fn().mockReturnValueOnce('request 4 waits').mockReturnValue(undefined);
  const { send, received } = await startIntercepting(
    { ...API, ask: true, except: '* /admin/*' },
    { daemon: { ask } },
  );
  expect((await send('GET api.example/v1/a')).status).toBe(200);
  expect(await send('POST api.example/v2/a?x=1')).toMatchObject({
    status: 403,
    body: expect.stringContaining('request 4 waits'),
  });
  expect((await send('POST api.example/v2/a')).status).toBe(200);
  for (const line of ['GET api.example/admin/a', 'GET api.example/%41dmin/a', 'TRACE api.example/v1/a'])
    expect((await send(line)).status).toBe(403);
  expect(ask.mock.calls).toEqual(
    Array(2).fill([{ secret: 'api', neighbourhood: 2, pid: 77, requests: ['POST api.example/v2/a'] }]),
  );
  expect(received).toHaveLength(2);
});
