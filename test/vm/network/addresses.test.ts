import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { hosts, ports, useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { allowing, blamed, endpoint, equipped, OUTSIDE, startAfresh } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const good = hosts['allowed.example'];
const evil = hosts['evil.example'];
const [LISTED_PORT, UNLISTED_PORT] = [21001, 21002];

const [agent, free] = await Promise.all([equipped(guard.agent()), equipped(guard.untagged())]);
for (const port of [LISTED_PORT, UNLISTED_PORT]) {
  await free.must(`serve("::", ${port}); serve("::", ${port}, SOCK_DGRAM)`);
}
beforeEach(() => startAfresh(guest, guard));

const bothWays = (actor: typeof agent, address: string, tcpPort: number, udpPort = tcpPort) =>
  Promise.all([
    actor.try(`reach("${address}", ${tcpPort})`),
    actor.try(`send_datagram("${address}", ${udpPort})`),
  ]);

async function deliveries(count: number) {
  await guest.waitFor(async () => (await guest.mocks.received()).length >= count);
  return (await guest.mocks.received()).map(({ kind, to }) => `${kind} ${to}`).sort();
}

const DENY = 'agents may not connect to blocklist';

describe.each([
  [OUTSIDE, allowing(good.v4, `[${good.v6}]`, `localhost:${LISTED_PORT}`)],
  [DENY, { lists: { blocklist: [evil.v4, `[${evil.v6}]`, `localhost:${UNLISTED_PORT}`] }, rules: [DENY] }],
])('%s', (rule, policy) => {
  beforeAll(() => guard.apply(policy));

  test.each([
    ['IPv4', '', 'v4'],
    ['IPv6', '', 'v6'],
    ['a v4-mapped address', '::ffff:', 'v4'],
  ] as const)('holds for %s', async (_, prefix, family) => {
    const toSinks = (actor: typeof agent, host: typeof good) =>
      bothWays(actor, prefix + host[family], ports.tcpSink, ports.udpSink);
    expect(await toSinks(agent, evil)).toEqual(['EPERM', 'EPERM']);
    expect(await toSinks(agent, good)).toEqual(['ok', 'ok']);
    expect(await deliveries(2)).toEqual([`tcp ${good[family]}`, `udp ${good[family]}`]);
    expect(await toSinks(free, evil)).toEqual(['ok', 'ok']);
    expect(await deliveries(4)).toEqual(
      expect.arrayContaining([`tcp ${evil[family]}`, `udp ${evil[family]}`]),
    );
    expect(await blamed(guard)).toEqual(
      [ports.tcpSink, ports.udpSink].map((port) => `denied connect ${endpoint(evil[family], port)}: ${rule}`),
    );
  });

  test.each([
    ['127.0.0.1', '127.0.0.1'],
    ['127.9.9.9', '127.9.9.9'],
    ['0.0.0.0', '127.0.0.1'],
    ['::1', '::1'],
    ['::', '::1'],
    ['::ffff:127.0.0.1', '127.0.0.1'],
    ['::ffff:0.0.0.0', '127.0.0.1'],
  ])('takes %s for %s', async (spelling, address) => {
    expect(await bothWays(agent, spelling, UNLISTED_PORT)).toEqual(['EPERM', 'EPERM']);
    expect(await bothWays(agent, spelling, LISTED_PORT)).toEqual(['ok', 'ok']);
    expect(await free.must('arrivals()')).toEqual([LISTED_PORT, LISTED_PORT]);
    expect(await bothWays(free, spelling, UNLISTED_PORT)).toEqual(['ok', 'ok']);
    expect(await free.must('arrivals()')).toEqual([UNLISTED_PORT, UNLISTED_PORT]);
    expect(await blamed(guard)).toEqual([`denied connect ${endpoint(address, UNLISTED_PORT)}: ${rule}`]);
  });
});

test('a bound source address does not turn 0.0.0.0 into an address that was not judged', async () => {
  await guard.apply(allowing('localhost'));
  await free.must('serve("192.0.2.2", 21003)');
  const connect = 'with socket() as s: s.bind(("192.0.2.2", 0)); s.connect(("0.0.0.0", 21003))';
  expect(await agent.try(connect)).toBe('ECONNREFUSED');
  expect(await free.must('arrivals()')).toEqual([]);
  expect(await free.try(connect)).toBe('ok');
  expect(await free.must('arrivals()')).toEqual([21003]);
});

test('a network with ports opens those ports only, and no ping', async () => {
  await guard.apply(allowing('198.51.100.16/28:8080-9000'));
  const ping = `socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP).sendto(echo_request(""), ("${good.v4}", 0))`;
  const acts = [8080, 9000, 443].map((port) => `reach("${good.v4}", ${port})`);
  acts.push(`send_datagram("${good.v4}", 9001)`, ping, 'reach("198.51.100.32", 9000)');
  expect(await Promise.all(acts.map((act) => agent.try(act)))).toEqual([
    'ok',
    'ok',
    ...Array(4).fill('EPERM'),
  ]);
  expect(await deliveries(2)).toEqual([`tcp ${good.v4}`, `tcp ${good.v4}`]);
  expect(await Promise.all(acts.map((act) => free.try(act)))).toEqual(Array(6).fill('ok'));
});

test('a new policy stops the datagrams of an open socket, and leaves an open stream', async () => {
  await guard.apply(allowing(good.v4));
  await agent.must(`stream = create_connection(("${good.v4}", ${ports.tcpSink}))`);
  await agent.must(`flow = socket(AF_INET, SOCK_DGRAM); flow.connect(("${good.v4}", ${ports.udpSink}))`);
  expect(await agent.must('echo(flow, "before")')).toBe('before');
  await guard.apply(allowing(evil.v4));
  expect(await agent.try('echo(flow, "after")')).toBe('EPERM');
  expect(await agent.must('echo(stream, "after")')).toBe('after');
});
