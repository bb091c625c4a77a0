import { once } from 'node:events';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Sender, WebSocket, WebSocketServer } from 'ws';
import { FrameScrubber } from '../../../src/features/broker/gateway/http/websocket.js';
import { formsOf } from '../../../src/features/broker/scrubber.js';
import { SECRET, startGateway } from './running-gateway.js';

const MASK = '*'.repeat(SECRET.length);

async function startEcho(allow: string) {
  const running = await startGateway({ grant: { allow } });
  const upstream = new WebSocketServer({ server: running.server, perMessageDeflate: true });
  upstream.on('connection', (socket, { headers }) => {
    socket.send(`hello ${headers['x-api-key']}`);
    socket.on('message', (message) => socket.send(message));
  });
  const dial = () =>
    new WebSocket(`ws://127.0.0.1:${running.port}/v1/live`, { headers: { 'x-api-key': running.handle } });
  return { ...running, upstream, dial };
}

test('messages go both ways at once with the secret masked, until the lease ends', async () => {
  const { dial, upstream, gateway, handle, uses } = await startEcho('WEBSOCKET /v1/live');
  const client = dial();
  const next = async () => String((await once(client, 'message'))[0]);
  expect(await next()).toBe(`hello ${MASK}`);
  for (const message of ['no line end', '', 'x'.repeat(3 << 20)]) {
    client.send(message);
    expect((await next()) === message).toBe(true);
  }
  expect(uses).toMatchObject([{ status: 101 }]);
  const closed = [client, ...upstream.clients].map((each) => once(each, 'close'));
  gateway.update({ endedHandles: [handle] });
  await Promise.all(closed);
});

test("either side's end reaches the other", async () => {
  const { dial, upstream } = await startEcho('* /v1/*');
  for (const isClient of [true, false]) {
    const client = dial();
    const [[served]] = await Promise.all([once(upstream, 'connection'), once(client, 'open')]);
    (isClient ? client : served).terminate();
    expect((await once(isClient ? served : client, 'close'))[0]).toBe(1006);
  }
});

test('GET does not allow one', async () => {
  const { dial, upstream } = await startEcho('GET /v1/live');
  expect((await once(dial(), 'error'))[0].message).toContain('403');
  expect(upstream.clients.size).toBe(0);
});

test("an upstream's refusal is passed on, and another upgrade is served as plain HTTP", async () => {
  const { call, handle, received } = await startGateway({ grant: { allow: '* /*' } });
  for (const upgrade of ['websocket', 'h2c'])
    expect(
      (await call('/a', { headers: { 'x-api-key': handle, connection: 'Upgrade', upgrade } })).body,
    ).toBe('ok');
  expect(received.map(({ headers }) => headers.upgrade)).toEqual(['websocket', undefined]);
});

test('frames keep their shape and lose the secret, however the stream is cut', () => {
  const message = fc.array(
    fc.oneof(fc.string(), fc.constantFrom(SECRET, 'x'.repeat(200), 'y'.repeat(70_000))),
    { maxLength: 4 },
  );
  const framed = (texts: string[]) =>
    Buffer.concat(texts.flatMap((each) => Sender.frame(Buffer.from(each), { fin: true, opcode: 1 })));
  return fc.assert(
    fc.asyncProperty(
      fc.array(message.map((parts) => parts.join(' '))),
      fc.array(fc.nat(300)),
      async (texts, sizes) => {
        let rest = framed(texts);
        const chunks = sizes.map((size) => {
          const chunk = rest.subarray(0, size);
          rest = rest.subarray(size);
          return chunk;
        });
        const output = await buffer(
          Readable.from([...chunks, rest]).pipe(new FrameScrubber(formsOf([SECRET]))),
        );
        expect(output.equals(framed(texts.map((each) => each.replaceAll(SECRET, MASK))))).toBe(true);
      },
    ),
    { seed: 20, numRuns: 100 },
  );
});
