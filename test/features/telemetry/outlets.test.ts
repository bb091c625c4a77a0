import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { attempt } from '../../../src/base/attempt.js';
import { possibleDenials } from '../../../src/features/telemetry/metrics/possible-denials.js';
import { event } from '../../core/journal/event.js';
import { policyOf } from '../../policy/support.js';
import { newFolder } from '../receipts/support.js';
import { eventually, freePort, HOSTILE, mockCollector, openOutlets, scrape } from './support.js';

const recordsIn = ({ body }: { body: string }) => JSON.parse(body).resourceLogs[0].scopeLogs[0].logRecords;
const eventsIn = (request: { body: string }) =>
  recordsIn(request).map(({ body }: { body: { stringValue: string } }) => JSON.parse(body.stringValue));

/** This process's children with that title. */
function children(title: string): { pid: number; uid: number }[] {
  return readdirSync('/proc').flatMap((pid) => {
    const status = attempt(() => readFileSync(`/proc/${pid}/status`, 'utf8')) ?? '';
    if (!status.includes(`PPid:\t${process.pid}\n`)) return [];
    const isIt = attempt(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith(title));
    return isIt ? { pid: Number(pid), uid: Number(/Uid:\t(\d+)/.exec(status)?.[1]) } : [];
  });
}

test('events reach a collector that was busy at first, from a process that is not root', async () => {
  const { outlets, configure, headersFile, faults } = openOutlets();
  const { url, requests } = await mockCollector([
    (reply) => reply.writeHead(503, { 'retry-after': '1' }).end(),
  ]);
  writeFileSync(headersFile, 'Authorization: Bearer first\n');
  await configure({ otlp: { url } });
  expect(children('agentguard otlp')).toEqual([]);
  outlets.add(event({ target: HOSTILE }));
  outlets.add(event({ verdict: 'allowed' }));
  await eventually(() => expect(faults().otlp).toContain('status 503'));
  writeFileSync(headersFile, 'Authorization: Bearer second\n');
  await eventually(() => expect(faults().otlp).toBeUndefined());

  const [first, second] = requests;
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer first', 'Bearer second']);
  expect(second.at - first.at).toBeGreaterThan(990);
  expect(second).toMatchObject({ url: '/v1/logs', body: first.body });
  expect(eventsIn(second)).toEqual([event({ target: HOSTILE })]);
  expect(children('agentguard otlp').map(({ uid }) => uid > 0)).toEqual([true]);
  await outlets.close();
  await eventually(() => expect(children('agentguard otlp')).toEqual([]));
});

test("what is refused is counted and not sent again, and the collector's words go nowhere", async () => {
  const { outlets, configure, headersFile, faults } = openOutlets();
  const { url, requests } = await mockCollector([
    (reply) => reply.writeHead(401, 'hunter2').end('bad token hunter2'),
    (reply) => reply.writeHead(500).end(),
    (reply) => reply.end('{"partialSuccess":{"rejectedLogRecords":"1","errorMessage":"hunter2"}}'),
    (reply) => reply.end(Buffer.alloc(1 << 22, '[')),
  ]);
  const port = await freePort();
  writeFileSync(headersFile, 'x-key: hunter2');
  await configure({ otlp: { url }, allowed: true }, { host: '127.0.0.1', port });
  const said: object[] = [];
  for (const round of [1, 2, 3, 4]) {
    outlets.add(event({ pid: round }));
    outlets.add(event({ pid: round, verdict: 'allowed' }));
    await eventually(() => expect(requests).toHaveLength(round));
    // The request has arrived, but its reply may not have.
    if (round === 1)
      await eventually(() => expect(JSON.stringify(faults())).toMatch(/status 401.*2 refused/));
    said.push(faults());
  }
  await eventually(async () =>
    expect(await scrape(port)).toContain('sent_events_total{destination="otlp"} 3\n'),
  );
  expect(await scrape(port)).toContain('dropped_events_total{destination="otlp",reason="refused"} 5\n');
  expect(JSON.stringify(said)).toMatch(/status 401.*2 refused/);
  expect(JSON.stringify(said)).not.toContain('hunter2');
});

test('a web page or a redirect to another origin is named, and the events wait for a collector', async () => {
  const { outlets, configure, faults } = openOutlets();
  const elsewhere = await mockCollector();
  const { url, requests } = await mockCollector([
    (reply) => reply.writeHead(200, { 'content-type': 'text/html' }).end('<h1>Sign in</h1>'),
    (reply) => reply.writeHead(307, { location: elsewhere.url }).end(),
    (reply) => reply.writeHead(308, { location: '/moved/v1/logs' }).end(),
  ]);
  await configure({ otlp: { url } });
  outlets.add(event());
  await eventually(() => expect(faults().otlp).toContain('a web page'));
  await eventually(() => expect(faults().otlp).toContain('307, a redirect'));
  await eventually(() => expect(faults()).toEqual({}));
  expect(requests.map((request) => request.url)).toEqual([...Array(3).fill('/v1/logs'), '/moved/v1/logs']);
  expect(eventsIn(requests[3])).toEqual([event()]);
  expect(elsewhere.requests).toEqual([]);
});

