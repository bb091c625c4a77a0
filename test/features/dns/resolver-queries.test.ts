import dnsPacket, { type Answer } from 'dns-packet';
import { describe, expect, it } from 'vitest';
import { Admissions } from '../../../src/features/dns/resolver/admissions.js';
import * as limits from '../../../src/features/dns/resolver/limits.js';
import { frame } from '../../../src/features/dns/resolver/tcp-frames.js';
import { a, answerAll, askTcp, askUdp, dataOf, edns, openTcp, query } from './mock-dns.js';
import { eventually, runResolver, spyHooks, TREE } from './running-resolver.js';

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

describe('admission', () => {
  it.each(['127.0.0.1', '::1'])('answers over UDP and TCP on %s, and names the asker', async (address) => {
    const { port, hooks } = await runResolver();
    const reply = await askUdp(port, query('ApI.Example.COM'), address);
    expect(reply).toMatchObject({ id: 7, rcode: 'NOERROR', questions: [{ name: 'ApI.Example.COM' }] });
    expect(reply.answers).toMatchObject([a('ApI.Example.COM', '192.0.2.1')]);
    const asker = { protocol: 'udp', address, port: reply.sourcePort, id: 7 };
    expect(hooks.admit).toHaveBeenLastCalledWith(asker, 'api.example.com', ['corp.example']);
    const addresses = [{ address: '192.0.2.1', ttl: 60 }];
    expect(hooks.resolved.mock.calls).toEqual([[TREE, { name: 'api.example.com', addresses }]]);

    expect((await askTcp(port, [query('api.example.com')], address)).map(dataOf)).toEqual([['192.0.2.1']]);
    expect(hooks.admit.mock.lastCall?.[0]).toMatchObject({ protocol: 'tcp', address, id: 7 });
  });

  it('answers a name beneath localhost itself, so that its labels go nowhere', async () => {
    const { port, upstream } = await runResolver();
    expect(dataOf(await askUdp(port, query('unlisted.App.localhost')))).toEqual(['127.0.0.1']);
    expect(dataOf(await askUdp(port, query('app.localhost', 'AAAA')))).toEqual(['::1']);
    expect(await askUdp(port, query('app.localhost', 'TXT'))).toMatchObject({
      rcode: 'NOERROR',
      answers: [],
    });
    expect((await askUdp(port, query('unlisted.notlocalhost'))).rcode).toBe('NXDOMAIN');
    expect(upstream.seen).toEqual([]);
  });

  it('sends nothing upstream for a refused name', async () => {
    const { port, upstream } = await runResolver();
    expect((await askUdp(port, query('unlisted.example'))).rcode).toBe('NXDOMAIN');
    expect(await askTcp(port, [query('unlisted.in-addr.arpa', 'PTR')])).toMatchObject([
      { rcode: 'NXDOMAIN' },
    ]);
    await askUdp(port, query('listed.example'));
    expect(upstream.seen.map(({ name }) => name)).toEqual(['listed.example']);
  });

  it.each(['admit', 'resolved'] as const)('withholds the answer if %s throws', async (hook) => {
    const { port, hooks } = await runResolver();
    hooks[hook].mockImplementationOnce(() => {
      throw new Error('full');
    });
    expect(await askUdp(port, query('a.example'))).toMatchObject({ rcode: 'SERVFAIL', answers: [] });
    expect(hooks.failed).toHaveBeenCalledExactlyOnceWith(new Error('full'));
    expect((await askUdp(port, query('a.example'))).rcode).toBe('NOERROR');
  });

  it('leaves room for another user however many trees one user floods from', () => {
    const asker = { protocol: 'udp', address: '127.0.0.1', port: 1, id: 1 } as const;
    const admissions = new Admissions({
      ...spyHooks(),
      admit: (_, name) => ({ tree: Number(name) }),
      userOf: (tree) => (tree === 0 ? 1000 : 1001),
    });
    const flood = Array.from({ length: limits.MAX_PENDING_QUERIES }, (_, index) =>
      admissions.admit(index + 1, asker, String(index + 1), []),
    );
    expect(flood.at(-1)).toBe('fail');
    admissions.settle(1, []);
    expect(admissions.admit(1, asker, '1', [])).toBe('proceed');
    expect(admissions.admit(0, asker, '0', [])).toBe('proceed');
  });

  it("caps one tree's pending queries and still serves another", async () => {
    const { port, hooks } = await runResolver((seen) =>
      seen.name === 'slow.example' ? [] : answerAll(seen),
    );
    hooks.admit.mockImplementation((_, name) => ({ tree: name === 'other.example' ? TREE + 1 : TREE }));
    const pipeline = Buffer.concat(Array(limits.MAX_PIPELINED_QUERIES).fill(frame(query('slow.example'))));
    for (let sent = 0; sent < limits.MAX_PENDING_QUERIES_PER_TREE; sent += limits.MAX_PIPELINED_QUERIES) {
      (await openTcp(port)).socket.write(pipeline);
    }
    await eventually(() => expect(hooks.admit).toHaveBeenCalledTimes(limits.MAX_PENDING_QUERIES_PER_TREE));
    expect((await askUdp(port, query('same.example'))).rcode).toBe('SERVFAIL');
    expect((await askUdp(port, query('other.example'))).rcode).toBe('NOERROR');
  });
});

