/** Of two names on one address and port, only the listed one can be reached. */
import { readFileSync } from 'node:fs';
import { afterAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { hosts, ports, useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { useGuard } from '../support/guard.js';
import { allowing, blamed, equipped, OUTSIDE, startAfresh } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const { v4, v6 } = hosts['allowed.example'];
const LISTED_ADDRESS = hosts['github.com'].v4;
const TLS = 8443;
const CERTIFICATE = '/run/sites.pem';
const POLICY = {
  lists: {
    allowlist: ['allowed.example', 'cdn', 'elsewhere.example:8080', 'github.com', LISTED_ADDRESS],
    cdn: { include: ['*.cdn.example'], except: ['private.cdn.example'] },
  },
  rules: [OUTSIDE],
};

async function greeter(starting: Actor | Promise<Actor>): Promise<Actor> {
  const actor = await equipped(starting);
  await actor.must('from greeting_acts import *');
  return actor;
}

await guard.apply(POLICY);
await guest.must(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=sites \
  -keyout ${CERTIFICATE} -out ${CERTIFICATE}`);
afterAll(() => guest.must(`rm ${CERTIFICATE}`));
const [agent, free, sites] = await Promise.all([
  greeter(guard.agent()),
  greeter(guard.untagged()),
  greeter(guard.untagged({ user: 'root' })),
]);
await sites.must(`serve_sites(${TLS}, "${CERTIFICATE}")`);
await agent.must('addresses("allowed.example"); addresses("github.com")');
beforeEach(() => Promise.all([startAfresh(guest, guard), sites.must('take_visits()')]));

const denied = (...targets: string[]) =>
  targets.map((target) => `denied connect ${target}: ${OUTSIDE}`).sort();
const visit = (name: string, how = '', address = v4) => `visit("${address}", ${TLS}, "${name}", ${how})`;
const ask = (text: string, port = 80, address = v4) => `converse(dial("${address}", ${port}), ${text})`;
const OK = 'HTTP/1.1 200';

async function hostsServed(): Promise<unknown[]> {
  return (await guest.mocks.received()).flatMap((each) => (each.kind === 'http' ? [each.headers.host] : []));
}

describe('TLS', () => {
  const each = (command: string) => `for name in evil.example allowed.example; do ${command}; done`;

  test.each([
    ['curl', each(`curl -sSk --resolve $name:${TLS}:${v4} https://$name:${TLS}`), /not permitted/],
    [
      'openssl',
      each(`echo GET | openssl s_client -quiet -connect [${v6}]:${TLS} -servername $name`),
      /errno=1\b/,
    ],
    [
      'Node',
      `node -e 'for (const servername of ["evil.example", "allowed.example"])
         https.get({ host: "${v4}", port: ${TLS}, servername, rejectUnauthorized: false }, (reply) => reply.pipe(process.stdout))
           .on("error", (error) => console.log(error.code))'`,
      /ECONNRESET|EPERM/,
    ],
  ])('%s reaches the listed site, and fails at once on the other', async (_, script, error) => {
    const { output } = await agent.sh(`timeout 60 bash <<'END'\n${script}\nEND`);
    expect(output).toMatch(error);
    expect(output.match(/^site .*/gm)).toEqual(['site allowed.example']);
    expect(await sites.must('take_visits()')).toEqual(['allowed.example']);
    expect(await blamed(guard)).toEqual(denied(`evil.example:${TLS}`));
  });

  test.each([
    'write=3',
    'write=3, nagle=True',
    'record=5',
    'record=70, write=33',
    'padding=6000, write=1400',
  ])('a hello with %s is read', async (how) => {
    expect(await agent.must(visit('allowed.example', how))).toBe('site allowed.example');
    expect(await agent.try(visit('evil.example', how))).toBe('EPERM');
    expect(await sites.must('take_visits()')).toEqual(['allowed.example']);
    expect(await free.must(visit('evil.example', how))).toBe('site evil.example');
  });

  test("Chromium's post-quantum hello is read", async () => {
    const hex = readFileSync(
      new URL('../../features/dns/fixtures/chromium-hello.hex', import.meta.url),
      'utf8',
    );
    const hello = (name: string) =>
      ask(`bytes.fromhex(${JSON.stringify(hex)}).decode("latin1").replace("allowed", "${name}")`, TLS);
    expect(await agent.must(hello('allowed'))).toMatch(new RegExp(`^${String.fromCharCode(22, 3, 3)}`));
    expect(await agent.try(hello('refused'))).toBe('EPERM');
    expect(await sites.must('take_visits()')).toEqual(['allowed.example']);
  });

  test('a name is judged as the policy lists it, looked up or not', async () => {
    const listed = ['a.b.cdn.example', 'github.com'];
    const unlisted = ['cdn.example', 'private.cdn.example', 'elsewhere.example', 'x.allowed.example'];
    for (const name of listed) expect(await agent.must(visit(name))).toBe(`site ${name}`);
    for (const name of unlisted) expect(await agent.try(visit(name)), name).toBe('EPERM');
    expect(await sites.must('take_visits()')).toEqual(listed);
    expect(await blamed(guard)).toEqual(denied(...unlisted.map((name) => `${name}:${TLS}`)));
  });

  test('no name is refused, and `why` says so; an address that is itself listed takes any', async () => {
    expect(await agent.try(`visit("${v4}", ${TLS}, None)`)).toBe('EPERM');
    expect(await agent.must(`visit("${LISTED_ADDRESS}", ${TLS}, None)`)).toBe('site default');
    expect(await agent.must(visit('evil.example', '', LISTED_ADDRESS))).toBe('site evil.example');
    expect(await sites.must('take_visits()')).toEqual(['default', 'evil.example']);
    expect(await blamed(guard)).toEqual(denied(`${v4}:${TLS}`));
    const { output } = await agent.sh('agentguard why');
    expect(output).toContain(
      `${v4} is open for allowed.example, but the TLS hello or HTTP request named no host`,
    );
    expect(output).toMatch(/denied: connect "x.allowed.example:8443" .* asked for this name/);
  });
});

