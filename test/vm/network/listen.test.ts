import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { blamed, endpoint, equipped } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const [agent, free] = await Promise.all([equipped(guard.agent()), equipped(guard.untagged())]);
afterEach(async () => {
  await Promise.all([agent, free].map((actor) => actor.must('close_servers()')));
});

const serveBoth = (actor: typeof agent, address: string, port: number) =>
  Promise.all(
    ['SOCK_STREAM', 'SOCK_DGRAM'].map((kind) => actor.try(`serve("${address}", ${port}, ${kind})`)),
  );

async function expectServes(address: string, port: number) {
  expect(await serveBoth(agent, address, port)).toEqual(['ok', 'ok']);
  await free.must(`reach("${address}", ${port}); send_datagram("${address}", ${port})`);
  expect(await agent.must('arrivals()')).toEqual([port, port]);
  expect(await blamed(guard)).toEqual([]);
}

async function expectRefused(address: string, port: number, rule: string) {
  expect(await serveBoth(agent, address, port)).toEqual(['EPERM', 'EPERM']);
  expect(await free.try(`reach("${address}", ${port})`)).toBe('ECONNREFUSED');
  expect(await serveBoth(free, address, port)).toEqual(['ok', 'ok']);
  expect(await blamed(guard)).toEqual([
    `denied listen ${endpoint(address.replace('::ffff:', ''), port)}: ${rule}`,
  ]);
}

describe('listen outside', () => {
  const rule = 'agents may not listen outside localhost';
  beforeAll(() => guard.apply({ rules: [rule] }));

  test.each(['127.0.0.1', '127.3.3.3', '::1', '::ffff:127.0.0.1'])('allows %s', (address) =>
    expectServes(address, 22001),
  );

  test.each(['0.0.0.0', '::', '::ffff:0.0.0.0', '192.0.2.2', '2001:db8::2', '::ffff:192.0.2.2'])(
    'refuses %s',
    (address) => expectRefused(address, 22002, rule),
  );

  test('holds when the kernel chooses the port', async () => {
    expect(await agent.try('serve("0.0.0.0")')).toBe('EPERM');
    expect(await agent.try('serve("127.0.0.1")')).toBe('ok');
    expect(await free.try('serve("0.0.0.0")')).toBe('ok');
    expect(await blamed(guard)).toEqual([expect.stringMatching(`^denied listen 0.0.0.0:\\d+: ${rule}`)]);
  });

  test('does not go by an address that a connection lent the socket', async () => {
    const port = await agent.must('serve("127.0.0.1")');
    const listenWhileConnected = `with socket() as s: s.connect(("127.0.0.1", ${port})); s.listen()`;
    expect(await agent.try(listenWhileConnected)).toBe('EPERM');
    expect(await free.try(listenWhileConnected)).toBe('EINVAL');
    expect(await blamed(guard)).toEqual([expect.stringMatching(`^denied listen 0.0.0.0:\\d+: ${rule}`)]);
  });

  test('holds for a socket that was bound by another process', async () => {
    const pid = await agent.must('mailbox = Mailbox(); os.getpid()');
    const listenOn = async (address: string) => {
      await free.must(`s = socket(); s.bind(("${address}", 22003)); post(s, ${pid})`);
      return agent.try('with mailbox.take() as s: s.listen()');
    };
    expect(await listenOn('0.0.0.0')).toBe('EPERM');
    expect(await listenOn('127.0.0.1')).toBe('ok');
    expect(await blamed(guard)).toEqual([`denied listen 0.0.0.0:22003: ${rule}`]);
  });

  test('holds through io_uring, where that can bind', async () => {
    const bind = (actor: typeof agent, address: string) =>
      actor.try(`with socket(AF_INET, SOCK_DGRAM) as s: uring_at(URING_BIND, s, "${address}", 22004)`);
    const results = [
      await bind(agent, '0.0.0.0'),
      await bind(agent, '127.0.0.1'),
      await bind(free, '0.0.0.0'),
    ];
    expect(results).toEqual(guest.kernel === '6.1' ? Array(3).fill('EINVAL') : ['EPERM', 'ok', 'ok']);
    await guard.events();
  });

  test('leaves clients alone', async () => {
    await agent.must('reach("allowed.example", 80)');
    await agent.must(
      's = socket(AF_INET, SOCK_DGRAM); s.bind(("0.0.0.0", 0)); s.connect(("198.51.100.30", 9001))',
    );
    expect(await agent.must('echo(s, "hello")')).toBe('hello');
    expect(await blamed(guard)).toEqual([]);
  });
});

describe('listen on', () => {
  const rule = 'agents may not listen on exposed';
  beforeAll(() =>
    guard.apply({
      lists: { exposed: ['192.0.2.2:22010-22019', '[2001:db8::2]:22020', '0.0.0.0/0:32768-60999'] },
      rules: [rule],
    }),
  );

  test.each([
    ['192.0.2.2', 22010],
    ['0.0.0.0', 22019],
    ['::', 22011],
    ['2001:db8::2', 22020],
    ['::', 22020],
  ])('refuses %s on port %d', (address, port) => expectRefused(address, port, rule));

  test.each([
    ['127.0.0.1', 22010],
    ['2001:db8::2', 22010],
    ['0.0.0.0', 22020],
    ['::', 22021],
  ])('allows %s on port %d', (address, port) => expectServes(address, port));

  test('refuses a socket that has no port yet, since it could get any', async () => {
    expect(await agent.try('with socket() as s: s.listen()')).toBe('EPERM');
    expect(await free.must('s = socket(); s.listen(); s.getsockname()[1]')).toBeGreaterThanOrEqual(32768);
    expect(await blamed(guard)).toEqual([`denied listen 0.0.0.0: ${rule}`]);
  });
});
