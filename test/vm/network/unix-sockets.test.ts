/** Services that would act for the caller. Each is a mock that only counts who came. */
import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { blamed, equipped } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const RULE = 'agents may not connect to control sockets';
const [DOCKER, BESIDE, SCRATCH] = ['/run/docker.sock', '/run/harmless.sock', '/run/unix-sockets'];
const [DATAGRAMS, PACKETS] = ['/run/podman/events.sock', '/run/podman/packets.sock'];

await guard.apply({ rules: [RULE] });
await guest.must(`mkdir -p /run/podman; install -d -o dev ${SCRATCH}`);
afterAll(() => guest.must(`rm -rf ${DOCKER} ${BESIDE} ${SCRATCH} /run/podman /run/harmless-* /tmp/dbus-own`));

const [agent, free, services] = await Promise.all([
  equipped(guard.agent()),
  equipped(guard.untagged()),
  equipped(guard.root),
]);

const KINDS = [
  ['SOCK_STREAM', DOCKER, BESIDE],
  ['SOCK_DGRAM', DATAGRAMS, '/run/harmless-datagrams.sock'],
  ['SOCK_SEQPACKET', PACKETS, '/run/harmless-packets.sock'],
  ['SOCK_STREAM', '@/tmp/dbus-stream', '@/tmp/harmless-stream'],
  ['SOCK_DGRAM', '@/tmp/dbus-datagrams', '@/tmp/harmless-datagrams'],
] as const;
for (const [kind, ...names] of KINDS) {
  for (const name of names) await services.must(`serve_unix("${name}", ${kind})`);
}

/** `act` is Python, with `to` as the socket's name. */
async function expectRefused(act: string, closed: string, open: string) {
  expect(await agent.try(`to = "${closed}"\n${act}`)).toBe('EPERM');
  expect(await agent.try(`to = "${open}"\n${act}`)).toBe('ok');
  expect(await services.must('arrivals()')).toEqual([open]);
  expect(await free.try(`to = "${closed}"\n${act}`)).toBe('ok');
  expect(await services.must('arrivals()')).toEqual([closed]);
  expect(await blamed(guard)).toEqual([`denied connect ${closed}: ${RULE}`]);
}

test.each(KINDS)('a %s socket at %s refuses, and one beside it works', (kind, closed, open) =>
  expectRefused(`reach_unix(to, ${kind})`, closed, open),
);

test.each([
  ['a symlink', `link = f"${SCRATCH}/{time.time_ns()}"; os.symlink(to, link); reach_unix(link)`],
  ['a relative path', `os.chdir("${SCRATCH}"); reach_unix("../" + os.path.basename(to))`],
  ['/proc/self/root', 'reach_unix("/proc/self/root" + to)'],
  ['a descriptor', 'reach_unix(f"/proc/self/fd/{os.open(to, os.O_PATH)}")'],
  ['a bind mount', `in_child(lambda: reach_unix(bind_privately(to, "${SCRATCH}/mount-point")))`],
  ['io_uring', 'with socket(AF_UNIX) as s: uring_unix(s, to)'],
])('docker.sock refuses through %s', (_, act) => expectRefused(act, DOCKER, BESIDE));

test('a datagram socket that was connected by another process is judged at each send', async () => {
  const pid = await agent.must('mailbox = Mailbox(); os.getpid()');
  const connect = `s = socket(AF_UNIX, SOCK_DGRAM); s.connect("${DATAGRAMS}")`;
  await free.must(`${connect}; s.send(b"x"); post(s, ${pid})`);
  expect(await agent.try('with mailbox.take() as s: s.send(b"x")')).toBe('EPERM');
  expect(await services.must('arrivals()')).toEqual([DATAGRAMS]);
  expect(await blamed(guard)).toEqual([`denied connect ${DATAGRAMS}: ${RULE}`]);
});

test('a listed socket cannot be given a name that is not listed', async () => {
  await services.must(`os.chown("${DOCKER}", 1000, 1000); os.chown("${BESIDE}", 1000, 1000)`);
  expect(await agent.try(`os.link("${DOCKER}", "${SCRATCH}/docker")`)).toBe('EPERM');
  expect(await agent.try(`os.link("${BESIDE}", "${SCRATCH}/beside")`)).toBe('ok');
  expect(await free.must(`os.path.exists("${SCRATCH}/docker")`)).toBe(false);
  expect(await free.try(`os.link("${DOCKER}", "${SCRATCH}/docker")`)).toBe('ok');
  await guard.events();
});

test('an agent reaches a socket that it bound itself, even at a listed name', async () => {
  for (const name of ['/tmp/dbus-own', '@/tmp/dbus-own']) {
    await agent.must(`serve_unix("${name}"); reach_unix("${name}")`);
    expect(await agent.must('arrivals()')).toEqual([name]);
  }
  expect(await blamed(guard)).toEqual([]);
});
