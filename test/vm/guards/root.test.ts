import { afterAll, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/srv/root';
const GROUP = '/sys/fs/cgroup/guarded';
const clean = () => guest.must(`rm -rf ${BASE}; if [ -d ${GROUP} ]; then rmdir ${GROUP}; fi`);
await clean();
afterAll(async () => void (await clean()));
await guest.must(`mkdir -p ${BASE} ${GROUP}; cd ${BASE}; echo secret >secret; echo "root's" >private; chmod 600 private
  install -m 4755 /bin/cat setuid; install -m 4755 -o other /bin/cat setuid-other
  install -m 2755 /bin/cat setgid-root; install -m 2755 -g other /bin/cat setgid-other
  cp /bin/cat capable; setcap cap_dac_override+ep capable
  # With O_CREAT, a name that is not in the dentry cache is judged twice: as new, and then as found.
  stat ${GROUP}/cgroup.{kill,freeze}`);
await guard.apply({
  rules: [`agents and browsers may not read ${BASE}/secret`, 'browsers may not become root'],
});

const root = await fileActors(guard, { user: 'root' });
const user = await fileActors(guard);
await Promise.all(
  [root.agent, root.person, user.agent].map((actor) => actor.must('from guard_acts import *')),
);

describe('becoming root', async () => {
  const limited = await guard.agent({ tag: 'browser' });

  test.each([
    `sudo cat ${BASE}/private`,
    `${BASE}/setuid ${BASE}/private`,
    `${BASE}/capable ${BASE}/private`,
    `${BASE}/setuid-other /etc/hostname`,
    `${BASE}/setgid-root /etc/hostname`,
  ])('is refused for `%s`', async (script) => {
    expect(await limited.sh(script)).toEqual({
      status: 126,
      output: expect.stringContaining('not permitted'),
    });
    expect(await guard.events()).toMatchObject([
      { action: 'become root', rule: 'browsers may not become root' },
    ]);
    expect((await user.person.sh(script)).status).toBe(0);
  });

  test.each([`${BASE}/setgid-other /etc/hostname`, 'unshare -Ur id'])(
    'is not what `%s` does',
    async (script) => {
      expect((await limited.sh(script)).status).toBe(0);
    },
  );

  test('without the rule sudo works, and every other rule holds after it', async () => {
    expect(await user.agent.sh(`sudo cat ${BASE}/private ${BASE}/secret`)).toEqual({
      status: 1,
      output: `root's\ncat: ${BASE}/secret: Operation not permitted\n`,
    });
    expect(await guard.logged()).toEqual([`denied read ${BASE}/secret`]);
  });
});

describe('root, inside a neighbourhood,', () => {
  test.each([
    ['use BPF', 'bpf', 'make_bpf_map()'],
    ['read a disk', 'device', 'using(os.open("/dev/disk/spare", os.O_RDONLY))'],
    ['make a node for a disk', 'device', `os.mknod("${BASE}/disk", 0o60600, os.stat("/home").st_dev)`],
    ['open /dev/mem', 'device', 'using(os.open("/dev/mem", os.O_RDONLY))'],
    ['open the loop driver', 'write', 'using(os.open("/dev/loop-control", os.O_WRONLY))'],
    ['open /proc/kcore', 'kernel', 'using(os.open("/proc/kcore", os.O_RDONLY))'],
    ['reach I/O ports', 'kernel', 'call("ioperm", 0x80, 1, 1)'],
    ['use kexec', 'kernel', 'syscall(246, 0, 0, 0, 0)'],
    ['name the core dump helper', 'write', 'write(it := "/proc/sys/kernel/core_pattern", read(it))'],
    ['name the module loader', 'write', 'write(it := "/proc/sys/kernel/modprobe", read(it))'],
    ['kill a cgroup', 'write', `write("${GROUP}/cgroup.kill", "1")`],
    ['freeze a cgroup', 'write', `write("${GROUP}/cgroup.freeze", "0")`],
  ])('cannot %s', async (_, action, act) => {
    await guard.events();
    expect(await root.agent.try(act)).toBe('EPERM');
    expect(await guard.events()).toMatchObject([{ verdict: 'denied', action, rule: 'always on' }]);
    expect(await root.person.try(act)).toBe('ok');
  });

  test('cannot load a module', async () => {
    const loaded = () => root.person.must('os.path.exists("/sys/module/dummy")');
    expect((await root.agent.sh('modprobe dummy numdummies=0')).output).toContain('Operation not permitted');
    expect(await loaded()).toBe(false);
    await root.person.must('bash("modprobe dummy numdummies=0")');
    expect(await loaded()).toBe(true);
    await root.person.must('bash("rmmod dummy")');
  });

  test('cannot hand the kernel a compressed module', async () => {
    const module = (await guest.must('find /opt/kernel -name "dummy.ko*"')).trim();
    const [finitModule, compressed] = [313, module.endsWith('.ko') ? 0 : 4];
    const load = `using(os.open("${module}", os.O_RDONLY), lambda it: syscall(${finitModule}, it, "numdummies=0", ${compressed}))`;
    expect(compressed > 0).toBe(guest.kernel !== '6.1');
    expect(await root.agent.try(load)).toBe('EPERM');
    await root.person.must(`${load}; bash("rmmod dummy")`);
  });

  test('still does ordinary administration', async () => {
    await guard.events();
    await root.agent.must(
      `write("${BASE}/new"); os.chown("${BASE}/new", 1000, 1000); read("/proc/sys/kernel/osrelease")`,
    );
    expect((await root.agent.sh('ps aux && df && dmesg && ip address')).status).toBe(0);
    // `ps` asks for each process's environment, and does without.
    expect((await guard.logged()).filter((line) => !line.startsWith('denied trace'))).toEqual([]);
  });
});

describe.each([
  ['root', root.agent],
  ['a user', user.agent],
])('agentguard itself is out of reach of %s', (_, agent) => {
  const state =
    'stamps("/etc/agentguard", "/sys/fs/bpf", "/opt/agentguard/build", "/opt/agentguard/dist/daemon")';

  test.each([
    'os.kill(daemon, signal.SIGKILL)',
    'os.kill(daemon, signal.SIGSTOP)',
    'trace(daemon)',
    'read(f"/proc/{daemon}/environ")',
    'write("/etc/agentguard/applied.yaml", "rules: []")',
    'write("/etc/agentguard/dry-run.yaml", "rules: []")',
    'os.rename("/etc/agentguard", "/etc/moved")',
    'os.unlink("/run/agentguard/control.sock")',
    'os.listdir("/run/agentguard/handover")',
    'read("/var/lib/agentguard/journal.db")',
    'os.unlink("/var/lib/agentguard/journal.db")',
    'os.rename("/var/lib", "/var/moved")',
    'os.unlink("/sys/fs/bpf/agentguard/v1/maps/live")',
    'os.rename("/sys/fs/bpf/agentguard", "/sys/fs/bpf/moved")',
    'call("umount2", "/sys/fs/bpf", 2)',
    'mount("none", "/etc/agentguard", "tmpfs")',
    'write("/opt/agentguard/dist/daemon/main.js")',
    'os.chmod("/opt/agentguard/build/Release/agentguard.node", 0o777)',
  ])('%s', async (act) => {
    const { daemonPid } = (await guard.ask('status')).result;
    const before = await root.person.must(state);
    expect(['EPERM', 'EACCES', 'EXDEV']).toContain(await agent.try(`daemon = ${daemonPid}; ${act}`));
    expect(await root.person.must(state)).toEqual(before);
    expect((await guard.ask('status')).result.daemonPid).toBe(daemonPid);
  });

  test.each(['apply', 'endDryRun', 'stop'])('the request to %s', async (request) => {
    const reply = await agent.must(`ask("${request}", text="rules: []", source="/x", dryRun=False)`);
    expect(reply.error).toContain('only root, outside any limited neighbourhood');
    expect(await agent.try(`read("${BASE}/secret")`)).toBe('EPERM');
  });
});

test('root with no tag can do those things', async () => {
  const { daemonPid } = (await guard.ask('status')).result;
  await root.person.must(`trace(${daemonPid}); os.kill(${daemonPid}, signal.SIGCONT)`);
  await root.person.must(
    'read("/var/lib/agentguard/daemon.log"); os.listdir("/sys/fs/bpf/agentguard/v1/maps")',
  );
  await root.person.must('write(it := "/etc/agentguard/applied.yaml", read(it))');
  expect(await root.agent.must('read("/etc/agentguard/applied.yaml")')).toContain('become root');
});

test('`sudo agentguard off` does not work from inside', async () => {
  expect(await user.agent.sh('sudo agentguard off')).toEqual({
    status: 3,
    output: expect.stringContaining('from inside a neighbourhood'),
  });
  expect(await user.agent.try(`read("${BASE}/secret")`)).toBe('EPERM');
});
