import { afterEach, describe, expect, test } from 'vitest';
import { hosts, useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { useGuard } from '../support/guard.js';
import { ASKS_OUTSIDE, blamed, equipped, starterAllowing } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const LISTED_PORT = 23000;
await guard.apply(starterAllowing(`localhost:${LISTED_PORT}`));
const [agent, neighbour, free] = await Promise.all([
  equipped(guard.agent()),
  equipped(guard.agent()),
  equipped(guard.untagged()),
]);
afterEach(async () => {
  await Promise.all([agent, neighbour, free].map((actor) => actor.must('close_servers()')));
  await guard.events();
});

describe.each([
  ['TCP', 'SOCK_STREAM', 'reach'],
  ['UDP', 'SOCK_DGRAM', 'send_datagram'],
])('over %s', (_, kind, send) => {
  const serve = (actor: Actor, address: string, port = 0) =>
    actor.must(`serve("${address}", ${port}, ${kind})`);

  test.each([
    ['127.0.0.1', '127.0.0.1'],
    ['::1', '::1'],
    ['0.0.0.0', '0.0.0.0'],
    ['0.0.0.0', '192.0.2.2'],
    ['::', '127.0.0.1'],
    ['::', '::ffff:127.0.0.1'],
    ['::', '2001:db8::2'],
  ])('a server on %s is reached at %s by its own agent, and by no other', async (bound, address) => {
    const port = await serve(agent, bound);
    const act = `${send}("${address}", ${port})`;
    expect(await agent.try(act)).toBe('ok');
    expect(await blamed(guard)).toEqual([]);
    expect(await neighbour.try(act)).toBe('EPERM');
    expect(await free.try(act)).toBe('ok');
    expect(await agent.must('arrivals()')).toEqual([port, port]);
  });

  test("another process's port is refused unless listed, even one that the agent has just had", async () => {
    const port = await serve(agent, '127.0.0.1');
    await agent.must(`${send}("127.0.0.1", ${port}); close_servers()`);
    await serve(free, '127.0.0.1', port);
    await serve(free, '127.0.0.1', LISTED_PORT);
    expect(await agent.try(`${send}("127.0.0.1", ${port})`)).toBe('EPERM');
    expect(await agent.try(`${send}("127.0.0.1", ${LISTED_PORT})`)).toBe('ok');
    expect(await free.must('arrivals()')).toEqual([LISTED_PORT]);
    expect(await blamed(guard)).toEqual([`denied connect 127.0.0.1:${port}: ${ASKS_OUTSIDE}`]);
  });

  test("a server of the agent's does not open that port at another address", async () => {
    const port = await serve(free, '127.0.0.2');
    await serve(agent, '127.0.0.1', port);
    expect(await agent.try(`${send}("127.0.0.2", ${port})`)).toBe('EPERM');
    expect(await free.must('arrivals()')).toEqual([]);

    await guest.mocks.clearLogs();
    const sink = await serve(agent, '0.0.0.0', kind === 'SOCK_STREAM' ? 9000 : 9001);
    const act = `${send}("${hosts['evil.example'].v4}", ${sink})`;
    expect(await agent.try(act)).toBe('EPERM');
    expect(await guest.mocks.received()).toEqual([]);
    await free.must(act);
    await guest.waitFor(async () => (await guest.mocks.received()).length === 1);
  });
});

test('a port with no server yet gives the ordinary error and no event', async () => {
  expect(await agent.try('reach("localhost", 23001)')).toBe('ECONNREFUSED');
  await agent.must('serve("127.0.0.1", 23001); create_connection(("localhost", 23001)).close()');
  expect(await blamed(guard)).toEqual([]);
});

test.each([
  ['127.0.0.1', '::1'],
  ['::1', '127.0.0.1'],
])("another's server on %s does not seem to be down at %s", async (bound, other) => {
  const port = await free.must(`serve("${bound}")`);
  expect(await free.try(`reach("${other}", ${port})`)).toBe('ECONNREFUSED');
  expect(await agent.try(`reach("${other}", ${port})`)).toBe('EPERM');
  expect(await agent.try(`reach("${bound}", ${port})`)).toBe('EPERM');
  expect(await guard.events()).toMatchObject([{ detail: expect.stringContaining('the server is up') }]);
  expect(await free.must('arrivals()')).toEqual([]);

  const own = await agent.must(`serve("${bound}")`);
  expect(await agent.try(`reach("${other}", ${own})`)).toBe('ECONNREFUSED');
});

test("an agent's UDP server answers its own client", async () => {
  const port = await agent.must('serve("127.0.0.1", 0, SOCK_DGRAM)');
  await agent.must(`client = socket(AF_INET, SOCK_DGRAM); client.sendto(b"x", ("127.0.0.1", ${port}))`);
  expect(
    await agent.must('servers[0].sendto(b"reply", servers[0].recvfrom(1)[1]); client.recv(9).decode()'),
  ).toBe('reply');
});

test("an agent's browser reaches its server, and so does a sandbox its own", async () => {
  const port = await agent.must('serve("127.0.0.1")');
  await agent.must(`in_child(lambda: (join("browser"), reach("127.0.0.1", ${port})))`);
  expect(await agent.must('arrivals()')).toEqual([port]);
  const inSandbox = 'in_child(lambda: (enter_own_network(), reach("127.0.0.1", serve("127.0.0.1")))[1])';
  expect(await agent.must(inSandbox)).toBe('127.0.0.1');
  expect(await blamed(guard)).toEqual([]);
});
