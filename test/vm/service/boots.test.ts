// One machine's boots, in order, with systemd as init and the .deb installed.

import { expect, test } from 'vitest';
import { buildDeb } from '../../../packaging/deb.js';
import { flooder } from '../floods/support.js';
import { hosts } from '../mocks/network.js';
import { jsonLines } from '../support/command-line.js';
import { Guard } from '../support/guard.js';
import {
  daemonPid,
  HELPER,
  POLICY,
  PUBLIC,
  programsInKernel,
  SECRET,
  SLOW,
  useSystemdMachine,
} from './support.js';

const machine = await useSystemdMachine(async (output) => {
  buildDeb({ output, revision: '1', compression: 'none' });
});
let { guest } = machine;

/** An ordinary unit whose program is an agent, and whose first act is to read the secret. */
async function addRunner(name: string, dependencies = ''): Promise<void> {
  await guest.writeFile(
    `/etc/systemd/system/${name}.service`,
    `[Unit]\n${dependencies}\n[Service]\nType=oneshot\nUser=dev\nExecStart=-${HELPER} ${SECRET} ${PUBLIC}\n` +
      `StandardOutput=file:/run/${name}.out\n`,
  );
  await guest.must(`ln -s ../${name}.service /etc/systemd/system/multi-user.target.wants/`);
}

async function fillDiskAtNextBoot(): Promise<void> {
  await guest.writeFile(
    '/etc/systemd/system/fill.service',
    '[Unit]\nDefaultDependencies=no\nBefore=agentguard.service\n[Service]\nType=oneshot\nStandardOutput=file:/run/filled\n' +
      "ExecStart=-sh -c 'fallocate -l 4G /filler 2>/dev/null; cat /dev/zero >>/filler'\n",
  );
  await guest.must('ln -s ../fill.service /etc/systemd/system/sysinit.target.wants/');
}

const outputOf = (runner: string) => guest.must(`cat /run/${runner}.out 2>/dev/null || echo never started`);
const DENIED = `${HELPER}: ${SECRET}: Operation not permitted\npublic\n`;

test('the package installs where there is no compiler or Node, and loads nothing', async () => {
  expect(await guest.must('cat /proc/1/comm; command -v cc gcc clang make node || true')).toBe('systemd\n');
  await guest.must('dpkg -i /opt/packages/*.deb', SLOW);
  expect(await guest.must('find /usr/lib/agentguard ! -user root -o -perm /022')).toBe('');
  expect(await programsInKernel(guest)).toEqual([]);
});

test('`apply` installs the service, and changes nothing the second time', async () => {
  expect(await guest.exec('agentguard apply', SLOW)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Enforcing 3 rules. It now lasts through reboots.\n'),
    stderr: '',
  });
  const pid = await daemonPid(guest);
  expect(await guest.must('agentguard apply', SLOW)).toBe('Enforcing 3 rules. Nothing changed.\n');
  expect(await daemonPid(guest)).toBe(pid);
  expect(await guest.must('systemctl is-enabled agentguard agentguard-ready')).toBe('enabled\nenabled\n');
});

test("after a reboot, even with a full disk, an agent's first act is denied", async () => {
  await addRunner('runner');
  await addRunner(
    'gated',
    'Requires=agentguard-ready.service\nAfter=agentguard-ready.service\nAssertPathExists=/etc/agentguard/applied.yaml',
  );
  await guest.writeFile('/etc/agentguard/settings.yaml', 'events: { journald: true }\n', { mode: 0o644 });
  await fillDiskAtNextBoot();
  guest = await machine.reboot();
  await guest.must('grep -q "No space left" /run/filled; rm /filler /etc/systemd/system/*/fill.service');
  // These two need room on the disk.
  await guest.must(
    'systemctl reset-failed systemd-resolved; systemctl restart systemd-resolved systemd-journald',
  );

  expect([await outputOf('runner'), await outputOf('gated')]).toEqual([DENIED, DENIED]);
  expect(await guest.must(`cat ${SECRET}`, { user: 'dev' })).toBe('dummy secret\n');
  expect(await guest.must('systemctl is-active agentguard agentguard-ready')).toBe('active\nactive\n');
  const since = async (unit: string) =>
    Number(await guest.must(`systemctl show --value -p ActiveEnterTimestampMonotonic ${unit}`));
  expect(await since('agentguard')).toBeLessThan(await since('sysinit.target'));
  expect(await since('agentguard-ready')).toBeLessThan(await since('systemd-user-sessions'));
});

test('a daemon that is killed returns by itself, and denials go on meanwhile', async () => {
  const killed = await daemonPid(guest);
  await guest.must(`kill -9 ${killed}`);
  expect((await guest.exec(`${HELPER} ${SECRET} ${PUBLIC} 2>&1`, { user: 'dev' })).stdout).toBe(DENIED);
  await guest.waitFor(`sleep 2; systemctl is-active agentguard && [ ! -d /proc/${killed} ]`, SLOW);
  expect(jsonLines(await guest.must('agentguard status --json'))).toMatchObject([
    { enforcing: true, daemonPid: await daemonPid(guest), faults: [] },
  ]);
});

