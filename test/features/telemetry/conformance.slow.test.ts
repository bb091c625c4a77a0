/** Against the makers' own tools: promtool from Debian, and OTLP's schema from conda-forge, by micromamba. */
import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { PROTOBUF_ENCODING } from '../../../src/features/telemetry/otlp/encodings.js';
import { event } from '../../core/journal/event.js';
import { cached } from '../../vm/harness/cache.js';
import { unpackPackages } from '../../vm/harness/software.js';
import { eventually, freePort, HOSTILE, mockCollector, openOutlets, scrape } from './support.js';

const FETCHING_MS = 600_000;
const READER = fileURLToPath(new URL('read_otlp.py', import.meta.url));
const EVENTS = [
  event({ target: HOSTILE, exe: HOSTILE, rule: HOSTILE, because: 'Keys stay put.', count: 3 }),
  event({ verdict: 'would-deny', dryRun: true, tags: [], target: '😀'.repeat(9000) }),
  event({ verdict: 'allowed', rule: '', uid: 4_294_967_294 }),
];

async function sendEvents() {
  const { outlets, configure } = openOutlets();
  const { url, requests } = await mockCollector();
  const port = await freePort();
  await configure({ otlp: { url }, allowed: true }, { host: '127.0.0.1', port });
  for (const each of EVENTS) outlets.add(each);
  await eventually(() => expect(requests).toHaveLength(1));
  return { port, body: requests[0]?.body ?? '' };
}

test("a request fits OTLP's schema, and loses nothing in protobuf", { timeout: FETCHING_MS }, async () => {
  const tools = await cached('opentelemetry-proto', async (folder) =>
    execFileSync('micromamba', [
      'create',
      '-qy',
      '-p',
      `${folder}/env`,
      '-c',
      'conda-forge',
      'opentelemetry-proto',
    ]),
  );
  const read = (input: string | Uint8Array, ...flags: string[]) =>
    spawnSync(join(tools, 'env/bin/python'), [READER, ...flags], { input, encoding: 'utf8' });
  const { body } = await sendEvents();
  const { stdout, stderr } = read(body);
  expect(stderr).toBe('');
  const named = body
    .replace('"severityNumber":13', '"severityNumber":"SEVERITY_NUMBER_WARN"')
    .replace('"severityNumber":10', '"severityNumber":"SEVERITY_NUMBER_INFO2"')
    .replace('"severityNumber":9', '"severityNumber":"SEVERITY_NUMBER_INFO"')
    .replace('{"values":[]}', '{}');
  expect(JSON.parse(stdout)).toEqual(JSON.parse(named));
  expect(JSON.parse(stdout).resourceLogs[0].scopeLogs[0].logRecords).toHaveLength(EVENTS.length);
  expect(read(PROTOBUF_ENCODING.encode(JSON.parse(body)), '--protobuf').stdout).toBe(stdout);
  expect(read(body.replace('timeUnixNano', 'time')).stderr).toContain('no field named "time"');
});

test('promtool finds nothing wrong with the metrics', { timeout: FETCHING_MS }, async () => {
  const tools = await cached('prometheus', (folder) => unpackPackages(['prometheus'], folder));
  const check = (input: string) =>
    spawnSync(join(tools, 'usr/bin/promtool'), ['check', 'metrics'], { input, encoding: 'utf8' });
  const metrics = await scrape((await sendEvents()).port);
  expect(metrics.match(/^agentguard_events_total/gm)).toHaveLength(EVENTS.length);
  expect(check(metrics)).toMatchObject({ status: 0, stdout: '', stderr: '' });
  expect(check(metrics.replaceAll('events_total', 'events')).status).not.toBe(0);
});
