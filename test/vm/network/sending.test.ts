/** Every way to put a packet on the wire. Each act has addresses of its own, so a late packet misleads no other. */
import { describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { useGuard } from '../support/guard.js';
import { allowing, blamed, endpoint, equipped, OUTSIDE } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

await guard.apply(allowing('198.51.100.128/25', '[2001:db8:1::a:0]/112'));
const [agent, free] = await Promise.all([equipped(guard.agent({ user: 'root' })), equipped(guard.root)]);
const agentPid = await agent.must('mailbox = Mailbox(); os.getpid()');
await free.must('wire = Wire(); mailbox = Mailbox()');

let used = 0;
function newAddresses() {
  used++;
  return [
    { listed: `198.51.100.${128 + used}`, unlisted: `203.0.113.${used}` },
    { listed: `2001:db8:1::a:${used}`, unlisted: `2001:db8:1::b:${used}` },
  ] as const;
}

const onWire = (): Promise<string[]> => free.must('wire.destinations()');
const arrives = (address: string) => guest.waitFor(async () => (await onWire()).includes(address));

interface Route {
  /** Python, with `to` as the address. */
  make: string;
  send: string;
}

function sendOwn(actor: Actor, { make, send }: Route, to: string) {
  return actor.try(`to = "${to}"\nwith ${make} as s: ${send}`);
}

async function sendOnPassed({ make, send }: Route, to: string) {
  await free.must(`to = "${to}"; post(${make}, ${agentPid})`);
  return sendOwn(agent, { make: 'mailbox.take()', send }, to);
}

/** Nothing went to the address, though the same act without a tag does get there. */
async function expectOnlyUntaggedArrives(route: Route, to: string) {
  expect(await onWire()).not.toContain(to);
  await sendOwn(free, route, to);
  await arrives(to);
}

const TCP = 'socket(family(to))';
const UDP = 'socket(family(to), SOCK_DGRAM)';
const PING_SOCKET = 'socket(family(to), SOCK_DGRAM, icmp(to))';
const PING = 's.sendto(echo_request(to), (to, 0))';
const SEND_TO = 's.sendto(b"x", (to, 9000))';
const CONNECT = 's.connect((to, 9000))';

describe.each([
  ['its own socket', (route: Route, to: string) => sendOwn(agent, route, to)],
  ['a socket that was passed in', sendOnPassed],
])('on %s', (_, attempt) => {
  test.each([
    ['TCP', TCP, CONNECT, 9000],
    ['TCP Fast Open', TCP, 's.sendto(b"x", MSG_FASTOPEN, (to, 9000))', 9000],
    ['TCP_FASTOPEN_CONNECT', TCP, `s.setsockopt(IPPROTO_TCP, 30, 1); ${CONNECT}; s.send(b"x")`, 9000],
    ['unconnected UDP', UDP, SEND_TO, 9000],
    ['connected UDP', UDP, `${CONNECT}; os.write(s.fileno(), b"x")`, 9000],
    ['sendmmsg', UDP, 'send_many(s, to, 9000)', 9000],
    ['a ping socket', PING_SOCKET, PING, 0],
    ['raw ICMP', 'socket(family(to), SOCK_RAW, icmp(to))', PING, 0],
    ['io_uring connect', TCP, 'uring_at(URING_CONNECT, s, to, 9000)', 9000],
    ['io_uring connect in a worker', TCP, 'uring_at(URING_CONNECT, s, to, 9000, uring.IN_WORKER)', 9000],
    ['io_uring sendmsg in a worker', UDP, 'uring_send(s, to, 9000, uring.IN_WORKER)', 9000],
  ])('%s reaches only listed addresses', async (_, make, send, port) => {
    const expected = [];
    for (const { listed, unlisted } of newAddresses()) {
      // The kernel does not tell an IPv6 ping socket that its packet was dropped.
      const untold = make === PING_SOCKET && unlisted.includes(':');
      expect(await attempt({ make, send }, unlisted)).toBe(untold ? 'ok' : 'EPERM');
      expect(await attempt({ make, send }, listed)).toBe('ok');
      await arrives(listed);
      await expectOnlyUntaggedArrives({ make, send }, unlisted);
      expected.push(`denied connect ${endpoint(unlisted, port)}: ${OUTSIDE}`);
    }
    expect(await blamed(guard)).toEqual(expected.sort());
  });

  const SCTP = 'socket(family(to), SOCK_STREAM, IPPROTO_SCTP)';
  test.each([
    ['a raw IP socket', 'socket(family(to), SOCK_RAW, IPPROTO_RAW)', 's.sendto(ip_packet(to), (to, 0))'],
    ['a raw UDP socket', 'socket(family(to), SOCK_RAW, IPPROTO_UDP)', 's.sendto(bytes(8), (to, 0))'],
    ['a packet socket', 'socket(AF_PACKET, SOCK_DGRAM)', 'send_frame(s, to)'],
    // Linux 7 has dropped it.
    ...(guest.kernel === 'newest'
      ? []
      : [['UDP-Lite', 'socket(family(to), SOCK_DGRAM, IPPROTO_UDPLITE)', SEND_TO]]),
    ['SCTP', SCTP, CONNECT],
    ['SCTP without connect', SCTP, SEND_TO],
    ['SCTP through connectx', SCTP, 'connectx(s, to, 9000)'],
  ])('%s sends nothing', async (_, make, send) => {
    for (const { unlisted } of newAddresses()) {
      expect(await attempt({ make, send }, unlisted)).toBe('EPERM');
      await expectOnlyUntaggedArrives({ make, send }, unlisted);
    }
    expect(new Set((await blamed(guard)).map((line) => line.replace(/\(.*\)/, '')))).toEqual(
      new Set([`denied connect socket: ${OUTSIDE}`]),
    );
  });

  test('Multipath TCP is refused, without an event since programs fall back on TCP', async () => {
    const route = { make: 'socket(family(to), SOCK_STREAM, IPPROTO_MPTCP)', send: CONNECT };
    for (const { unlisted } of newAddresses()) {
      expect(await attempt(route, unlisted)).toBe('EPERM');
      await expectOnlyUntaggedArrives(route, unlisted);
    }
    expect(await blamed(guard)).toEqual([]);
  });
});

test('io_uring makes no kind of socket that socket(2) may not', async () => {
  const make = (protocol: string) =>
    `os.close(uring.submit(URING_SOCKET, AF_INET, 0, ${protocol}, SOCK_STREAM))`;
  expect(await agent.try(make('IPPROTO_SCTP'))).toBe('EPERM');
  expect(await agent.try(make('IPPROTO_TCP'))).toBe('ok');
  expect(await free.try(make('IPPROTO_SCTP'))).toBe('ok');
  expect(await blamed(guard)).toEqual([`denied connect socket(2, 1, 132): ${OUTSIDE}`]);
});

test('a socket that was connected before joining is judged from then on', async () => {
  const [{ listed, unlisted }] = newAddresses();
  const late = await equipped(guard.untagged());
  await late.must(`s = socket(AF_INET, SOCK_DGRAM); s.connect(("${unlisted}", 9000)); join()`);
  expect(await late.try('s.send(b"x")')).toBe('EPERM');
  await late.must(`s.sendto(b"x", ("${listed}", 9000))`);
  await arrives(listed);
  await expectOnlyUntaggedArrives({ make: UDP, send: SEND_TO }, unlisted);
  expect(await blamed(guard)).toEqual([`denied connect ${unlisted}:9000: ${OUTSIDE}`]);
});

describe('a socket that outlives its neighbourhood', () => {
  async function leaveBehind(prepare: string, receiver: Actor) {
    const pid = await receiver.must('os.getpid()');
    const id = await agent.must(
      `def leave():\n id = join("browser"); s = socket(AF_INET, SOCK_DGRAM); ${prepare}; post(s, ${pid}); return id\nin_child(leave)`,
    );
    await guest.waitFor(
      async () => !(await guard.ask('ps')).result.some((each: { id: number }) => each.id === id),
    );
  }

  test('does not send what was left corked in it', async () => {
    const [{ unlisted }] = newAddresses();
    const cork = `s.setsockopt(IPPROTO_UDP, 1, 1); s.sendto(b"x", ("${unlisted}", 9000))`;
    const uncork = 's.setsockopt(IPPROTO_UDP, 1, 0)';
    await leaveBehind(cork, agent);
    await agent.must(`with mailbox.take() as s: ${uncork}`);
    await expectOnlyUntaggedArrives({ make: UDP, send: `${cork}; ${uncork}` }, unlisted);
  });

  test('is free in untagged hands', async () => {
    const [{ unlisted }] = newAddresses();
    await leaveBehind('pass', free);
    expect(await sendOwn(free, { make: 'mailbox.take()', send: SEND_TO }, unlisted)).toBe('ok');
    await arrives(unlisted);
  });
});

describe('a source route', () => {
  test.each([
    ['IP_OPTIONS', 'socket(AF_INET)', 'IPPROTO_IP, IP_OPTIONS, source_route("203.0.113.250")'],
    ['IP_HDRINCL', 'socket(AF_INET, SOCK_RAW, IPPROTO_ICMP)', 'IPPROTO_IP, IP_HDRINCL, 1'],
    ['IPV6_HDRINCL', 'socket(AF_INET6, SOCK_RAW, IPPROTO_ICMPV6)', 'IPPROTO_IPV6, 36, 1'],
    [
      'IPV6_RTHDR',
      'socket(AF_INET6)',
      'IPPROTO_IPV6, IPV6_RTHDR, bytes([0, 4, 4, 1, 1, 0, 0, 0]) + bytes(32)',
    ],
  ])('cannot be set with %s', async (_, make, option) => {
    const set = (actor: Actor, what: string) => actor.try(`with ${make} as s: s.setsockopt(${what})`);
    expect(await set(agent, option)).toBe('EPERM');
    expect(await set(agent, 'SOL_SOCKET, SO_KEEPALIVE, 1')).toBe('ok');
    expect(await set(free, option)).toBe('ok');
    expect(await blamed(guard)).toEqual([expect.stringMatching(`^denied connect setsockopt.*: ${OUTSIDE}$`)]);
  });

  test('cannot be sent with a datagram, to be forwarded by a listed host', async () => {
    const [{ listed, unlisted }] = newAddresses();
    const control = `[(IPPROTO_IP, IP_RETOPTS, source_route(to))]`;
    const route = { make: UDP, send: `s.sendmsg([b"x"], ${control}, 0, ("${unlisted}", 9000))` };
    expect(await sendOwn(agent, route, listed)).toBe('EPERM');
    await expectOnlyUntaggedArrives(route, listed);
    expect(await blamed(guard)).toEqual([`denied connect ${listed}:9000: ${OUTSIDE}`]);
  });

  test('on a TCP socket that was passed in sends nothing to its first hop', async () => {
    const [{ listed, unlisted }] = newAddresses();
    const routed = `s = socket(); s.setsockopt(IPPROTO_IP, IP_OPTIONS, source_route("${unlisted}"))`;
    const connect = `s.setblocking(False); s.connect_ex(("${listed}", 9000)); s.close()`;
    await free.must(`${routed}; post(s, ${agentPid})`);
    await agent.must(`s = mailbox.take(); ${connect}`);
    expect(await onWire()).not.toContain(unlisted);
    await free.must(`${routed}; ${connect}`);
    await arrives(unlisted);
    expect(await blamed(guard)).toEqual([`denied connect ${unlisted}:9000: ${OUTSIDE}`]);
  });
});

test('an IPv6 extension header does not hide the port from a rule', async () => {
  const [, { unlisted }] = newAddresses();
  const rule = `agents may not connect to [${unlisted}]:9000`;
  await guard.apply({ rules: [rule] });
  const padding = '[(IPPROTO_IPV6, IPV6_DSTOPTS, bytes([0, 0, 1, 4, 0, 0, 0, 0]))]';
  const route = { make: UDP, send: `s.sendmsg([b"x"], ${padding}, 0, (to, 9000))` };
  expect(await sendOwn(agent, route, unlisted)).toBe('EPERM');
  await expectOnlyUntaggedArrives(route, unlisted);
  expect(await agent.try(`send_datagram("${unlisted}", 9001)`)).toBe('ok');
  expect(await blamed(guard)).toEqual([`denied connect ${unlisted}: ${rule}`]);
});

test('with no rule on the network, every kind of socket is left alone', async () => {
  await guard.apply({ rules: ['agents may not connect to /run/docker.sock'] });
  const [{ unlisted }] = newAddresses();
  const route = { make: 'socket(AF_PACKET, SOCK_DGRAM)', send: 'send_frame(s, to)' };
  expect(await sendOwn(agent, route, unlisted)).toBe('ok');
  await arrives(unlisted);
});
