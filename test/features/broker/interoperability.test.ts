/** What ordinary servers and clients send, through a gateway on loopback. */
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { clientSettingsOf } from '../../../src/features/broker/variables.js';
import type { SecretGrant } from '../../../src/policy/model.js';
import { policyOf } from '../../policy/support.js';
import { scratch } from '../../sys/scratch.js';
import { SECRET, startGateway } from './running-gateway.js';

const example = (name: string) =>
  policyOf(readFileSync(new URL(`../../../policies/examples/broker-${name}.yaml`, import.meta.url), 'utf8'));

test('every page of a paged reply comes through the gateway', async () => {
  const { call, origin, port } = await startGateway({
    upstream({ url = '' }, response) {
      const page = Number(url.split('=')[1]);
      const next = `<${origin}/v1/messages?page=${page + 1}>; rel="next", `;
      response
        .setHeader('link', `${page < 3 ? next : ''}<https://docs.example/a>; rel="help"`)
        .end(`${page}`);
    },
  });
  const pages: string[] = [];
  for (let path: string | undefined = '/v1/messages?page=1'; path; ) {
    const { body, headers } = await call(path);
    pages.push(body);
    expect(headers.link).toContain('<https://docs.example/a>');
    path = new RegExp(`^<http://127.0.0.1:${port}(.*?)>; rel="next"`).exec(String(headers.link))?.[1];
  }
  expect(pages).toEqual(['1', '2', '3']);
});

test("any header that is one of the upstream's URLs leads back to the gateway", async () => {
  const { call, origin, port } = await startGateway({
    upstream: (_, response) =>
      response
        .writeHead(202, {
          'operation-location': `${origin}/v1/jobs/1#a`,
          location: `${origin.replace('https:', '')}/v1/b`,
          'content-location': '/v1/c',
          'access-control-allow-origin': origin,
        })
        .end(),
  });
  expect((await call('/v1/messages')).headers).toMatchObject({
    'operation-location': `http://127.0.0.1:${port}/v1/jobs/1#a`,
    location: `http://127.0.0.1:${port}/v1/b`,
    'content-location': '/v1/c',
    'access-control-allow-origin': origin,
  });
});

test('an escaped # or % passes as it was sent, unless a server could read another path in it', async () => {
  const { call, received } = await startGateway();
  const passing = ['/v1/messages/C%23/x.cs', '/v1/messages/100%25.md'];
  for (const path of passing) expect((await call(path)).status).toBe(200);
  for (const [path, status, words] of [
    ['/repos/closed%23/open', 403, 'does not allow'],
    ['/v1/messages/..%23', 400, 'segment'],
    ['/v1/messages/%25%32%65', 400, 'twice'],
    ['/v1/messages/a%3Bb', 400, ';'],
  ] as const)
    expect(await call(path), path).toMatchObject({ status, body: expect.stringContaining(words) });
  expect(received.map(({ url }) => url)).toEqual(passing);
});

test('large reply headers pass, and the message about larger ones names the limit', async () => {
  const { call } = await startGateway({
    upstream: ({ url = '' }, response) =>
      response.setHeader('x-a', 'a'.repeat(Number(url.split('?')[1]))).end(),
  });
  expect((await call('/v1/messages?100000', { maxHeaderSize: 1 << 20 })).headers['x-a']).toHaveLength(
    100_000,
  );
  expect(await call('/v1/messages?300000')).toMatchObject({
    status: 502,
    body: expect.stringContaining('over 256 KiB of headers'),
  });
});

test.each<[string, (text: string) => string | Buffer]>([
  ['UTF-8', String],
  ['none', String],
  ['X-Gzip', gzipSync],
  ['identity, gzip, br', (text) => brotliCompressSync(gzipSync(text))],
])('a reply with the Content-Encoding %s passes, and is searched', async (coding, encode) => {
  const { call } = await startGateway({
    upstream: (_, response) => response.setHeader('content-encoding', coding).end(encode(`key ${SECRET}`)),
  });
  expect(await call('/v1/messages')).toMatchObject({ status: 200, body: `key ${'*'.repeat(SECRET.length)}` });
});

test('a new connection has TCP keep-alive while it waits for its first reply', async () => {
  const KEEP_ALIVE_TIMER = '02';
  const hex = (port = 0) => `0100007F:${port.toString(16).toUpperCase().padStart(4, '0')}`;
  const { call } = await startGateway({
    upstream({ socket }, response) {
      // The headers acknowledge the request, which stops the timer for resending it.
      response.flushHeaders();
      const ends = `${hex(socket.remotePort)} ${hex(socket.localPort)}`;
      const line = readFileSync('/proc/net/tcp', 'latin1')
        .split('\n')
        .find((each) => each.includes(ends));
      response.end(line?.trim().split(/\s+/)[5]?.split(':')[0]);
    },
  });
  expect((await call('/v1/messages')).body).toBe(KEEP_ALIVE_TIMER);
});

test('the npm example works for an npm that sh starts', async () => {
  const folder = scratch(`mkdir package app; echo {} >app/package.json
    echo '{"name":"greeter","version":"1.0.0"}' >package/package.json; tar czf greeter.tgz package`);
  const dist = { tarball: 'https://npm.corp.example/greeter/-/greeter-1.0.0.tgz' };
  const record = { name: 'greeter', versions: { '1.0.0': { name: 'greeter', version: '1.0.0', dist } } };
  const { port, handle, received } = await startGateway({
    grant: { allow: 'GET /*', header: 'authorization: Bearer {}' },
    upstream: ({ url = '' }, response) =>
      response.end(url.endsWith('.tgz') ? readFileSync(`${folder}/greeter.tgz`) : JSON.stringify(record)),
  });
  const { variables } = clientSettingsOf(
    (await example('npm')).secrets.get('npm') as SecretGrant,
    handle,
    port,
  );
  const keptByDash = Object.fromEntries(variables.filter(([name]) => /^\w+$/.test(name)));
  writeFileSync(`${folder}/.npmrc`, 'audit=false\nupdate-notifier=false\nfetch-retries=0\n');
  await promisify(execFile)('sh', ['-c', 'npm install greeter@1.0.0'], {
    cwd: `${folder}/app`,
    env: { PATH: process.env.PATH, HOME: folder, ...keptByDash },
  });
  expect(readFileSync(`${folder}/app/node_modules/greeter/package.json`, 'utf8')).toContain('1.0.0');
  expect(received.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill(`Bearer ${SECRET}`));
  expect(received.flatMap(({ rawHeaders }) => rawHeaders).join()).not.toContain(handle);
});
