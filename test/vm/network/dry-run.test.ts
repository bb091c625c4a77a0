import { expect, test } from 'vitest';
import { hosts, resolvers, useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { allowing, equipped, OUTSIDE, replaceFile } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const evil = hosts['evil.example'];
const policy = {
  ...allowing('allowed.example:443', '*.cdn.example', hosts['github.com'].v4),
  rules: [OUTSIDE, 'agents may not connect to control sockets', 'agents may not listen outside localhost'],
};

const free = await equipped(guard.untagged());
await free.must('serve("127.0.0.1", 24001); serve_unix("@/tmp/dbus-mock")');
await guest.mocks.setDns({
  'www.cdn.example': { cname: 'edge.example' },
  'wiki.lan.example': { a: ['203.0.113.232'] },
  'edge.example': { a: ['203.0.113.230'], ttl: 1 },
  'big.cdn.example': { a: ['203.0.113.231'], truncate: true },
});

const FORBIDDEN = [
  `reach("${evil.v4}", 80)`,
  `reach("${evil.v6}", 80)`,
  `reach("::ffff:${evil.v4}", 8080)`,
  `send_datagram("${evil.v4}", 9001)`,
  `socket().sendto(b"x", MSG_FASTOPEN, ("${evil.v4}", 9000))`,
  `socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP).sendto(echo_request(""), ("${evil.v4}", 0))`,
  'socket(AF_INET, SOCK_STREAM, IPPROTO_SCTP).close()',
  'reach("other.example", 80)',
  'reach("wiki", 80)',
  `must_resolve("api.github.com", "${resolvers.second.v6}", "tcp")`,
  'reach("allowed.example", 80, AF_INET)',
  'reach("127.0.0.1", 24001)',
  'reach_unix("@/tmp/dbus-mock")',
  'serve("0.0.0.0", 24002)',
];
const ALLOWED = [
  'reach("allowed.example", 443, AF_INET)',
  'reach("allowed.example", 443, AF_INET6)',
  'reach("www.cdn.example", 80)',
  'reach("big.cdn.example", 80)',
  `reach("${hosts['github.com'].v4}", 80)`,
  'reach("127.0.0.1", serve("127.0.0.1"))',
];

/** In a new neighbourhood, which has looked nothing up. */
async function performAll() {
  const agent = await equipped(guard.agent());
  await guard.events();
  const outcomes = [];
  for (const act of [...FORBIDDEN, ...ALLOWED]) {
    const blocked = (await agent.try(act)) !== 'ok';
    const events = (await guard.events()).map(
      ({ verdict, dryRun, action, target, rule, exe }) =>
        `${verdict} ${dryRun} ${action} ${target} ${rule} ${exe}`,
    );
    outcomes.push({ act, blocked, events: [...new Set(events)] });
  }
  await agent.must('close_servers()');
  return outcomes;
}

test('a dry run and audit mode block nothing, and log what enforcement denies', async () => {
  await replaceFile(guest, '/etc/resolv.conf', `nameserver ${resolvers.first.v4}\nsearch lan.example\n`);
  await guard.apply(policy);
  const enforced = await performAll();
  expect(enforced).toEqual([
    ...FORBIDDEN.map((act) => ({ act, blocked: true, events: [expect.stringMatching(/^denied false /)] })),
    ...ALLOWED.map((act) => ({ act, blocked: false, events: [] })),
  ]);
  const reachedEvil = async () =>
    (await guest.mocks.received()).filter(({ to }) => to === evil.v4 || to === evil.v6).length;
  expect(await reachedEvil()).toBe(0);
  const unblocked = (dryRun: boolean) =>
    enforced.map(({ act, events }) => ({
      act,
      blocked: false,
      events: events.map((event) => event.replace('denied false', `would-deny ${dryRun}`)),
    }));

  await guard.apply({ ...policy, mode: 'audit' });
  expect(await performAll()).toEqual(unblocked(false));
  expect(await reachedEvil()).toBe(5);

  await guard.apply({ rules: [] });
  await guard.apply(policy, { audit: true });
  expect(await performAll()).toEqual(unblocked(true));
  expect(await reachedEvil()).toBe(10);
});

test("a refused look-up does not hide another process's connection to its address", async () => {
  const { v4 } = hosts['other.example'];
  const work = async () => {
    const agent = await equipped(guard.agent());
    await guard.events();
    await agent.try('in_child(lambda: reach("other.example", 80, AF_INET))');
    await agent.try(`reach("${v4}", 8080)`);
    return guard.logged();
  };
  const acts = ['resolve other.example', `connect ${v4}:8080`];
  await guard.apply(allowing('allowed.example'));
  expect(await work()).toEqual(acts.map((act) => `denied ${act}`));
  await guard.apply({ rules: [] });
  await guard.apply(allowing('allowed.example'), { audit: true });
  expect(await work()).toEqual(acts.map((act) => `would-deny ${act}`));
});

test('a dry run beside an enforced allowlist sees the steered look-ups, and loosens nothing', async () => {
  await guard.apply(allowing('allowed.example', 'other.example'));
  await guard.apply(allowing('allowed.example', 'evil.example'), { audit: true });
  const agent = await equipped(guard.agent());
  const results = await Promise.all(
    ['allowed', 'other', 'evil'].map((name) => agent.try(`reach("${name}.example", 80)`)),
  );
  expect(results).toEqual(['ok', 'ok', 'no such name']);
  expect((await guard.logged()).sort()).toEqual([
    'denied resolve evil.example',
    'would-deny resolve other.example',
  ]);
  await guard.apply({ rules: [] });
});