describe('HTTP', () => {
  test.each([80, 443])('on port %d, each request of a connection is judged', async (port) => {
    await agent.must(`kept = dial("${v6}", ${port})`);
    const post = `"POST / HTTP/1.1\\r\\nHost: allowed.example\\r\\nContent-Length: 30000\\r\\n\\r\\n", "x" * 30000`;
    for (const request of ['*pieces(get("allowed.example"), 5)', post, 'get("a.cdn.example")'])
      expect(await agent.must(`converse(kept, ${request})`)).toBe(OK);
    expect(await agent.try('converse(kept, get("evil.example"))')).toBe('EPERM');
    expect(await agent.try('converse(kept, get("allowed.example"))')).toBe('EPERM');
    expect(await hostsServed()).toEqual(['allowed.example', 'allowed.example', 'a.cdn.example']);
    expect(await blamed(guard)).toEqual(denied(`evil.example:${port}`));
    expect(await free.must(ask('get("evil.example")', port))).toBe(OK);
  });

  test('an absolute target is judged too, as a proxy would use it', async () => {
    expect(await agent.try(ask('get("allowed.example", "http://evil.example/")'))).toBe('EPERM');
    expect(await agent.try(ask('get("elsewhere.example", "http://elsewhere.example/")'))).toBe('EPERM');
    expect(await agent.must(ask('get("elsewhere.example", "http://elsewhere.example:8080/")'))).toBe(OK);
    expect(await hostsServed()).toEqual(['elsewhere.example']);
  });

  test('a large upload in chunks goes through', async () => {
    const { output } = await agent.sh(
      'head -c 2M /dev/zero | curl -sS -H Expect: -T - allowed.example/a --next -d x allowed.example/b',
    );
    expect(output).toBe('ok\nok\n');
  });

  test.each([
    [
      'Fast Open',
      `s = socket(); s.sendto(get("evil.example").encode(), MSG_FASTOPEN, ("${v4}", 80))`,
      'evil.example',
    ],
    ['sendfile', `s = dial("${v4}", 80); send_from_file(s, get("evil.example"))`, v4],
    ['urgent data', `s = dial("${v4}", 80); s.sendto(b"\\0", MSG_OOB, ("${v4}", 80))`, v4],
  ])('what %s queues unseen is dropped as it leaves', async (_, send, target) => {
    await agent.must(send);
    await agent.must('s.settimeout(PATIENCE)');
    expect(await agent.try('s.recv(1)')).toBe('ECONNRESET');
    expect(await agent.try('s.send(b"x")')).toBe('EPERM');
    expect(await hostsServed()).toEqual([]);
    expect(await blamed(guard)).toEqual(denied(`${target}:80`));
  });

  test('a socket that is disconnected and used again is read afresh', async () => {
    await agent.must(`s = dial("${v4}", ${ports.tcpSink}); echo(s, "\\0"); s.settimeout(None)`);
    await agent.must(`call("connect", s.fileno(), bytes(16), 16); s.connect(("${v4}", 80))`);
    expect(await agent.try('converse(s, get("evil.example"))')).toBe('EPERM');
  });
});

