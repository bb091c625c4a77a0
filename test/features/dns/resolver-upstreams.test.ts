import { renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import dnsPacket, { type Answer } from 'dns-packet';
import { describe, expect, it } from 'vitest';
import { RCODE } from '../../../src/features/dns/resolver/message.js';
import {
  a,
  answerAll,
  askTcp,
  askUdp,
  cname,
  dataOf,
  edns,
  mockUpstream,
  query,
  silent,
} from './mock-dns.js';
import { PATIENT, runResolver, TREE } from './running-resolver.js';

const SOA: Answer = {
  type: 'SOA',
  name: 'example',
  ttl: 30,
  data: { mname: 'ns.example', rname: 'r.example' },
};

describe('answers', () => {
  it('keeps only the CNAME chain, in any order and case, with its least TTL', async () => {
    const { port, hooks } = await runResolver(() => ({
      answers: [
        a('C.example', '192.0.2.3'),
        a('c.example', '192.0.2.4', 0),
        a('stray.example', '192.0.2.66'),
        cname('b.example', 'c.EXAMPLE', 1),
        cname('a.example', 'b.example'),
      ],
      additionals: [a('c.example', '192.0.2.67')],
    }));
    const reply = await askUdp(port, query('a.example'));
    expect(dataOf(reply)).toEqual(['b.example', 'c.example', '192.0.2.3', '192.0.2.4']);
    expect(reply.additionals).toEqual([]);
    const addresses = [
      { address: '192.0.2.3', ttl: 1 },
      { address: '192.0.2.4', ttl: 0 },
    ];
    expect(hooks.resolved.mock.calls).toEqual([[TREE, { name: 'a.example', addresses }]]);
  });

  it('finishes a chain that the upstream gives a link at a time', async () => {
    const zone: Record<string, Answer> = {
      'a.example': cname('a.example', 'unlisted.cdn'),
      'unlisted.cdn': cname('unlisted.cdn', 'edge.cdn'),
      'edge.cdn': { type: 'AAAA', name: 'edge.cdn', ttl: 5, data: '2001:db8::1' },
    };
    const { port, hooks } = await runResolver(({ name }) => ({ answers: [zone[name] as Answer] }));
    expect(dataOf(await askUdp(port, query('a.example', 'AAAA')))).toEqual([
      'unlisted.cdn',
      'edge.cdn',
      '2001:db8::1',
    ]);
    const addresses = [{ address: '2001:db8::1', ttl: 5 }];
    expect(hooks.resolved.mock.calls).toEqual([[TREE, { name: 'a.example', addresses }]]);
  });

  it.each([
    ['loops', (name: string) => name],
    ['never ends', (name: string) => `x${name}`],
  ])('fails a chain that %s', async (_, next) => {
    const { port, upstream } = await runResolver(({ name }) => ({ answers: [cname(name, next(name))] }));
    expect((await askUdp(port, query('a.example'))).rcode).toBe('SERVFAIL');
    expect(upstream.seen.length).toBeLessThanOrEqual(17);
  });

  it.each(['NXDOMAIN', 'NOERROR'] as const)('passes on a negative %s with its SOA', async (rcode) => {
    const answers = [cname('a.example', 'b.example')];
    const { port, hooks, upstream } = await runResolver(() => ({
      flags: RCODE[rcode],
      answers,
      authorities: [SOA],
    }));
    expect(await askUdp(port, query('a.example'))).toMatchObject({ rcode, answers, authorities: [SOA] });
    expect(upstream.seen).toHaveLength(1);
    expect(hooks.resolved).not.toHaveBeenCalled();
  });

  it('carries other types, which open no address', async () => {
    const naptr = {
      order: 1,
      preference: 2,
      flags: 's',
      services: 'SIP',
      regexp: '',
      replacement: 'a.example',
    };
    const records = [
      { type: 'MX', data: { preference: 10, exchange: 'mail.a.example' } },
      { type: 'TXT', data: [Buffer.of(0xff, 0, 0xc0)] },
      { type: 'SRV', data: { priority: 1, weight: 2, port: 993, target: 'a.example' } },
      { type: 'PTR', data: 'host.example' },
      { type: 'CNAME', data: 'b.example' },
      { type: 'NAPTR', data: naptr },
      { type: 'UNKNOWN_65', data: Buffer.of(0, 1, 0) },
    ].map((record) => ({ name: 'a.example', ttl: 9, ...record }) as Answer);
    const { port, hooks } = await runResolver(({ packet }) => ({
      answers: [
        ...records.filter(({ type }) => type === packet.questions?.[0]?.type),
        a('a.example', '192.0.2.1'),
      ],
    }));
    for (const record of records) {
      expect((await askUdp(port, query('a.example', record.type))).answers).toMatchObject([record]);
    }
    expect(hooks.resolved).not.toHaveBeenCalled();
  });

  it('carries 200 addresses, truncating and retrying on both sides', async () => {
    const answers = Array.from({ length: 200 }, (_, index) => a('many.example', `192.0.2.${index}`, 1));
    const { port, hooks } = await runResolver(({ protocol }) =>
      protocol === 'tcp' ? { answers } : { flags: dnsPacket.TRUNCATED_RESPONSE },
    );
    for (const [additionals, size] of [[[], 512] as const, [[edns(1232)], 1232] as const]) {
      const reply = await askUdp(port, query('many.example', 'A', { additionals: [...additionals] }));
      expect(reply.flag_tc).toBe(true);
      expect(size - reply.bytes.length).toSatisfy((spare: number) => spare >= 0 && spare < 16);
    }
    const large = query('many.example', 'A', { additionals: [edns(4096)] });
    expect(await askUdp(port, large)).toMatchObject({ flag_tc: false, answers });
    expect(await askTcp(port, [query('many.example')])).toMatchObject([{ flag_tc: false, answers }]);
    expect(hooks.resolved.mock.calls.map(([, { addresses }]) => addresses.length)).toEqual([
      200, 200, 200, 200,
    ]);
  });

  it('waits past replies that are malformed or not to its question', async () => {
    const { port } = await runResolver(({ name, packet: { id = 0, questions } }) => {
      const answers = [a(name, '192.0.2.66')];
      return [
        Buffer.of(1),
        { answers, id: id ^ 1 },
        { answers, type: 'query' },
        { answers, questions: [{ name: 'other.example', type: 'A' }] },
        { answers, questions: [{ name, type: 'AAAA' }] },
        dnsPacket.encode({ type: 'response', id, questions, answers }).subarray(0, -2),
        { answers: [a(name, '192.0.2.1')] },
      ];
    });
    expect(dataOf(await askUdp(port, query('a.example')))).toEqual(['192.0.2.1']);
  });

  it.each(['FORMERR', 'NOTIMP'] as const)('asks again without EDNS after %s', async (rcode) => {
    const { port, resolvConf, upstream } = await runResolver((seen) =>
      seen.packet.additionals?.length ? { flags: RCODE[rcode], questions: [] } : answerAll(seen),
    );
    writeFileSync(resolvConf, `nameserver 127.0.0.1\noptions edns0\n${PATIENT}`);
    expect(dataOf(await askUdp(port, query('a.example')))).toEqual(['192.0.2.1']);
    expect(upstream.seen.map(({ packet }) => packet.additionals?.length)).toEqual([1, 0]);
  });

  it('is answered by an upstream that drops EDNS queries, as the host is', async () => {
    const { port } = await runResolver((seen) => (seen.packet.additionals?.length ? [] : answerAll(seen)));
    expect(dataOf(await askUdp(port, query('a.example')))).toEqual(['192.0.2.1']);
  });

  it.each<[string, (reply: Buffer) => Buffer]>([
    ['spare bytes', (reply) => Buffer.concat([reply, Buffer.alloc(7)])],
    ['a count of additional records that it lacks', (reply) => reply.fill(1, 11, 12)],
  ])('takes the answers of a reply with %s', async (_, spoil) => {
    const { port } = await runResolver(({ name, packet: { id, questions } }) =>
      spoil(dnsPacket.encode({ type: 'response', id, questions, answers: [a(name, '192.0.2.1')] })),
    );
    expect(dataOf(await askUdp(port, query('a.example')))).toEqual(['192.0.2.1']);
  });
});

describe('upstreams', () => {
  it.each([
    ['is down', undefined],
    ['is silent', silent],
    ['fails', () => ({ flags: RCODE.SERVFAIL })],
    ['refuses', () => ({ flags: RCODE.REFUSED })],
    ['only refers', () => ({ authorities: [{ type: 'NS', name: 'example', data: 'ns.example' } as Answer] })],
    ['truncates even over TCP', () => ({ flags: dnsPacket.TRUNCATED_RESPONSE })],
  ])('goes on to the next when the first %s', async (_, behaviour) => {
    const { port, upstream, resolvConf } = await runResolver();
    if (behaviour) await mockUpstream(behaviour, '127.0.0.2', upstream.port);
    writeFileSync(resolvConf, `nameserver 127.0.0.2\nnameserver 127.0.0.1\n${PATIENT}`);
    expect(dataOf(await askUdp(port, query('a.example')))).toEqual(['192.0.2.1']);
  });

  it('gives SERVFAIL after its attempts', async () => {
    const { port, upstream, resolvConf } = await runResolver(() => ({ flags: RCODE.SERVFAIL }));
    writeFileSync(resolvConf, 'nameserver 127.0.0.1\nnameserver 127.0.0.2\noptions timeout:10 attempts:3');
    expect((await askUdp(port, query('a.example'))).rcode).toBe('SERVFAIL');
    expect(upstream.seen).toHaveLength(3);
  });

  it('gives SERVFAIL when all are silent', async () => {
    const { port, resolvConf } = await runResolver(silent);
    writeFileSync(resolvConf, 'nameserver 127.0.0.1\noptions timeout:1');
    expect((await askUdp(port, query('a.example'))).rcode).toBe('SERVFAIL');
  });

  it('follows resolv.conf through a rename and a symlink, to IPv6, scoped and TCP upstreams', async () => {
    const { port, upstream, resolvConf } = await runResolver();
    const overV6 = await mockUpstream(
      ({ name }) => ({ answers: [a(name, '192.0.2.6')] }),
      '::1',
      upstream.port,
    );
    const ask = async () => dataOf(await askUdp(port, query('a.example')));
    const other = `${resolvConf}.other`;
    expect(await ask()).toEqual(['192.0.2.1']);

    writeFileSync(other, `nameserver ::1\n${PATIENT}`);
    renameSync(other, resolvConf);
    expect(await ask()).toEqual(['192.0.2.6']);

    rmSync(resolvConf);
    symlinkSync(other, resolvConf);
    writeFileSync(other, `nameserver 127.0.0.1\n${PATIENT}`);
    expect(await ask()).toEqual(['192.0.2.1']);

    for (const options of ['', 'options use-vc']) {
      writeFileSync(other, `nameserver ::1%lo\n${PATIENT}${options}`);
      expect(await ask()).toEqual(['192.0.2.6']);
    }
    expect(overV6.seen.map(({ protocol }) => protocol)).toEqual(['udp', 'udp', 'tcp']);
  });
});