test("one user's links and dead mount do not keep the policy from the next boot, nor another user from `run`", async () => {
  const guard = new Guard(guest);
  await guard.apply(POLICY.replace('rules:\n', 'rules:\n  - agents may not read ~/.ssh\n'));
  const other = await flooder(guard.untagged({ user: 'other', cwd: '/home/other' }));
  await other.must('os.mkdir(".ssh"); os.mkdir("data"); plant_long_links(".ssh", "/home/other/data")');
  await guard.agent({ user: 'other' });
  await guest.writeFile(
    '/etc/systemd/system/dead.service',
    '[Unit]\nDefaultDependencies=no\nAfter=local-fs.target\nBefore=agentguard.service\n[Service]\nType=forking\n' +
      `Environment=PYTHONPATH=/opt/guest\nExecStart=python3 -BSc 'from flood_acts import *; mount_dead("/home/other"); os.fork() or signal.pause()'\n`,
  );
  await guest.must('ln -s ../dead.service /etc/systemd/system/sysinit.target.wants/');
  await guard.close();
  guest = await machine.reboot();

  expect([await outputOf('runner'), await outputOf('gated')]).toEqual([DENIED, DENIED]);
  expect((await guest.exec(`agentguard run -- cat ${SECRET} ${PUBLIC}`, { user: 'dev' })).stdout).toBe(
    'public\n',
  );
  const [{ faults }] = jsonLines(await guest.must('agentguard status --json'));
  expect(faults).toContainEqual(expect.stringMatching(/too many links .* of other/));
  expect(faults).toContainEqual(expect.stringContaining('reading /home/other'));

  await guest.must(
    `systemctl stop dead; rm /etc/systemd/system/*/dead.service; umount /home/other
    rm -r /home/other/{.ssh,data}; agentguard apply --yes; systemctl restart agentguard`,
    SLOW,
  );
}, 600_000);

test("systemd's watchdog replaces a daemon that hangs, and leaves one that works", async () => {
  const dropIn = '/run/systemd/system/agentguard.service.d';
  expect(await guest.must('systemctl show --value -p WatchdogUSec agentguard')).toBe('2min\n');
  await guest.must(
    `mkdir ${dropIn}; printf '[Service]\\nWatchdogSec=12\\nTimeoutAbortSec=1\\n' >${dropIn}/short.conf
    systemctl daemon-reload; systemctl restart agentguard`,
    SLOW,
  );
  const pid = await daemonPid(guest);
  await guest.must('sleep 20');
  expect(await daemonPid(guest)).toBe(pid);
  await guest.must(`kill -STOP ${pid}; rm -r ${dropIn}`);
  await guest.waitFor(`sleep 2; [ ! -d /proc/${pid} ]`, SLOW);
  await guest.must('systemctl daemon-reload; systemctl restart agentguard', SLOW);
  expect(await guest.must('journalctl -b -u agentguard')).toContain('Watchdog timeout');
});

test("the daemon is confined, yet shares the host's mounts and starts children as other users", async () => {
  const pid = await daemonPid(guest);
  const status = await guest.readFile(`/proc/${pid}/status`);
  const CAP_SYS_MODULE = 1n << 16n;
  expect(status).toMatch(/^Seccomp:\t2$/m);
  expect(status).toMatch(/^NoNewPrivs:\t0$/m);
  expect(BigInt(`0x${/^CapBnd:\t(.*)$/m.exec(status)?.[1]}`) & CAP_SYS_MODULE).toBe(0n);
  expect(await guest.must(`readlink /proc/${pid}/exe /proc/${pid}/ns/mnt`)).toBe(
    `/usr/lib/agentguard/bin/node\n${await guest.must('readlink /proc/1/ns/mnt')}`,
  );
  expect(await guest.must(`ps -o user= --ppid ${pid}`)).toContain('nobody');
});