describe('what goes upstream', () => {
  it('is nothing for a name with control bytes or a type that is not served, and the daemon hears of both', async () => {
    const { port, hooks, upstream } = await runResolver();
    await askUdp(port, query('A\x01\n\\b_c.example').fill('.', 18, 19));
    await askUdp(port, query('a.example', 'ANY'));
    expect(hooks.unserved.mock.calls.flat()).toMatchObject([
      { name: String.raw`a\001\010\092b\046c.example`, fault: 'name', asker: { id: 7 } },
      { name: 'a.example', fault: 'type' },
    ]);
    expect(upstream.seen).toEqual([]);
  });

  it('is the same whatever the case, id, flags and EDNS options', async () => {
    const { port, upstream } = await runResolver();
    const options = [{ code: 10, data: Buffer.from('a secret') }];
    const additionals = [edns(1400, { options, flags: dnsPacket.DNSSEC_OK })];
    await askUdp(
      port,
      query('ExAmPlE.com', 'A', { id: 99, flags: dnsPacket.CHECKING_DISABLED, additionals }),
    );
    for (let round = 0; round < 8; round++) await askUdp(port, query('example.com'));
    expect(new Set(upstream.seen.map(({ bytes }) => bytes.toString('hex', 2))).size).toBe(1);
    expect(new Set(upstream.seen.map(({ packet }) => packet.id)).size).toBeGreaterThan(5);
    expect(new Set(upstream.seen.map((seen) => seen.port)).size).toBeGreaterThan(5);
  });

  it('is nothing for a query that is not plain', async () => {
    const { port, upstream, hooks } = await runResolver();
    const question = { name: 'example.com', type: 'A' } as const;
    const text: Answer = { type: 'TXT', name: 'example.com', data: 'a secret' };
    const withByte = (byte: string) => query('xay.example.com').fill(byte, 14, 15, 'latin1');
    const cases: [Buffer, string][] = [
      ...['.', ' ', '\0', '\n', '*', '\xe9'].map((byte): [Buffer, string] => [withByte(byte), 'REFUSED']),
      [query('.', 'NS'), 'REFUSED'],
      ...['ANY', 'AXFR', 'IXFR', 'UNKNOWN_999'].map((type): [Buffer, string] => [
        query('a.com', type),
        'NOTIMP',
      ]),
      [query('', 'A', { questions: [{ ...question, class: 'CH' }] }), 'NOTIMP'],
      [query('example.com', 'A', { flags: 5 << 11 }), 'NOTIMP'],
      [query('', 'A', { questions: [question, question] }), 'FORMERR'],
      [query('', 'A', { questions: [] }), 'FORMERR'],
      [query('example.com', 'A', { answers: [text] }), 'FORMERR'],
      [query('example.com', 'A', { additionals: [text] }), 'FORMERR'],
      [query('example.com', 'A', { additionals: [edns(512), edns(512)] }), 'FORMERR'],
      [Buffer.concat([query('example.com'), Buffer.from('a secret')]), 'FORMERR'],
      [query('example.com').subarray(0, 20), 'FORMERR'],
      [query('example.com').fill(Buffer.from([0xc0, 12]), 12, 14), 'FORMERR'],
    ];
    for (const [bytes, rcode] of cases)
      expect((await askUdp(port, bytes)).rcode, bytes.toString('hex')).toBe(rcode);
    const newer = await askUdp(
      port,
      query('example.com', 'A', { additionals: [edns(512, { ednsVersion: 1 })] }),
    );
    expect(newer.additionals).toMatchObject([{ extendedRcode: 1, ednsVersion: 0 }]);
    expect(hooks.admit).not.toHaveBeenCalled();
    expect(upstream.seen).toEqual([]);
  });

  it('is nothing, and nothing comes back, for scraps and responses', async () => {
    const { port, upstream } = await runResolver();
    const ignored = [Buffer.alloc(0), Buffer.alloc(11), query('a.example', 'A', { type: 'response' })];
    expect((await askUdp(port, [...ignored, query('b.example', 'A', { id: 8 })])).id).toBe(8);
    expect(upstream.seen.map(({ name }) => name)).toEqual(['b.example']);
  });
});

