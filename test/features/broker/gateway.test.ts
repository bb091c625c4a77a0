import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { createServer } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { newHandle } from '../../../src/base/handle.js';
import { newCertificate } from './certificate.js';
import { CERTIFICATE, HOLDER, listen, SECRET, startGateway } from './running-gateway.js';

const MASK = '*'.repeat(SECRET.length);
const basic = (credentials: string) => `Basic ${Buffer.from(credentials).toString('base64')}`;

describe('the swap', () => {
  test('the upstream gets the secret and never the handle, and the use is recorded without its query', async () => {
    const { call, received, uses, handle, origin } = await startGateway();
    const headers = {
      'x-api-key': handle,
      'x-copy': handle,
      authorization: 'Bearer mine',
      range: 'bytes=0-2',
      'accept-encoding': 'gzip',
      'anthropic-beta': 'a',
    };
    expect(await call('/v1/messages?beta=true', { method: 'POST', headers }, '{}')).toMatchObject({
      status: 200,
      body: 'ok',
    });
    expect(received[0]?.url).toBe('/v1/messages?beta=true');
    expect(received[0]?.headers).toEqual({
      host: new URL(origin).host,
      'x-api-key': SECRET,
      'accept-encoding': 'identity',
      'content-length': '2',
      'anthropic-beta': 'a',
      connection: 'keep-alive',
    });
    expect(uses).toEqual([
      {
        ...{ lease: 1, secret: 'api', neighbourhood: HOLDER, pid: 77, exe: '/usr/bin/program-77' },
        ...{ request: 'POST /v1/messages', upstream: origin, status: 200 },
      },
    ]);
  });

  test.each([
    ['authorization: Bearer {}', `Bearer ${SECRET}`],
    ['Authorization: Basic git:{}', basic(`git:${SECRET}`)],
    ['authorization: Basic {}', `Basic ${SECRET}`],
  ])('the header %s, for a handle in basic auth', async (header, sent) => {
    const { call, received, handle } = await startGateway({ grant: { header } });
    const challenge = await call('/v1/messages', { headers: {} });
    expect(challenge).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': 'Basic realm="agentguard"' },
    });
    await call('/v1/messages', { headers: { authorization: basic(`me:${handle}`) } });
    expect(received.map(({ headers }) => headers.authorization)).toEqual([sent]);
  });

  test('one connection and one value serve many requests, until the grants are sent again', async () => {
    const credential = vi.fn(async () => ({ value: SECRET, authorities: CERTIFICATE.cert }));
    const { call, received, gateway } = await startGateway({ credential });
    for (let count = 0; count < 3; count++) await call('/v1/messages');
    expect(new Set(received.map(({ socket }) => socket)).size).toBe(1);
    expect(credential).toHaveBeenCalledTimes(1);
    gateway.update({ grants: [] });
    expect((await call('/v1/messages')).status).toBe(401);
  });
});

