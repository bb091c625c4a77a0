/** What a listed name opens, for whom, and for how long. */
import { beforeEach, describe, expect, test } from 'vitest';
import { GRACE_SECONDS } from '../../../src/core/addresses/name-book.js';
import { hosts, ports, rotatingAddresses, useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { allowing, askedUpstream, blamed, equipped, OUTSIDE, replaceFile, startAfresh } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const LISTED = ['allowed.example:443', 'second.example:8080', '*.cdn.example'];
const good = hosts['allowed.example'];

await guard.apply(allowing(...LISTED));
const [agent, neighbour, free] = await Promise.all([
  equipped(guard.agent()),
  equipped(guard.agent()),
  equipped(guard.root),
]);
beforeEach(() => startAfresh(guest, guard));

async function connections(count: number): Promise<string[]> {
  await guest.waitFor(async () => (await guest.mocks.received()).length >= count);
  return (await guest.mocks.received()).map(({ to, port }) => `${to} ${port}`);
}

describe('a shared address', () => {
  test.each([
    ['IPv4', good.v4, 'AF_INET'],
    ['IPv6', good.v6, 'AF_INET6'],
  ])("over %s opens after the look-up, on the name's port, for the asker", async (_, address, family) => {
    expect(await agent.try(`reach("${address}", 443)`)).toBe('EPERM');
    expect(await agent.must(`reach("allowed.example", 443, ${family})`)).toBe(address);
    await guard.events();

    expect(await agent.try(`reach("${address}", 80)`)).toBe('EPERM');
    expect(await agent.try(`send_datagram("${address}", ${ports.udpSink})`)).toBe('EPERM');
    expect(await blamed(guard)).toEqual(
      [80, ports.udpSink].map((port) => `denied connect allowed.example:${port}: ${OUTSIDE}`),
    );
    expect(await neighbour.try(`reach("${address}", 443)`)).toBe('EPERM');
    await free.must(`reach("${address}", 8080)`);
    expect(await connections(2)).toEqual([`${address} 443`, `${address} 8080`]);
  });

  test('opens the ports of each name that was looked up, and of no other', async () => {
    await guest.mocks.setDns({ 'second.example': { a: [good.v4] } });
    await neighbour.must('addresses("second.example")');
    const attempts = () =>
      Promise.all([443, 8080, 80].map((port) => neighbour.try(`reach("${good.v4}", ${port})`)));
    expect(await attempts()).toEqual(['EPERM', 'ok', 'EPERM']);
    await neighbour.must('addresses("allowed.example")');
    expect(await attempts()).toEqual(['ok', 'ok', 'EPERM']);
    expect(await agent.try(`reach("${good.v4}", 8080)`)).toBe('EPERM');
  });

  test('is open to a neighbourhood nested in the asker', async () => {
    const nested = (address: string) =>
      agent.try(`in_child(lambda: (join("browser"), reach("${address}", 443)))`);
    await agent.must('addresses("allowed.example")');
    expect(await nested(good.v4)).toBe('ok');
    expect(await nested(hosts['evil.example'].v4)).toBe('EPERM');
  });

  test('is never loopback', async () => {
    await guest.mocks.setDns({ 'rebound.cdn.example': { a: ['127.0.0.1'], aaaa: ['::ffff:127.0.0.1'] } });
    const port = await free.must('serve("127.0.0.1")');
    for (const family of ['AF_INET', 'AF_INET6']) {
      expect(await agent.try(`reach("rebound.cdn.example", ${port}, ${family})`)).toBe('EPERM');
    }
    expect(await free.must('arrivals()')).toEqual([]);
    await free.must(`reach("rebound.cdn.example", ${port})`);
    expect(await free.must('arrivals()')).toEqual([port]);
    await free.must('close_servers()');
  });

  test('stays open through a new policy only if that lists the name', async () => {
    await agent.must('addresses("allowed.example")');
    await guard.apply(allowing('other.example'));
    expect(await agent.try(`reach("${good.v4}", 443)`)).toBe('EPERM');
    await guard.apply(allowing(...LISTED));
    expect(await agent.try(`reach("${good.v4}", 443)`)).toBe('ok');
  });
});

describe('rotating addresses', () => {
  const chainTo = (end: object) =>
    guest.mocks.setDns({
      'www.cdn.example': { cname: 'a.provider.example', ttl: 1 },
      'a.provider.example': { cname: 'b.provider.example', ttl: 1 },
      'b.provider.example': { ...end, ttl: 1 },
    });

  test('cause no denial, with 200 in turn behind a chain whose TTL is 1 s', async () => {
    await chainTo({ a: rotatingAddresses, rotate: true });
    const reached = await agent.must('[reach("www.cdn.example", 9000, AF_INET) for _ in range(200)]');
    // A query that is sent again, in a slow moment, skips an address.
    expect(new Set(reached).size).toBeGreaterThan(180);
    expect(await connections(200)).toHaveLength(200);
    expect(await blamed(guard)).toEqual([]);
    expect(await agent.try('addresses("b.provider.example")')).toBe('no such name');
    expect(await agent.try('reach("203.0.113.201", 9000)')).toBe('EPERM');
  });

  test('all open when 200 come in one answer, which takes TCP on both sides', async () => {
    await chainTo({ a: rotatingAddresses });
    expect(await neighbour.try(`reach("${rotatingAddresses[199]}", 9000)`)).toBe('EPERM');
    const reached = await neighbour.must(
      '[reach(each, 9000) for each in addresses("www.cdn.example", AF_INET)]',
    );
    expect(reached).toEqual(rotatingAddresses.toSorted());
    expect(await guest.mocks.dnsQueries()).toContainEqual(expect.objectContaining({ transport: 'tcp' }));
  });

  test('stay open for a grace period, and an open stream or flow outlives even that', async () => {
    const { v4 } = hosts['other.example'];
    await chainTo({ a: [v4] });
    await agent.must(`stream = create_connection(("www.cdn.example", ${ports.tcpSink}))`);
    await agent.must(
      `flow = socket(AF_INET, SOCK_DGRAM); flow.connect(("${v4}", ${ports.udpSink})); echo(flow, "a")`,
    );
    await agent.must('time.sleep(2)');
    expect(await agent.try(`reach("${v4}", 80)`)).toBe('ok');

    const secondsLeft = Math.max(...(await free.must(`expire_lease("${v4}")`)));
    expect(secondsLeft).toBeLessThan(GRACE_SECONDS);
    expect(secondsLeft).toBeGreaterThan(GRACE_SECONDS - 60);
    expect(await agent.try(`reach("${v4}", 80)`)).toBe('EPERM');
    expect(await agent.must('[echo(stream, "b"), echo(flow, "c")]')).toEqual(['b', 'c']);
    expect(await agent.try('reach("www.cdn.example", 80)')).toBe('ok');
  });
});

test('a listed name in /etc/hosts is open with no look-up, for as long as it is there', async () => {
  const before = await guest.readFile('/etc/hosts');
  await replaceFile(
    guest,
    '/etc/hosts',
    `${before}203.0.113.210 second.example\n203.0.113.211 unlisted.example\n`,
  );
  await guest.waitFor(async () => (await agent.try('reach("second.example", 8080)')) === 'ok');
  expect(await agent.try('reach("second.example", 80)')).toBe('EPERM');
  expect(await agent.try('reach("unlisted.example", 8080)')).toBe('EPERM');
  expect(await free.try('reach("unlisted.example", 8080)')).toBe('ok');
  expect(await connections(2)).toEqual(['203.0.113.210 8080', '203.0.113.211 8080']);
  expect(await askedUpstream(guest)).toEqual([]);

  await guest.writeFile('/etc/hosts', before);
  await guest.waitFor(async () => (await agent.try('reach("203.0.113.210", 8080)')) === 'EPERM');
});