describe('TCP', () => {
  it('answers a long pipeline, and a slow query holds up no other', async () => {
    const held = gate();
    const { port } = await runResolver(async ({ name }) => {
      if (name === 'n0.example') await held.opened;
      return { answers: [a(name, '192.0.2.1')] };
    });
    const { socket, replies, closed } = await openTcp(port);
    socket.end(
      Buffer.concat(Array.from({ length: 80 }, (_, id) => frame(query(`n${id}.example`, 'A', { id })))),
    );
    await eventually(() => expect(replies).toHaveLength(79));
    held.open();
    expect((await closed).at(-1)).toMatchObject({ id: 0, rcode: 'NOERROR' });
  });

  it('takes a query a byte at a time', async () => {
    const { port } = await runResolver();
    const { socket, closed } = await openTcp(port);
    socket.setNoDelay();
    for (const byte of frame(query('a.example')))
      await new Promise((done) => socket.write(Buffer.of(byte), done));
    socket.end();
    expect((await closed).map(dataOf)).toEqual([['192.0.2.1']]);
  });

  it('closes an idle connection, but not one that waits for an upstream', async () => {
    const held = gate();
    const slowly = () => held.opened.then(() => ({}));
    const { port, upstream } = await runResolver(slowly, { tcpIdleMs: 2000 });
    const waiting = await openTcp(port);
    waiting.socket.write(frame(query('a.example')));
    await eventually(() => expect(upstream.seen).toHaveLength(1));
    const idle = await openTcp(port);
    idle.socket.write(Buffer.of(0, 40, 1));
    expect(await idle.closed).toEqual([]);
    held.open();
    waiting.socket.end();
    expect(await waiting.closed).toMatchObject([{ rcode: 'NOERROR' }]);
  });

  it('drops the oldest idle connection when there are too many', async () => {
    const { port } = await runResolver(answerAll, { tcpIdleMs: 600_000 });
    const oldest = await openTcp(port);
    for (let open = 1; open < limits.MAX_TCP_CONNECTIONS; open++) await openTcp(port);
    expect(await askTcp(port, [query('a.example')])).toMatchObject([{ rcode: 'NOERROR' }]);
    expect(await oldest.closed).toEqual([]);
  });
});