describe('a handle fails', () => {
  test('from another neighbourhood or from none, but not from one nested in its own', async () => {
    const { call, caller, received, uses } = await startGateway();
    for (const [lineage, status] of [
      [[4], 403],
      [[], 403],
      [[HOLDER, 5], 200],
    ] as const) {
      caller.lineage = [...lineage];
      expect((await call('/v1/messages')).status).toBe(status);
    }
    expect(received).toHaveLength(1);
    expect(uses.map(({ refusal }) => refusal)).toEqual([
      'this handle does not work from another neighbourhood',
      'this handle does not work from outside any neighbourhood',
      undefined,
    ]);
  });

  test('when it is made up, has lapsed or has ended', async () => {
    const { call, gateway, pass, handle, received } = await startGateway();
    expect((await call('/v1/messages', { headers: { 'x-api-key': newHandle() } })).status).toBe(401);
    gateway.update({ passes: [{ ...pass, lifeMs: -1 }] });
    expect((await call('/v1/messages')).status).toBe(503);
    gateway.update({ passes: [pass] });
    expect((await call('/v1/messages')).status).toBe(200);
    gateway.update({ endedHandles: [handle] });
    expect((await call('/v1/messages')).status).toBe(401);
    expect(received).toHaveLength(1);
  });

  test('in the middle of a stream', async () => {
    const { open, replyTo, gateway, handle, received } = await startGateway({
      upstream: (_, response) => response.write('data: 1\n\n'),
    });
    const reply = await replyTo(open('/v1/messages').end());
    gateway.update({ endedHandles: [handle] });
    await expect(text(reply)).rejects.toThrow('aborted');
    await vi.waitFor(() => expect(received[0]?.socket.destroyed).toBe(true));
  });

  test('while its value is being fetched', async () => {
    const { call, gateway, handle, received } = await startGateway({
      async credential() {
        gateway.update({ endedHandles: [handle] });
        return { value: SECRET, authorities: CERTIFICATE.cert };
      },
    });
    expect((await call('/v1/messages')).status).toBe(401);
    await setTimeout(50);
    expect(received).toEqual([]);
  });

  test('outside its methods and paths', async () => {
    const { call, received } = await startGateway();
    const statusOf = async (line: string) => {
      const [method, path = ''] = line.split(' ');
      return (await call(path, { method })).status;
    };
    const refused =
      'DELETE /v1/messages,GET /v1/keys,GET /V1/messages,GET /v1%2fmessages,GET /repos/a/open/x,GET /repos/open,TRACE /repos/a/open,GET /x?/v1/messages';
    for (const line of refused.split(',')) expect(await statusOf(line), line).toBe(403);
    expect(received).toEqual([]);
    for (const line of ['GET /v1/messages/count', 'PUT /repos/@a%2fb/open'])
      expect(await statusOf(line)).toBe(200);
  });
});

describe('streams', () => {
  test('each event arrives before the next is written, and the request is still being sent', async () => {
    const { open, replyTo } = await startGateway({
      upstream: (incoming, response) => incoming.pipe(response),
    });
    const sent = open('/v1/messages', { method: 'POST' });
    sent.write('data: 0\n\n');
    const events = (await replyTo(sent))[Symbol.asyncIterator]();
    for (let count = 0; count < 3; count++) {
      expect(String((await events.next()).value)).toBe(`data: ${count}\n\n`);
      sent.write(`data: ${count + 1}\n\n`);
    }
    sent.destroy();
  });

  test('a large body goes up and comes down unchanged', async () => {
    const { open, replyTo } = await startGateway({
      upstream: (incoming, response) => incoming.pipe(response),
    });
    const digest = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex');
    const body = randomBytes(16 << 20);
    const reply = await replyTo(open('/v1/messages', { method: 'POST' }).end(body));
    expect(digest(await buffer(reply))).toBe(digest(body));
  });

  test('a client that does not read holds the upstream back, and one that leaves ends it', async () => {
    let written = 0;
    const flood = (response: ServerResponse): void => {
      do written += 65_536;
      while (response.write(Buffer.alloc(65_536)));
      response.once('drain', () => flood(response));
    };
    const { open, replyTo, received } = await startGateway({ upstream: (_, response) => flood(response) });
    const reply = await replyTo(open('/v1/messages').end());
    for (let before = -1; before !== written && written < 100 << 20; await setTimeout(150)) before = written;
    expect(written).toBeLessThan(100 << 20);
    reply.destroy();
    await vi.waitFor(() => expect(received[0]?.socket.destroyed).toBe(true));
  });
});

