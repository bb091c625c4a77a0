import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { HOLDER, startGateway } from './running-gateway.js';

const CLOSE = 'Connection: close\r\n\r\n';
const statusOf = (reply: string) => Number(reply.split(' ')[1]);

test('path tricks reach no upstream', async () => {
  const { raw, head, received } = await startGateway();
  const get = async (path: string) => statusOf(await raw(`GET ${path} HTTP/1.1\r\n${head}${CLOSE}`));
  const tails = String.raw`/../keys /.. /./x /%2e%2e/keys /%2E./keys %2f..%2fkeys /%252e%252e/keys /..;/keys /..%3b/keys
    \..\keys %5c..%5ckeys //keys /%00 /%0d%0aX:1 /%c0%ae%c0%ae/keys /%ef%bc%8e%ef%bc%8e/keys /..%20/keys /%zz /% #x ?a#b
    %3f /${'\xe9'} ?_method=DELETE ?a=1&%5fmethod=PUT`;
  for (const tail of tails.split(/\s+/)) expect(await get(`/v1/messages${tail}`), tail).toBe(400);
  for (const target of ['http://evil.example/v1/messages', '//evil.example/v1/messages', '*', 'v1/messages'])
    expect(await get(target), target).toBe(400);
  expect(received).toEqual([]);
  expect(await get('/v1/messages/a..b/.well-known/caf%C3%A9?q=../%2e')).toBe(200);
});

test('a foreign, second or missing Host is refused', async () => {
  const { raw, handle, port, received } = await startGateway();
  const get = async (hosts: string) =>
    statusOf(await raw(`GET /v1/messages HTTP/1.1\r\n${hosts}x-api-key: ${handle}\r\n${CLOSE}`));
  const own = `Host: 127.0.0.1:${port}\r\n`;
  for (const hosts of ['Host: evil.example\r\n', `${own}Host: evil.example\r\n`, 'Host: 127.0.0.1\r\n', ''])
    expect(await get(hosts), hosts).toBe(400);
  expect(received).toEqual([]);
  expect(await get(`Host: localhost:${port}\r\n`)).toBe(200);
});

test('malformed HTTP and oversize headers are refused', async () => {
  const { raw, head, received, port } = await startGateway();
  const post = (rest: string) => `POST /v1/messages HTTP/1.1\r\n${head}${rest}`;
  for (const bytes of [
    '\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03',
    'GET /v1/messages HTTP/9.9\r\n\r\n',
    post('no colon\r\n\r\n'),
    post('A: b\r\n folded\r\n\r\n'),
    post('A: b\nB: c\r\n\r\n'),
    post('Content-Length: 1\r\nContent-Length: 2\r\n\r\nab'),
    post('Content-Length: -1\r\n\r\n'),
    post('Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n'),
    post(`Transfer-Encoding: gzip, chunked\r\n${CLOSE}0\r\n\r\n`),
    post('Transfer-Encoding: chunked\r\n\r\nzz\r\n'),
  ])
    expect(statusOf(await raw(bytes)), bytes).toBe(400);
  expect(statusOf(await raw(post(`X: ${'a'.repeat(40_000)}\r\n\r\n`)))).toBe(431);
  expect(await raw(`CONNECT 127.0.0.1:${port} HTTP/1.1\r\n${head}\r\n`)).toBe('');
  expect(received).toEqual([]);
});

test('no body passes for a second request, and no header overrides the method or the path', async () => {
  const bodies: string[] = [];
  const { raw, head, received } = await startGateway({
    upstream: async (incoming, response) => response.end(String(bodies.push(await text(incoming)))),
  });
  const hidden = 'GET /v1/keys HTTP/1.1\r\nHost: x\r\n\r\n';
  const overrides =
    'X-HTTP-Method-Override: DELETE\r\nX_Original_URL: /v1/keys\r\nX-Forwarded-Host: evil.example\r\n';
  for (const rest of [
    `Connection: close, content-length\r\nContent-Length: ${hidden.length}\r\n\r\n${hidden}`,
    `Transfer-Encoding: chunked\r\n${CLOSE}${hidden.length.toString(16)}\r\n${hidden}\r\n0\r\n\r\n`,
    `${'Keep-Alive:\r\n'.repeat(2100)}Content-Length: ${hidden.length}\r\n${CLOSE}${hidden}`,
  ])
    expect(statusOf(await raw(`GET /v1/messages HTTP/1.1\r\n${head}${overrides}${rest}`))).toBe(200);
  expect(bodies).toEqual([hidden, hidden, hidden]);
  expect(received.flatMap(({ rawHeaders }) => rawHeaders).join()).not.toMatch(/DELETE|keys|evil/);
});

test('a slow client is cut off, whether in its headers or in its body', async () => {
  const { raw, head } = await startGateway({ limits: { headersMs: 100, bodyPauseMs: 100, lingerMs: 50 } });
  const replies = await Promise.all([
    raw(''),
    raw('GET /v1/messages HTTP/1.1\r\nHo'),
    raw(`POST /v1/messages HTTP/1.1\r\n${head}Content-Length: 10\r\n\r\nabc`),
    raw(`POST /v1/keys HTTP/1.1\r\n${head}Content-Length: 10\r\n\r\nabc`),
  ]);
  expect(replies.map(statusOf)).toEqual([408, 408, 408, 403]);
});

test('strangers cannot take the room of those who hold a lease', async () => {
  const { call, raw, caller, port, gateway } = await startGateway({ limits: { connectionsOfStrangers: 1 } });
  caller.lineage = [];
  const idle = connect(port, '127.0.0.1');
  onTestFinished(() => void idle.destroy());
  await once(gateway.http.plain, 'connection');
  expect(statusOf(await raw(''))).toBe(429);
  caller.lineage = [HOLDER];
  expect((await call('/v1/messages')).status).toBe(200);
});

test('one connection cannot open many to the upstream', async () => {
  const { raw, head, received } = await startGateway({ upstream: () => {} });
  expect(await raw(`GET /v1/messages HTTP/1.1\r\n${head}\r\n`.repeat(100))).toBe('');
  expect(received.length).toBeLessThanOrEqual(4);
});
