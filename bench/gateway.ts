/**
 * Times the gateway alone on loopback, beside a direct TLS connection: `npx tsx bench/gateway.ts`.
 * It loads nothing into a kernel and starts no daemon. Exits with 1 if a target is missed.
 */
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import type { AddressInfo } from 'node:net';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { newHandle } from '../src/base/handle.js';
import { startGateway } from '../src/features/broker/gateway-process.js';
import { newAuthority } from '../src/features/broker/intercept/certificates.js';
import { newCertificate } from '../test/features/broker/certificate.js';
import { policyOf } from '../test/policy/support.js';

const TARGETS = { addedMs: 1, addedMsWithConnection: 2, megabytes: 150, growthMegabytes: 10 };
const [WARM_UP, REQUESTS, STREAMS, EVENTS, EVENT_GAP_MS] = [200, 2000, 100, 250, 20];
const SECRET = `dummy-${'k3y'.repeat(34)}`;
const PROMPT = JSON.stringify({ text: 'word '.repeat(3300) });
const EVENT = `data: ${JSON.stringify({ text: 'word '.repeat(20) })}\n\n`;
const [BLOCK, BLOCKS] = [Buffer.alloc(64 << 10, 'some bytes of a large file\n'), 160];

type Send = (path: string, body: string | Iterable<string | Buffer>) => Promise<number>;

async function* replyTo(path: string): AsyncGenerator<string | Buffer> {
  for (let count = 0; count < (path === '/events' ? EVENTS : BLOCKS); count++)
    yield path === '/events' ? await setTimeout(EVENT_GAP_MS, EVENT) : BLOCK;
}

const certificate = newCertificate('IP:127.0.0.1');
const upstream = https.createServer(certificate, async (request, response) => {
  let received = 0;
  await once(
    request.on('data', (chunk) => {
      received += chunk.length;
    }),
    'end',
  );
  if (request.headers['x-api-key'] !== SECRET) response.writeHead(401).end();
  else if (request.url === '/answer') response.end(EVENT.repeat(8));
  else if (request.url?.endsWith('git-receive-pack')) response.end('.'.repeat(received >> 20));
  else await pipeline(replyTo(request.url ?? ''), response);
});
await once(upstream.listen(0, '127.0.0.1'), 'listening');
const origin = `https://127.0.0.1:${(upstream.address() as AddressInfo).port}`;