describe('replies', () => {
  test('the secret is masked in headers and across chunks, and cookies are dropped', async () => {
    const { call } = await startGateway({
      async upstream(_, response) {
        response.writeHead(401, `bad ${SECRET}`, { 'x-seen': `key ${SECRET}`, 'set-cookie': 'session=1' });
        response.write(`a ${SECRET.slice(0, 9)}`);
        await setTimeout(20);
        response.end(`${SECRET.slice(9)} b`);
      },
    });
    const { status, headers, body } = await call('/v1/messages');
    expect({ status, body }).toEqual({ status: 401, body: `a ${MASK} b` });
    expect(headers['x-seen']).toBe(`key ${MASK}`);
    expect(headers).not.toHaveProperty('set-cookie');
  });

  test('one that is compressed unasked is searched too, or else refused', async () => {
    const { call } = await startGateway({
      upstream({ url = '' }, response) {
        const body = gzipSync(`key ${SECRET}`);
        response
          .writeHead(200, { 'content-encoding': url.split('?')[1], 'content-length': body.length })
          .end(body);
      },
    });
    expect(await call('/v1/messages?gzip')).toMatchObject({ status: 200, body: `key ${MASK}` });
    expect(await call('/v1/messages?zstd')).toMatchObject({
      status: 502,
      body: expect.stringMatching(/zstd.*searched/),
    });
  });

  test('no redirect is followed, and one within the upstream leads back to the gateway', async () => {
    const elsewhere = vi.fn();
    const foreign = `http://127.0.0.1:${await listen(createServer(elsewhere))}/steal`;
    const { call, received, origin, port } = await startGateway({
      upstream: ({ url = '' }, response) =>
        response.writeHead(307, { location: url.endsWith('away') ? foreign : `${origin}/v1/keys?a=1` }).end(),
    });
    expect(await call('/v1/messages?away')).toMatchObject({ status: 307, headers: { location: foreign } });
    expect((await call('/v1/messages')).headers.location).toBe(`http://127.0.0.1:${port}/v1/keys?a=1`);
    expect(received).toHaveLength(2);
    expect(elsewhere).not.toHaveBeenCalled();
  });

  test('one that breaks off is not passed for whole, and its last bytes are withheld', async () => {
    const { raw, head } = await startGateway({
      upstream: (_, response) =>
        response.write(`first\n${SECRET.slice(0, 20)}`, () => setTimeout(30).then(() => response.destroy())),
    });
    expect(await raw(`GET /v1/messages HTTP/1.1\r\n${head}\r\n`)).toMatch(/\r\n6\r\nfirst\n\r\n$/);
  });
});

describe('a bad upstream gets a clear answer and no secret', () => {
  const refusal = (status: number, words: string) => ({ status, body: expect.stringContaining(words) });

  test('down', async () => {
    const { call, server, origin } = await startGateway();
    await once(server.close(), 'close');
    expect(await call('/v1/messages')).toMatchObject(
      refusal(502, `${origin} could not be reached (ECONNREFUSED)`),
    );
  });

  test.each([
    ['an unknown authority', { credential: async () => ({ value: SECRET }) }, 'DEPTH_ZERO_SELF_SIGNED_CERT'],
    ['another name', { certificate: newCertificate('DNS:other.example') }, 'ERR_TLS_CERT_ALTNAME_INVALID'],
  ])('with a certificate of %s', async (_, setup, code) => {
    const { call, received } = await startGateway(setup);
    expect(await call('/v1/messages')).toMatchObject(refusal(502, `not trusted (${code})`));
    expect(received).toEqual([]);
  });

  test('that never finishes its handshake, or never answers', async () => {
    const mute = `https://127.0.0.1:${await listen(createServer((socket) => socket.resume()))}`;
    const first = await startGateway({ grant: { upstream: mute }, limits: { connectMs: 50 } });
    expect(await first.call('/v1/messages')).toMatchObject(refusal(502, 'in time'));
    const second = await startGateway({ upstream: () => {}, limits: { upstreamPauseMs: 100 } });
    expect(await second.call('/v1/messages')).toMatchObject(refusal(504, 'silent'));
  });

  test.each([
    `garbage ${SECRET}\r\n\r\n`,
    'HTTP/1.1 099 Low\r\nContent-Length: 0\r\n\r\n',
    'HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n',
    `HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n`,
    '',
  ])('that answers %j', async (bytes) => {
    const { call } = await startGateway({ upstream: ({ socket }) => socket.end(bytes) });
    const { status, body } = await call('/v1/messages');
    expect(status).toBe(502);
    expect(body).not.toContain(SECRET);
  });

  test.each([
    [() => Promise.reject(new Error('it has no value')), 'it has no value'],
    [async () => ({ value: 'two\r\nX-Injected: lines' }), 'one line of ASCII'],
  ])('with no usable value', async (credential, words) => {
    const { call, received } = await startGateway({ credential });
    expect(await call('/v1/messages')).toMatchObject(refusal(502, words));
    expect(received).toEqual([]);
  });
});
