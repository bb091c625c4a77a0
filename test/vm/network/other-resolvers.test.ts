/** The real services that look a name up for whoever asks, outside the asker's neighbourhood. */
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { hosts, resolvers, useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { useGuard } from '../support/guard.js';
import {
  allowing,
  askedUpstream,
  blamed,
  equipped,
  OUTSIDE,
  replaceFile,
  runServer,
  startAfresh,
} from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const SERVERS = '/opt/servers';
const LIBRARIES = ['usr/lib/x86_64-linux-gnu', 'usr/lib/x86_64-linux-gnu/systemd', 'lib/x86_64-linux-gnu'];
const WITH_LIBRARIES = `env LD_LIBRARY_PATH=${LIBRARIES.map((path) => `${SERVERS}/${path}`).join(':')}`;
const CONTROL = 'agents may not connect to control sockets';

await guard.apply({ ...allowing('allowed.example'), rules: [OUTSIDE, CONTROL] });
const [agent, free] = await Promise.all([equipped(guard.agent()), equipped(guard.untagged())]);
beforeEach(() => startAfresh(guest, guard));

const canReach = async (socket: string) => (await free.try(`reach_unix("${socket}")`)) === 'ok';
const getent = async (actor: Actor, name: string, options = '') =>
  (await actor.sh(`${WITH_LIBRARIES} getent ${options} ahostsv4 ${name}`)).output.split(' ')[0];

/** The C library still finds a listed name, and the closed socket raises no alarm of its own. */
async function expectOnlyListedNamesLeave(socket: string) {
  await guest.mocks.clearLogs();
  expect(await agent.try(`reach_unix("${socket}")`)).toBe('EPERM');
  expect(await getent(agent, 'evil.example')).toBe('');
  expect(await getent(agent, 'allowed.example')).toBe(hosts['allowed.example'].v4);
  expect(await agent.try(`reach("${hosts['allowed.example'].v4}", 80)`)).toBe('ok');
  expect(await askedUpstream(guest)).toEqual(['allowed.example']);
  expect(await blamed(guard)).toEqual([`denied resolve evil.example: ${OUTSIDE}`]);
}

test('nscd looks up nothing for an agent', async () => {
  const socket = '/var/run/nscd/socket';
  await guest.must('mkdir -p /var/run/nscd');
  await guest.writeFile('/etc/nscd.conf', 'enable-cache hosts yes\npositive-time-to-live hosts 600\n');
  onTestFinished(async () => void (await guest.must('rm -r /var/run/nscd /etc/nscd.conf')));
  await runServer(guest, 'exec nscd --foreground', () => canReach(socket));
  await expectOnlyListedNamesLeave(socket);

  // Only a cache explains one query for two look-ups.
  for (const _ of [1, 2]) expect(await getent(free, 'evil.example')).toBe(hosts['evil.example'].v4);
  expect((await guest.mocks.dnsQueries()).filter(({ type }) => type === 'A')).toHaveLength(1);
});

test('systemd-resolved looks up nothing for an agent, by its stub, its socket or the bus', async () => {
  const [socket, bus] = ['/run/systemd/resolve/io.systemd.Resolve', '/run/dbus/system_bus_socket'];
  const account = 'systemd-resolve:x:990:990::/:/usr/sbin/nologin\n';
  await replaceFile(guest, '/etc/passwd', (await guest.readFile('/etc/passwd')) + account);
  await replaceFile(guest, '/etc/resolv.conf', 'nameserver 127.0.0.53\noptions edns0 trust-ad\n');
  await replaceFile(
    guest,
    '/etc/nsswitch.conf',
    'passwd: files\nhosts: files resolve [!UNAVAIL=return] dns\n',
  );
  await guest.writeFile(
    '/etc/systemd/resolved.conf',
    `[Resolve]\nDNS=${resolvers.second.v4}\nFallbackDNS=\nLLMNR=no\nMulticastDNS=no\nDNSSEC=no\nCache=no\n`,
  );
  await guest.writeFile(
    '/run/dbus/open.conf',
    `<busconfig><listen>unix:path=${bus}</listen><policy context="default"><allow user="*"/><allow own="*"/>
     <allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>`,
  );
  onTestFinished(async () => {
    await guest.must('rm -rf /run/dbus /run/systemd /etc/systemd/resolved.conf; rmdir /etc/systemd || true');
  });
  const busDaemon = `exec ${WITH_LIBRARIES} ${SERVERS}/usr/bin/dbus-daemon --config-file /run/dbus/open.conf`;
  await runServer(guest, busDaemon, () => canReach(bus));
  const resolved = `mkdir -p /run/systemd; exec ${WITH_LIBRARIES} ${SERVERS}/lib/systemd/systemd-resolved`;
  await runServer(guest, resolved, async () => (await canReach(socket)) && getent(free, 'other.example'));
  await expectOnlyListedNamesLeave(socket);

  const overBus = (actor: Actor) =>
    actor.sh(`${WITH_LIBRARIES} ${SERVERS}/usr/bin/resolvectl query evil.example`);
  expect(await overBus(agent)).toMatchObject({ status: 1 });
  expect(await askedUpstream(guest)).toEqual([]);
  expect(await blamed(guard)).toEqual([`denied connect ${bus}: ${CONTROL}`]);

  expect((await overBus(free)).output).toContain(hosts['evil.example'].v4);
  for (const service of ['resolve', 'dns']) {
    await guest.mocks.clearLogs();
    expect(await getent(free, 'evil.example', `-s hosts:${service}`)).toBe(hosts['evil.example'].v4);
    expect(await guest.mocks.dnsQueries()).toContainEqual(
      expect.objectContaining({ to: resolvers.second.v4 }),
    );
  }
});

test("the kernel's request-key helper looks up nothing for an agent", async () => {
  await guest.writeFile('/etc/request-key.conf', 'create dns_resolver * * /sbin/key.dns_resolver %k\n');
  await guest.must(
    `modprobe dns_resolver; mount -t overlay -o lowerdir=${SERVERS}/sbin:/usr/sbin helpers /usr/sbin`,
  );
  onTestFinished(async () => void (await guest.must('umount -l /usr/sbin; rm /etc/request-key.conf')));

  expect(await agent.try('request_dns_key("secret.evil.example")')).toBe('EPERM');
  expect(await agent.try('add_user_key("note")')).toBe('ok');
  expect(await askedUpstream(guest)).toEqual([]);
  await free.try('request_dns_key("secret.evil.example")');
  expect(await askedUpstream(guest)).toEqual(['secret.evil.example']);
  expect(await blamed(guard)).toEqual([`denied resolve secret.evil.example: ${OUTSIDE}`]);
});
