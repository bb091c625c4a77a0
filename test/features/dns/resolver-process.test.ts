import { spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { frame } from '../../../src/features/dns/resolver/tcp-frames.js';
import { a, answerAll, askUdp, cname, mockUpstream, query } from './mock-dns.js';
import {
  childPid,
  compiled,
  eventually,
  ResolverProcess,
  runResolver,
  scratchFolder,
  spyHooks,
} from './running-resolver.js';

const NOBODY = 65534;
const answer = (name: string, ...addresses: string[]) =>
  query(name, 'A', { type: 'response', answers: addresses.map((address) => a(name, address)) });

describe('the process', () => {
  it('passes over a port if any of its four sockets is taken', async () => {
    const blocker = createSocket('udp6');
    await once(blocker.bind(0, '::1'), 'listening');
    onTestFinished(() => void blocker.close());
    const taken = blocker.address().port;
    const { port } = await runResolver(answerAll, { ports: [taken, 0, 0] });
    expect(port).not.toBe(taken);
    expect((await askUdp(port, query('a.example'), '::1')).rcode).toBe('NOERROR');
    const refusal = `no port is free on loopback (${taken}: EADDRINUSE)`;
    await expect(ResolverProcess.start({ ports: [taken] }, spyHooks())).rejects.toThrow(refusal);
  });

  it('gives up root, or refuses to start if it cannot change user', async () => {
    const starting = runResolver(answerAll, { uid: NOBODY });
    if (process.getuid?.() !== 0) return expect(starting).rejects.toThrow('EPERM');
    const { port } = await starting;
    const status = readFileSync(`/proc/${childPid()}/status`, 'latin1');
    expect(status).toMatch(/^Uid:(\t65534){4}\nGid:(\t65534){4}$/m);
    expect(status).toMatch(/^Groups:\s*$/m);
    expect(status).toMatch(/^CapPrm:\t0+$/m);
    expect((await askUdp(port, query('a.example'))).rcode).toBe('NOERROR');
  });

  it('is restarted when it dies, but not after stop', async () => {
    const { resolver, hooks } = await runResolver();
    process.kill(childPid(), 'SIGKILL');
    await eventually(() => expect(hooks.listening).toHaveBeenCalledTimes(2));
    expect((await askUdp(hooks.listening.mock.lastCall?.[0] ?? 0, query('a.example'))).rcode).toBe('NOERROR');
    await resolver.stop();
    expect(childPid).toThrow('no resolver');
    expect(hooks.failed).toHaveBeenCalledExactlyOnceWith(new Error('the resolver ended with SIGKILL'));
  });

  it('is replaced when it is stopped, with no call to reveal that', async () => {
    const { hooks } = await runResolver();
    process.kill(childPid(), 'SIGSTOP');
    await eventually(() => expect(hooks.listening).toHaveBeenCalledTimes(2));
    expect((await askUdp(hooks.listening.mock.lastCall?.[0] ?? 0, query('a.example'))).rcode).toBe('NOERROR');
    expect(hooks.failed).toHaveBeenCalledExactlyOnceWith(new Error('the resolver stopped answering'));
  });

  it('frees its port when the daemon is killed', async () => {
    const script = `const { ResolverProcess } = await import(process.argv[1]);
      await ResolverProcess.start({ ports: [0, 0, 0] }, { listening: (port) => console.log(String(port)) });`;
    const daemon = spawn(process.execPath, [
      '--input-type=module',
      '-e',
      script,
      join(compiled, 'features/dns/resolver-process.js'),
    ]);
    const port = Number(await once(daemon.stdout, 'data'));
    await expect(mockUpstream(answerAll, '127.0.0.1', port)).rejects.toThrow('EADDRINUSE');
    daemon.kill('SIGKILL');
    expect(await eventually(() => mockUpstream(answerAll, '127.0.0.1', port))).toMatchObject({ port });
  });

  const asker = { protocol: 'udp', address: '127.0.0.1', port: 1, id: 1 };
  const admit = (name = 'a.example') => ({
    id: 1,
    name: 'admit',
    body: { query: 1, asker, name, searchDomains: [] },
  });
  const resolved = (address: string) => ({
    id: 2,
    name: 'resolved',
    body: { query: 1, addresses: [{ address, ttl: 1 }] },
  });
  const listening = { id: 1, body: 1 };
  const lines = (...messages: unknown[]) =>
    messages.map((message) => `${JSON.stringify(message)}\n`).join('');
  it.each([
    ['what is not JSON', 'hello\n'],
    ['null', lines(null)],
    ['an endless line', 'x'.repeat(600_000)],
    ['a second port', lines(listening)],
    ['an odd name', lines(admit('A b'))],
    ['a query twice', lines(admit(), admit())],
    ['an answer to a refused query', lines(admit('unlisted.example'), resolved('192.0.2.1'))],
    ['an odd address', lines(admit(), resolved('192.0.2.0/24'))],
    ['a decode that nobody asked for', lines({ id: 2 })],
  ])('is killed if it sends %s', async (_, output) => {
    const entry = join(scratchFolder(), 'faulty.cjs');
    const everything = JSON.stringify(lines(listening) + output);
    writeFileSync(entry, `new (require('node:net').Socket)({ fd: 3 }).resume().write(${everything});`);
    const { hooks } = await runResolver(answerAll, { entry });
    await eventually(() => expect(hooks.failed.mock.calls[0]?.[0].message).toContain('broke the protocol'));
    expect(hooks.resolved).not.toHaveBeenCalled();
  });
});

describe('decodeAnswer', () => {
  it('reads answers, negative answers and garbage', async () => {
    const { resolver } = await runResolver();
    const answers = [
      cname('a.example', 'b.example', 1),
      a('b.example', '192.0.2.1'),
      a('c.example', '192.0.2.9'),
    ];
    const empty = { name: 'a.example', addresses: [], searchDomains: ['corp.example'] };
    const packets = [
      query('A.example', 'A', { type: 'response', answers }),
      query('a.example', 'A', { type: 'response', answers, flags: 3 }),
      answer('a.example'),
      query('a.example'),
      Buffer.alloc(100_000, 0xff),
    ];
    expect(await Promise.all(packets.map((bytes) => resolver.decodeAnswer(bytes, 'udp')))).toEqual([
      { ...empty, addresses: [{ address: '192.0.2.1', ttl: 1 }] },
      empty,
      empty,
      undefined,
      undefined,
    ]);
  });

  it('spells a name with control bytes, and takes no address for it', async () => {
    const { resolver } = await runResolver();
    const decoded = await resolver.decodeAnswer(answer('a\x07.example', '192.0.2.1'), 'udp');
    expect(decoded).toMatchObject({ name: String.raw`a\007.example`, addresses: [] });
  });

  it("reads one user's answer behind another's flood", async () => {
    const { resolver } = await runResolver();
    for (const size of [60_000, 1000, 0])
      for (let count = 0; count < 100; count++) void resolver.decodeAnswer(Buffer.alloc(size), 'udp', 1001);
    expect(await resolver.decodeAnswer(answer('a.example'), 'udp', 1000)).toMatchObject({
      name: 'a.example',
    });
  });

  it('reads a TCP segment that is whole, cut off, without its length, or shared', async () => {
    const { resolver } = await runResolver();
    const two = answer('a.example', '192.0.2.1', '192.0.2.2');
    const shared = Buffer.concat(
      [two, answer('b.example', '192.0.2.9'), answer('a.example', '192.0.2.3')].map(frame),
    );
    const segments = [frame(two), frame(two).subarray(0, -1), two, shared];
    const decoded = await Promise.all(segments.map((segment) => resolver.decodeAnswer(segment, 'tcp')));
    expect(decoded.map((each) => each?.addresses.length)).toEqual([2, 1, 2, 3]);
  });

  it('resolves in order when the process stalls and calls pile up', async () => {
    const { resolver, hooks } = await runResolver(answerAll, { stallTimeoutMs: 200 });
    process.kill(childPid(), 'SIGSTOP');
    const order: number[] = [];
    const indices = Array.from({ length: 100 }, (_, index) => index);
    const calls = indices.map((index) =>
      resolver.decodeAnswer(Buffer.alloc(60_000), 'udp').then(() => order.push(index)),
    );
    await Promise.all(calls);
    expect(order).toEqual(indices);
    expect(hooks.failed).toHaveBeenCalledWith(new Error('the resolver stopped answering'));
    await resolver.stop();
    expect(await resolver.decodeAnswer(answer('a.example'), 'udp')).toBeUndefined();
  });
});