test('a collector that takes only protobuf gets it from then on, and its rejections are read', async () => {
  const { outlets, configure, faults } = openOutlets();
  const oneRejected = Buffer.from('0a020801', 'hex');
  const { url, requests } = await mockCollector([
    (reply) => reply.writeHead(415).end(),
    (reply) => reply.end(),
    (reply) => reply.end(oneRejected),
  ]);
  await configure({ otlp: { url } });
  outlets.add(event());
  await eventually(() => expect(requests).toHaveLength(2));
  outlets.add(event({ pid: 2 }));
  await eventually(() => expect(faults()['otlp queue']).toContain('1 refused'));
  expect(requests.map(({ headers }) => headers['content-type'])).toEqual([
    'application/json',
    ...Array(2).fill('application/x-protobuf'),
  ]);
  expect(requests[1].body).toContain(recordsIn(requests[0])[0].body.stringValue);
});

test("a rule's series is at zero before its first denial, and a stopped server is replaced", async () => {
  const policy = await policyOf({ rules: [event().rule] });
  const { outlets, configure, faults } = openOutlets({ possibleDenials: possibleDenials(policy, false) });
  const port = await freePort();
  await configure({}, { host: '127.0.0.1', port });
  const series = `agentguard_events_total{verdict="denied",action="write",rule="${event().rule}"}`;
  expect(await scrape(port)).toContain(`${series} 0\n`);
  outlets.add(event());
  process.kill(children('agentguard metrics')[0].pid, 'SIGSTOP');
  await eventually(() => expect(faults()['metrics restart']).toContain('stopped answering'));
  expect(await scrape(port)).toContain(`${series} 1\n`);
});

test('events wait while the address, the headers or the certificate is wrong', async () => {
  const folder = newFolder();
  const [key, ca] = [join(folder, 'key'), join(folder, 'ca')];
  const subject = '-subj /CN=collector -addext subjectAltName=IP:127.0.0.1'.split(' ');
  execFileSync(
    'openssl',
    ['req', '-x509', '-newkey', 'ed25519', '-nodes', '-keyout', key, '-out', ca, ...subject],
    {
      stdio: 'ignore',
    },
  );
  const { url, requests } = await mockCollector([], { key: readFileSync(key), cert: readFileSync(ca) });
  const { outlets, configure, headersFile, faults } = openOutlets();
  await configure({ otlp: { url: `http://127.0.0.1:${await freePort()}/v1/logs` } });
  outlets.add(event());
  await eventually(() => expect(faults().otlp).toContain('ECONNREFUSED'));
  await configure({ otlp: { url } });
  await eventually(() => expect(faults().otlp).toContain('SELF_SIGNED'));
  writeFileSync(headersFile, 'hunter2');
  await configure({ otlp: { url, ca: key } });
  await eventually(() => expect(faults().otlp).toContain('holds no certificate'));
  await configure({ otlp: { url, ca } });
  await eventually(() => expect(faults().otlp).toContain('otlp-headers:1'));
  expect(requests).toEqual([]);
  writeFileSync(headersFile, '');
  await outlets.close();
  expect(requests.flatMap(eventsIn)).toEqual([event()]);
});

test('metrics are served without root, outlive garbage and a kill, and end when they are switched off', async () => {
  const { outlets, configure, faults } = openOutlets();
  const squatter = await mockCollector();
  const { port } = squatter;
  await configure({}, { host: '127.0.0.1', port });
  await eventually(() => expect(faults().metrics).toContain('EADDRINUSE'));
  squatter.close();
  outlets.add(event({ rule: 'a "b"\\\nc', count: 2 }));
  const metrics = await scrape(port);
  expect(metrics).toContain(
    'agentguard_events_total{verdict="denied",action="write",rule="a \\"b\\"\\\\\\nc"} 2\n',
  );
  expect(metrics).toContain('agentguard_enforcing 1\n');
  expect(metrics).not.toContain(event().target);
  expect(faults().metrics).toBeUndefined();

  expect(await text(connect(port, '127.0.0.1').end('\xff\0 nonsense\r\n\r\n'))).toContain('400');
  expect((await fetch(`http://127.0.0.1:${port}/`)).status).toBe(404);
  const [server] = children('agentguard metrics');
  expect(server.uid).toBeGreaterThan(0);
  process.kill(server.pid, 'SIGKILL');
  await eventually(() => expect(faults().metrics).toContain('SIGKILL'));
  expect(await scrape(port)).toContain('agentguard_enforcing 1\n');
  await configure({});
  await eventually(() => expect(children('agentguard metrics')).toEqual([]));
});