test("under the unit, an action can use its user's home and sudo, a change of config is undone, and events reach journald", async () => {
  const state = '/home/dev/.claude.json';
  await guest.writeFile(state, '{"starts":1}', { user: 'dev' });
  await guest.writeFile('/etc/sudoers.d/other', 'other ALL=NOPASSWD: /usr/bin/id\n', { mode: 0o440 });
  const guard = new Guard(guest);
  const run = ['/bin/sh', '-c', 'id -un | tee /home/other/deployed; sudo -n id -un'];
  await guard.apply({
    rules: [`agents may not read ${SECRET}`, 'agents may not write agent config'],
    actions: { deploy: { for: 'agents', users: ['dev'], user: 'other', run } },
  });
  const agent = await guard.agent();
  try {
    expect
      .soft(await agent.sh('agentguard do deploy'))
      .toEqual({ status: 0, output: expect.stringMatching(/^other\nroot\n/) });

    await agent.must(`write("${state}", '{"starts":2,"mcpServers":{"added":{"command":"planted"}}}')`);
    await guest.waitFor(`sleep 1; test -s ${state} && ! grep planted ${state}`);
    expect.soft(JSON.parse(await guest.readFile(state))).toMatchObject({ starts: 2 });

    expect(await agent.try(`read("${SECRET}")`)).toBe('EPERM');
    const events = 'journalctl -t agentguard-events _SYSTEMD_UNIT=agentguard.service -p warning -o cat';
    await guest.waitFor(`sleep 1; ${events} | grep '"verdict":"denied"' | grep python | grep -F ${SECRET}`);
    expect((await guard.ask('status')).result.faults).toEqual([]);
  } finally {
    await guard.apply(POLICY);
    await guard.close();
  }
});

test('an agent with root cannot undo the service', async () => {
  const guard = new Guard(guest);
  const agent = await guard.agent({ user: 'root' });
  const units = '/etc/systemd/system';
  for (const act of [
    `write("${units}/agentguard.service")`,
    `os.unlink("${units}/sysinit.target.wants/agentguard.service")`,
    `os.mkdir("${units}/agentguard.service.d")`,
    `os.unlink("${units}/agentguard-ready.service")`,
  ])
    expect(await agent.try(act), act).toBe('EPERM');
  expect(await agent.try(`os.mkdir("${units}/other.service.d")`)).toBe('ok');
  await guard.close();
  expect(await guest.must('systemctl is-enabled agentguard agentguard-ready')).toBe('enabled\nenabled\n');
});

test('through systemd-resolved, a listed name resolves and no other leaves the machine', async () => {
  expect(await guest.must('cat /etc/resolv.conf /etc/nsswitch.conf')).toMatch(
    /127\.0\.0\.53.*hosts:.*resolve/s,
  );
  const guard = new Guard(guest);
  const [agent, person] = [await guard.agent(), guard.untagged()];
  const asked = async () => [...new Set((await guest.mocks.dnsQueries()).map(({ name }) => name))];
  const routes = ['getent ahostsv4', 'getent -s dns ahostsv4', 'resolvectl query'];

  await guest.mocks.clearLogs();
  expect(await agent.sh('curl -sS http://allowed.example/')).toMatchObject({
    status: 0,
    output: expect.stringContaining('ok'),
  });
  for (const route of routes) expect((await agent.sh(`${route} evil.example`)).status, route).not.toBe(0);
  expect(await asked()).toEqual(['allowed.example']);

  for (const route of routes) {
    await guest.mocks.clearLogs();
    expect((await person.sh(`${route} evil.example`)).output, route).toContain(hosts['evil.example'].v4);
    expect(await asked(), route).toEqual(['evil.example']);
  }
  await guard.close();
});

test('on a kernel that cannot enforce, the machine boots, says so, and starts nothing that requires the policy', async () => {
  guest = await machine.reboot('lsm=yama');
  expect([await outputOf('runner'), await outputOf('gated')]).toEqual([
    'dummy secret\npublic\n',
    'never started\n',
  ]);
  expect(
    await guest.exec('systemctl is-active agentguard agentguard-ready systemd-user-sessions'),
  ).toMatchObject({
    stdout: 'failed\nfailed\nactive\n',
  });
  expect(await guest.must('systemctl show --value -p StatusText agentguard')).toContain('lsm=');
  expect(await guest.exec('agentguard run -- echo ran', { user: 'dev' })).toMatchObject({
    status: 125,
    stdout: '',
  });
});

test('with the service masked, the boot loads nothing, and `apply` warns and enforces without it', async () => {
  guest = await machine.reboot('systemd.mask=agentguard.service');
  expect(await outputOf('runner')).toBe('dummy secret\npublic\n');
  const { stdout, stderr } = await guest.exec('agentguard apply --json', SLOW);
  expect(stderr).toBe('warning: the policy will not last through a reboot: agentguard.service is masked.\n');
  expect(jsonLines(stdout)).toMatchObject([{ changed: true, lastsThroughReboots: false }]);
  expect((await guest.exec(`${HELPER} ${SECRET} ${PUBLIC} 2>&1`, { user: 'dev' })).stdout).toBe(DENIED);
});

test('`off` lasts through a reboot', async () => {
  await guest.must('agentguard off', SLOW);
  guest = await machine.reboot();
  expect([await outputOf('runner'), await outputOf('gated')]).toEqual([
    'dummy secret\npublic\n',
    'never started\n',
  ]);
  expect(await programsInKernel(guest)).toEqual([]);
  expect(await guest.must("find /etc/systemd /sys/fs/bpf -name 'agentguard*'")).toBe('');
});
