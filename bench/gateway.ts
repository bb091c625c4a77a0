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
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { newHandle } from '../src/base/handle.js';
import { startGateway } from '../src/features/broker/gateway-process.js';
import { ANY_REQUEST } from '../src/policy/grants/request-pattern.js';
import { newCertificate } from '../test/features/broker/certificate.js';

const TARGETS = { addedMs: 2, megabytes: 150 };
const [WARM_UP, REQUESTS, STREAMS, EVENTS, EVENT_GAP_MS] = [200, 2000, 100, 250, 20];
const SECRET = `dummy-${'k3y'.repeat(34)}`;
const PROMPT = JSON.stringify({ text: 'word '.repeat(3300) });
const EVENT = `data: ${JSON.stringify({ text: 'word '.repeat(20) })}\n\n`;
const [BLOCK, BLOCKS] = [Buffer.alloc(64 << 10, 'some bytes of a large file\n'), 160];

type Send = (path: string, body: string) => Promise<number>;

async function* replyTo(path: string): AsyncGenerator<string | Buffer> {
  for (let count = 0; count < (path === '/events' ? EVENTS : BLOCKS); count++)
    yield path === '/events' ? await setTimeout(EVENT_GAP_MS, EVENT) : BLOCK;
}

const certificate = newCertificate('IP:127.0.0.1');
const upstream = https.createServer(certificate, async (request, response) => {
  await once(request.resume(), 'end');
  if (request.headers['x-api-key'] !== SECRET) response.writeHead(401).end();
  else if (request.url === '/answer') response.end(EVENT.repeat(8));
  else await pipeline(replyTo(request.url ?? ''), response);
});
await once(upstream.listen(0, '127.0.0.1'), 'listening');
const origin = `https://127.0.0.1:${(upstream.address() as AddressInfo).port}`;

const folder = mkdtempSync(join(tmpdir(), 'agentguard-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
const entry = join(folder, 'gateway.cjs');
const source = fileURLToPath(new URL('gateway-child.ts', import.meta.url));
await build({ entryPoints: [source], outfile: entry, bundle: true, platform: 'node' });

const handle = newHandle();
const header = { name: 'x-api-key', template: '{}' };
const update = {
  routes: [{ name: 'api', upstream: { origin, path: '' }, header, allow: [ANY_REQUEST], ttlSeconds: 900 }],
  passes: [{ lease: 1, handle, secret: 'api', neighbourhood: 2, uid: 1000, lifeMs: 900_000 }],
};
let gatewayOrigin = '';
const gateway = startGateway(
  entry,
  { ports: [0], update },
  {
    listening(port) {
      gatewayOrigin = `http://127.0.0.1:${port}`;
    },
    fetchCredential: async () => ({ value: SECRET, authorities: certificate.cert }),
    record() {},
  },
);
await gateway.ready;

/** It gives the length of the reply. */
function sender(base: string, key: string, keepAlive: boolean): Send {
  const { request, Agent } = base === origin ? https : http;
  const agent = new Agent({ keepAlive, ca: certificate.cert } as https.AgentOptions);
  return async (path, body) => {
    const sent = request(base + path, { method: 'POST', agent, headers: { 'x-api-key': key } }).end(body);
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
async function compareLatency(label: string, through: Send): Promise<void> {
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
    relayed - direct < TARGETS.addedMs,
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

console.log(
  `${cpus().length} x ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}, Node ${process.version}`,
);
console.log(`idle: ${megabytes('VmRSS')} MB`);
await compareLatency('one connection', sender(gatewayOrigin, handle, true));
await compareLatency('a connection for each request', sender(gatewayOrigin, handle, false));
await streamAtOnce(`streams of ${EVENTS} events`, '/events', EVENTS * EVENT.length);
await streamAtOnce(`downloads of ${(BLOCKS * BLOCK.length) >> 20} MiB`, '/large', BLOCKS * BLOCK.length);
await gateway.stop();
upstream.close().closeAllConnections();
