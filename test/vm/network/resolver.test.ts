/** The resolver as a program meets it, through the kernel. test/features/dns/ has its finer points. */
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { hosts, resolvers, useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import {
  allowing,
  askedUpstream,
  blamed,
  equipped,
  replaceFile,
  startAfresh,
  upstreamQueries,
} from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const { first, second } = resolvers;
const good = hosts['allowed.example'];
const LISTED_ADDRESS = hosts['github.com'].v4;

await guard.apply(allowing('allowed.example', '*.corp.example', LISTED_ADDRESS));
const [agent, free] = await Promise.all([equipped(guard.agent()), equipped(guard.root)]);
beforeEach(() => startAfresh(guest, guard));

const configure = (...lines: string[]) => replaceFile(guest, '/etc/resolv.conf', `${lines.join('\n')}\n`);
const codeFor = (message: string, how = 'connected') =>
  agent.must(`exchange(${message}, "${first.v4}", "${how}")["code"]`);
const LISTED_QUERY = 'question("allowed.example")';

describe('resolv.conf', () => {
  test('is followed from the next look-up on', async () => {
    await configure();
    for (const server of [second.v4, second.v6, first.v6]) {
      await guest.must(`echo nameserver ${server} >/etc/resolv.new; mv /etc/resolv.new /etc/resolv.conf`);
      await guest.mocks.clearLogs();
      expect(await agent.must('addresses("allowed.example")')).toEqual([good.v4, good.v6]);
      expect(new Set((await guest.mocks.dnsQueries()).map(({ to }) => to))).toEqual(new Set([server]));
    }
  });

  test('may ask for TCP', async () => {
    await configure(`nameserver ${first.v4}`, 'options use-vc');
    expect(await agent.try('reach("allowed.example", 80)')).toBe('ok');
    expect(await agent.try('reach("evil.example", 80)')).toBe('no such name');
    expect(await upstreamQueries(guest)).toEqual(
      ['A', 'AAAA'].map((type) => `allowed.example ${type} tcp ${first.v4}`),
    );
  });

  test('may have search domains, which send no unlisted name and raise no false alarm', async () => {
    await configure(`nameserver ${first.v4}`, 'search corp.example', 'options ndots:1');
    await guest.mocks.setDns({ 'wiki.corp.example': { a: ['203.0.113.220'] } });
    expect(await agent.must('reach("wiki", 80)')).toBe('203.0.113.220');
    expect(await askedUpstream(guest)).toEqual(['wiki.corp.example']);

    await guest.writeFile(
      '/etc/resolv.conf',
      `nameserver ${first.v4}\nsearch lan.example\noptions ndots:5\n`,
    );
    expect(await agent.try('reach("allowed.example", 80)')).toBe('ok');
    expect(await askedUpstream(guest)).toEqual(['allowed.example']);
    expect(await blamed(guard)).toEqual([]);
    await free.must('reach("allowed.example", 80)');
    expect(await askedUpstream(guest)).toEqual(['allowed.example', 'allowed.example.lan.example']);
  });
});

describe('an upstream', () => {
  test('that is down is passed over', async () => {
    await configure('nameserver 198.51.100.55', `nameserver ${second.v4}`);
    expect(await agent.try('reach("allowed.example", 80, AF_INET)')).toBe('ok');
    expect(await guest.mocks.dnsQueries()).toContainEqual(expect.objectContaining({ to: second.v4 }));
  });

  test('that is slow is waited for, and holds up no other look-up', async () => {
    await configure(`nameserver ${first.v4}`, 'options timeout:10');
    await guest.mocks.setDns({ 'slow.corp.example': { a: ['203.0.113.221'], delayMs: 3000 } });
    await agent.must(
      'order = []; slow = in_background(lambda: order.append(reach("slow.corp.example", 80, AF_INET)))',
    );
    await guest.waitFor(async () => (await guest.mocks.dnsQueries()).length > 0);
    await agent.must('order.append(reach("allowed.example", 80, AF_INET)); slow.join()');
    expect(await agent.must('order')).toEqual([good.v4, '203.0.113.221']);
  });

  test('that is silent gives a failure, which is no denial', async () => {
    await configure(`nameserver ${first.v4}`, 'options timeout:1');
    await guest.mocks.setDnsFaults({ silent: true });
    expect(await codeFor(LISTED_QUERY)).toBe('SERVFAIL');
    expect(await blamed(guard)).toEqual([]);
  });

  test('that sends malformed answers gives a failure, and the next one is used', async () => {
    await free.must('serve_garbage("127.0.0.99")');
    await configure('nameserver 127.0.0.99', 'options timeout:1');
    expect(await codeFor(LISTED_QUERY)).toBe('SERVFAIL');
    await guest.writeFile('/etc/resolv.conf', `nameserver 127.0.0.99\nnameserver ${first.v4}\n`);
    expect(await codeFor(LISTED_QUERY)).toBe('NOERROR');
    expect(await free.must('len(garbled)')).toBeGreaterThanOrEqual(2);
  });
});

test.each(['connected', 'tcp'])('a malformed query over a socket that is %s goes no further', async (how) => {
  const { pid } = await free.must('resolver_process()');
  expect(await codeFor(`${LISTED_QUERY}[:-7]`, how)).toBe('FORMERR');
  expect(await codeFor(`${LISTED_QUERY}[:12] + b"\\xc0\\x0c\\0\\1\\0\\1"`, how)).toBe('FORMERR');
  expect(await codeFor('question("a b.corp.example")', how)).toBe('REFUSED');
  expect(await codeFor('question("allowed.example", 4242)', how)).toBe('NOTIMP');
  expect(await askedUpstream(guest)).toEqual([]);
  expect(await codeFor(LISTED_QUERY, how)).toBe('NOERROR');
  expect(await free.must('resolver_process()')).toMatchObject({ pid });
});

test('a look-up of a name with control bytes is logged as what it was', async () => {
  for (const domain of ['evil.example', 'corp.example'])
    expect(await codeFor(`question("a\\x1b\\n.${domain}")`)).toBe('REFUSED');
  expect((await guard.ask('log', { neighbourhood: agent.neighbourhood })).items.slice(-2)).toMatchObject([
    {
      verdict: 'denied',
      target: String.raw`a\027\010.evil.example`,
      rule: expect.stringContaining('outside'),
    },
    { verdict: 'denied', target: String.raw`a\027\010.corp.example`, rule: 'always on' },
  ]);
  expect(await askedUpstream(guest)).toEqual([]);
});

describe("the resolver's process", () => {
  test('has no root, group or capability', async () => {
    const { status } = await free.must('resolver_process()');
    expect(status).toMatch(/^Uid:(\t65534){4}\nGid:(\t65534){4}$/m);
    expect(status).toMatch(/^Groups:\s*\nNS/m);
    expect(status).toMatch(/^CapPrm:\t0+\nCapEff:\t0+$/m);
  });

  test('is replaced when it is stopped, and lets nothing out meanwhile', async () => {
    const { pid } = await free.must('resolver_process()');
    await free.must(`os.kill(${pid}, signal.SIGSTOP)`);
    await guest.waitFor(async () => {
      expect(await agent.try('addresses("evil.example")')).not.toBe('ok');
      return (await agent.try('reach("allowed.example", 80)')) === 'ok';
    });
    expect(await askedUpstream(guest)).toEqual(['allowed.example']);
    expect((await free.must('resolver_process()')).pid).not.toBe(pid);
    expect((await guard.ask('status')).result.faults).toContain('resolver: the resolver stopped answering');
  });

  test('ends with the daemon: look-ups then fail, and what was open or closed stays so', async () => {
    await agent.must('addresses("allowed.example")');
    await guest.mocks.clearLogs();
    const { daemonPid } = (await guard.ask('status')).result;
    onTestFinished(() => guard.start());
    await free.must(`os.kill(${daemonPid}, signal.SIGKILL)`);
    await guest.waitFor(async () => !(await free.must('resolver_process()')));

    for (const name of ['allowed.example', 'evil.example']) {
      expect(await agent.try(`addresses("${name}")`)).toBe('no answer');
    }
    expect(await agent.try('serve("127.0.0.1", 732, SOCK_DGRAM)')).toBe('EACCES');
    const addresses = [hosts['evil.example'].v4, good.v4, LISTED_ADDRESS];
    const results = await Promise.all(addresses.map((address) => agent.try(`reach("${address}", 80)`)));
    expect(results).toEqual(['EPERM', 'ok', 'ok']);
    await guest.waitFor(async () => (await guest.mocks.received()).length >= 2);
    expect((await guest.mocks.received()).map(({ to }) => to)).toEqual(addresses.slice(1));
    expect(await askedUpstream(guest)).toEqual([]);
    expect(await free.try('reach("evil.example", 80)')).toBe('ok');
  });
});