const folder = mkdtempSync(join(tmpdir(), 'agentguard-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
const entry = join(folder, 'gateway.cjs');
const source = fileURLToPath(new URL('gateway-child.ts', import.meta.url));
await build({ entryPoints: [source], outfile: entry, bundle: true, platform: 'node' });

const [handle, interceptHandle] = [newHandle(), newHandle()];
const terms = { users: 'dev', upstream: origin, header: 'x-api-key', env: { key: 'KEY' }, allow: '* /*' };
const { secrets } = await policyOf({
  rules: [],
  secrets: {
    plain: terms,
    intercepted: { ...terms, intercept: true, push: 'refs/heads/agent/*', rate: '1000000/s' },
  },
});
const authority = newAuthority(['127.0.0.1']);
const pass = { lease: 1, neighbourhood: 2, uid: 1000, lifeMs: 900_000 };
const update = {
  grants: [...secrets.values()],
  authorities: [authority],
  passes: [
    { ...pass, handle, secret: 'plain' },
    { ...pass, handle: interceptHandle, secret: 'intercepted' },
  ],
};
let [gatewayOrigin, interceptOrigin] = ['', ''];
const unasked = () => Promise.reject(new Error('the benchmark has no answer to that'));
const gateway = startGateway(
  entry,
  { ports: { plain: [0], tls: [0] }, agentSocket: join(folder, 'agent.sock'), update },
  {
    listening({ plain, tls }) {
      [gatewayOrigin, interceptOrigin] = [`http://127.0.0.1:${plain}`, `https://127.0.0.1:${tls}`];
    },
    answers: {
      credential: async () => ({ value: SECRET, authorities: certificate.cert }),
      ...{ hostKeys: unasked, mayConnect: unasked, ask: unasked },
    },
    record() {},
  },
);
await gateway.ready;

/** It gives the length of the reply. */
function sender(base: string, key: string, keepAlive: boolean): Send {
  const { request, Agent } = base.startsWith('https') ? https : http;
  const agent = new Agent({ keepAlive, ca: [certificate.cert, authority.cert] } as https.AgentOptions);
  const headers = { 'x-api-key': key, ...(base === interceptOrigin && { host: new URL(origin).host }) };
  return async (path, body) => {
    const sent = request(base + path, { method: 'POST', agent, headers });
    if (typeof body === 'string') sent.end(body);
    else Readable.from(body).pipe(sent);
    const [reply] = await once(sent, 'response');
    if (reply.statusCode !== 200) throw new Error(`${base}${path} gave ${reply.statusCode}`);
    let length = 0;
    for await (const chunk of reply) length += chunk.length;
    return length;
  };
}

function report(line: string, met: boolean): void {
  console.log(met ? line : `${line}  MISSED`);
  if (!met) process.exitCode = 1;
}

function megabytes(field: 'VmRSS' | 'VmHWM'): number {
  const [, kilobytes] =
    new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${gateway.pid}/status`, 'utf8')) ?? [];
  return Math.round((Number(kilobytes) * 1024) / 1e6);
}

/** Its main thread's, which a busy machine does not add to. */
function cpuMs(): number {
  return Number(readFileSync(`/proc/${gateway.pid}/schedstat`, 'utf8').split(' ')[0]) / 1e6;
}

/** In turns, so that a busy machine slows both alike. The direct connection is always kept open. */
async function compareLatency(label: string, through: Send, targetMs = TARGETS.addedMs): Promise<void> {
  const ways = [sender(origin, SECRET, true), through].map((send) => ({ send, times: [] as number[] }));
  const cpuBefore = cpuMs();
  for (let round = 0; round < WARM_UP + REQUESTS; round++) {
    for (const { send, times } of ways) {
      const start = performance.now();
      await send('/answer', PROMPT);
      if (round >= WARM_UP) times.push(performance.now() - start);
    }
  }
  const [direct = 0, relayed = 0] = ways.map(
    ({ times }) => times.sort((one, other) => one - other)[REQUESTS / 2],
  );
  const cpuEach = ((cpuMs() - cpuBefore) / (WARM_UP + REQUESTS)).toFixed(2);
  const [first, second, added] = [direct, relayed, relayed - direct].map((ms) => ms.toFixed(2));
  report(
    `${label}: median ${first} ms direct, ${second} ms through, ${added} ms added; ${cpuEach} ms of CPU each`,
    relayed - direct < targetMs,
  );
}

async function streamAtOnce(label: string, path: string, expected: number): Promise<void> {
  const send = sender(gatewayOrigin, handle, true);
  const cpuBefore = cpuMs();
  const lengths = await Promise.all(Array.from({ length: STREAMS }, () => send(path, PROMPT)));
  if (lengths.some((length) => length !== expected)) throw new Error('a stream was cut short');
  const [seconds, peak] = [((cpuMs() - cpuBefore) / 1000).toFixed(1), megabytes('VmHWM')];
  report(
    `${STREAMS} ${label} at once: ${seconds} s of CPU, ${peak} MB at most so far`,
    peak < TARGETS.megabytes,
  );
}

function* pushOf(mebibytes: number): Generator<string | Buffer> {
  const update = `${'0'.repeat(40)} ${'1'.repeat(40)} refs/heads/agent/one\0 report-status`;
  yield `${(update.length + 4).toString(16).padStart(4, '0')}${update}0000`;
  for (let sent = 0; sent < mebibytes << 20; sent += BLOCK.length) yield BLOCK;
}

/** Returns the gateway's peak memory so far. The upstream answers with a byte for each MiB that it got. */
async function push(mebibytes: number): Promise<number> {
  const began = performance.now();
  const received = await sender(
    interceptOrigin,
    interceptHandle,
    true,
  )('/app.git/git-receive-pack', pushOf(mebibytes));
  if (received !== mebibytes) throw new Error('the push was cut short');
  const [seconds, peak] = [((performance.now() - began) / 1000).toFixed(1), megabytes('VmHWM')];
  console.log(`a push of ${mebibytes} MiB: ${seconds} s, ${peak} MB at most so far`);
  return peak;
}

console.log(
  `${cpus().length} x ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}, Node ${process.version}`,
);
console.log(`idle: ${megabytes('VmRSS')} MB`);
await compareLatency('one connection', sender(gatewayOrigin, handle, true));
await compareLatency('one intercepted connection', sender(interceptOrigin, interceptHandle, true));
await compareLatency(
  'a connection for each request',
  sender(gatewayOrigin, handle, false),
  TARGETS.addedMsWithConnection,
);
const growth = -(await push(64)) + (await push(1024));
report(`the larger push took ${growth} MB more`, growth < TARGETS.growthMegabytes);
await streamAtOnce(`streams of ${EVENTS} events`, '/events', EVENTS * EVENT.length);
await streamAtOnce(`downloads of ${(BLOCKS * BLOCK.length) >> 20} MiB`, '/large', BLOCKS * BLOCK.length);
await gateway.stop();
upstream.close().closeAllConnections();