test('other protocols pass, but QUIC does not', async () => {
  await agent.must(`s = dial("${v4}", ${ports.tcpSink})`);
  for (const text of ['hello', ' there\\n', 'GET / HTTP/1.0\\n\\n']) await agent.must(`echo(s, "${text}")`);
  const initial = (address: string) =>
    `u.sendto(b"\\xc0\\0\\0\\0\\1".ljust(1200), ("${address}", ${ports.udpSink}))`;
  await agent.must(`u = socket(AF_INET, SOCK_DGRAM); u.sendto(b"x" * 1200, ("${v4}", ${ports.udpSink}))`);
  expect(await agent.try(initial(v4))).toBe('EPERM');
  expect(await agent.try(initial(LISTED_ADDRESS))).toBe('ok');
  const datagrams = async () => (await guest.mocks.received()).filter(({ kind }) => kind === 'udp');
  await guest.waitFor(async () => (await datagrams()).length >= 2);
  expect((await datagrams()).map(({ to }) => to).sort()).toEqual([LISTED_ADDRESS, v4]);
  expect(await blamed(guard)).toEqual(denied(`${v4}:${ports.udpSink}`));
});

test('with the daemon stopped, names are still judged, and logged later', async () => {
  const { daemonPid } = (await guard.ask('status')).result;
  await guard.root.must(`os.kill(${daemonPid}, signal.SIGSTOP)`);
  const results = [await agent.try(visit('allowed.example')), await agent.try(visit('evil.example'))];
  await guard.root.must(`os.kill(${daemonPid}, signal.SIGCONT)`);
  expect(results).toEqual(['ok', 'EPERM']);
  expect(await blamed(guard)).toEqual(denied(`evil.example:${TLS}`));
});

test('a dry run blocks nothing, and logs what enforcement would have met with', async () => {
  onTestFinished(() => guard.apply({ rules: [] }));
  await guard.apply({ rules: [] });
  await guard.apply(allowing('allowed.example'), { audit: true });
  await agent.must('addresses("allowed.example")');
  for (const name of ['allowed.example', 'evil.example'])
    expect(await agent.must(visit(name))).toBe(`site ${name}`);
  expect(await agent.must(ask('get("other.example")', 80, 'other.example'))).toBe(OK);
  expect(await guard.logged()).toEqual([
    `would-deny connect evil.example:${TLS}`,
    'would-deny resolve other.example',
  ]);
});
