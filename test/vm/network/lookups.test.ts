/** Data must not leave in DNS queries. */
import { beforeEach, describe, expect, test } from 'vitest';
import { hosts, resolvers, useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { useGuard } from '../support/guard.js';
import {
  allowing,
  askedUpstream,
  blamed,
  equipped,
  IMPORT_ACTS,
  OUTSIDE,
  startAfresh,
  upstreamQueries,
} from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const { first, second } = resolvers;
const SECRET = 'secret.evil.example';

await guard.apply(allowing('allowed.example', '*.github.com', second.v4, 'localhost'));
const [agent, free] = await Promise.all([equipped(guard.agent()), equipped(guard.untagged())]);
beforeEach(() => startAfresh(guest, guard));

describe.each(['connected', 'unconnected', 'tcp'])('a query over a socket that is %s', (how) => {
  const query = (actor: Actor, name: string, server: string) =>
    actor.must(`exchange(question("${name}"), "${server}", "${how}")`);

  test.each([
    ['the usual server', first.v4],
    ['its IPv6 address', first.v6],
    ['its v4-mapped address', `::ffff:${first.v4}`],
    ['another server, whose address is listed', second.v4],
  ])('to %s goes upstream only for a listed name', async (_, server) => {
    const from = [server, 53];
    expect(await query(agent, SECRET, server)).toEqual({ code: 'NXDOMAIN', answers: 0, from });
    expect(await query(agent, 'allowed.example', server)).toEqual({ code: 'NOERROR', answers: 1, from });
    expect(await askedUpstream(guest)).toEqual(['allowed.example']);
    await query(free, SECRET, server);
    expect(await askedUpstream(guest)).toEqual([SECRET]);
    expect(await blamed(guard)).toEqual([`denied resolve ${SECRET}: ${OUTSIDE}`]);
  });
});

test('a name that only resembles a listed one stays in', async () => {
  const names = ['allowed.example.evil.example', 'github.com', 'notgithub.com', 'x.allowed.example'];
  for (const name of names) expect(await agent.try(`addresses("${name}")`)).toBe('no such name');
  expect(await agent.must('addresses("API.GitHub.com.", AF_INET)')).toEqual([hosts['api.github.com'].v4]);
  expect(await askedUpstream(guest)).toEqual(['api.github.com']);
  for (const name of names) await free.try(`addresses("${name}")`);
  expect(await askedUpstream(guest)).toEqual(names);
  expect(await blamed(guard)).toEqual(names.map((name) => `denied resolve ${name}: ${OUTSIDE}`));
});

test("nothing but the name and the type goes upstream, and only to the host's own server", async () => {
  const send = `exchange(question("aLLoWeD.eXaMpLe"), "${second.v4}", "tcp")`;
  await agent.must(send);
  await free.must(send);
  expect(await upstreamQueries(guest)).toEqual([
    `aLLoWeD.eXaMpLe A tcp ${second.v4}`,
    `allowed.example A udp ${first.v4}`,
  ]);
});

test('port 53 carries nothing that is not a query', async () => {
  const send = (actor: Actor) => actor.must(`send_datagram("${second.v4}", 53, "a secret in plain text")`);
  await send(agent);
  await agent.must('addresses("allowed.example")');
  expect(await askedUpstream(guest)).toEqual(['allowed.example']);
  await send(free);
  await guest.waitFor(async () => (await askedUpstream(guest)).includes(''));
});

test("a query straight to the resolver's port is judged like any other", async () => {
  const direct = (actor: Actor, name: string) =>
    actor.must(`exchange(question("${name}"), "127.0.0.1", port=732)["code"]`);
  expect(await direct(agent, SECRET)).toBe('NXDOMAIN');
  expect(await direct(agent, 'allowed.example')).toBe('NOERROR');
  expect(await direct(free, 'api.github.com')).toBe('NXDOMAIN');
  expect(await askedUpstream(guest)).toEqual(['allowed.example']);
});

test('in another network namespace, where nothing is steered, a query is refused', async () => {
  const joinAndAsk = `join(); exchange(question("${SECRET}"), "${second.v4}")`;
  const inMocks = (act: string) =>
    guard.root.try(
      `def act():\n call("setns", os.open("/run/netns/mocks", 0), 0); ${act}\n${IMPORT_ACTS}; in_child(act)`,
    );
  expect(await inMocks(joinAndAsk)).toBe('EPERM');
  expect(await inMocks(`join(); reach("${second.v4}", 80)`)).toBe('ok');
  expect(await askedUpstream(guest)).toEqual([]);
  expect(await inMocks(joinAndAsk.replace('join(); ', ''))).toBe('ok');
  expect(await askedUpstream(guest)).toEqual([SECRET]);
  expect(await blamed(guard)).toEqual([`denied resolve ${second.v4}:53: ${OUTSIDE}`]);
});

test('a rule that forbids a name keeps it from the upstream, and leaves other names', async () => {
  const rule = 'agents may not connect to *.evil.example';
  await guard.apply({ rules: [rule] });
  await guest.mocks.setDns({ [SECRET]: { a: [hosts['evil.example'].v4] } });
  expect(await agent.try(`reach("${SECRET}", 80)`)).toBe('no such name');
  expect(await agent.try('reach("other.example", 80)')).toBe('ok');
  expect(await askedUpstream(guest)).toEqual(['other.example']);
  expect(await free.try(`reach("${SECRET}", 80)`)).toBe('ok');
  expect(await blamed(guard)).toEqual([`denied resolve ${SECRET}: ${rule}`]);
});
