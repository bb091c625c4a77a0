import { describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);
await guard.apply({ rules: ['agents may not read /nothing'] });

const PREPARE = `from guard_acts import *
import resource
MARKER_AT = ctypes.addressof(MARKER)
def start(tag=None):
    ready, tell = os.pipe()
    pid = os.fork()
    if pid == 0:
        if tag: join(tag)
        os.write(tell, b"!"); time.sleep(600); os._exit(0)
    os.read(ready, 1)
    return pid
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])`;

/** The guard that refuses it, and an act on the process `pid`, whose marker is at `at`. */
const REACHES: Record<string, [string, string]> = {
  kill: ['signal', 'os.kill(pid, signal.SIGUSR1)'],
  tgkill: ['signal', 'syscall(234, pid, pid, signal.SIGUSR1)'],
  pidfd_send_signal: ['signal', 'signal.pidfd_send_signal(os.pidfd_open(pid), signal.SIGUSR1)'],
  prlimit: ['signal', 'resource.prlimit(pid, resource.RLIMIT_CPU, (9999, 9999))'],
  ptrace: ['trace', 'trace(pid)'],
  process_vm_readv: ['trace', 'assert peek(pid, at) == "in its memory"'],
  pidfd_getfd: ['trace', 'take_descriptor(pid)'],
  '/proc/PID/mem': ['trace', 'open(f"/proc/{pid}/mem", "r+b").close()'],
  '/proc/PID/environ': ['trace', 'assert "PATH=" in read(f"/proc/{pid}/environ")'],
  '/proc/PID/maps': ['trace', 'assert "[stack]" in read(f"/proc/{pid}/maps")'],
  '/proc/PID/task/PID/auxv': ['trace', 'assert open(f"/proc/{pid}/task/{pid}/auxv", "rb").read()'],
  '/proc/PID/fd': ['trace', 'os.readlink(f"/proc/{pid}/fd/0")'],
  '/proc/PID/root': ['trace', 'os.listdir(f"/proc/{pid}/root")'],
};

const hasSignal = async (pid: number) =>
  /(Shd|Sig)Pnd:\s*0*[1-9a-f]/.test(await guard.root.must(`read("/proc/${pid}/status")`));

describe.each(['dev', 'root'])('as %s', async (user) => {
  const person = guard.untagged({ user });
  const agent = await guard.agent({ user });
  await Promise.all([agent, person].map((actor) => actor.must(PREPARE)));
  const startOutsider = async (tag = '') => {
    const [pid, at] = await person.must(`start("${tag}"), MARKER_AT`);
    return { pid, aim: `pid, at = ${pid}, ${at}; ` };
  };

  test.each(Object.entries(REACHES))('%s does not reach outside the tree', async (_, [action, act]) => {
    const { pid, aim } = await startOutsider();
    expect(['EPERM', 'EACCES']).toContain(await agent.try(aim + act));
    expect(await hasSignal(pid)).toBe(false);
    // The kernel asks for no record of some looks at /proc.
    if (!act.includes('/proc')) expect(await guard.logged()).toEqual([`denied ${action} pid ${pid}`]);
    await guard.events();

    expect(await agent.try(`pid, at = start(), MARKER_AT; ${act}`)).toBe('ok');
    expect(await person.try(aim + act)).toBe('ok');
    expect(await hasSignal(pid)).toBe(act.includes('SIGUSR1'));
  });

  test.each([
    'fcntl.fcntl(it, fcntl.F_SETOWN, pid)',
    'fcntl.fcntl(it, 15, struct.pack("ii", 1, pid))',
    'fcntl.ioctl(it, 0x8901, struct.pack("i", pid))',
  ])('a socket is not made to signal another process: %s', async (act) => {
    const { aim } = await startOutsider();
    expect(await agent.try(`${aim}it = socket.socket(socket.AF_UNIX); ${act}`)).toBe('EPERM');
    expect(await guard.logged()).toEqual(["denied signal a descriptor's owner (F_SETOWN)"]);
    expect(await agent.must('fcntl.fcntl(it, fcntl.F_GETOWN)')).toBe(0);
    expect(await agent.try('fcntl.fcntl(it, fcntl.F_SETOWN, os.getpid())')).toBe('ok');
    expect(await person.try(`${aim}it = socket.socket(socket.AF_UNIX); ${act}`)).toBe('ok');
    await guard.events();
  });

  test('another agent is outside, and a nested one is inside but cannot reach back', async () => {
    const { aim } = await startOutsider('agent');
    expect(await agent.try(`${aim}os.kill(pid, signal.SIGUSR1)`)).toBe('EPERM');
    expect(await agent.try('os.kill(start("agent"), signal.SIGUSR1)')).toBe('ok');
    expect(await agent.try('in_child(lambda: join() and trace(os.getppid()))')).toBe('EPERM');
    await guard.events();
  });

  test('a tag that no enforced rule names has no guards', async () => {
    const { aim } = await startOutsider();
    expect(await person.try(`${aim}in_child(lambda: join("browser") and trace(pid))`)).toBe('ok');
  });

  if (user === 'root') {
    test.each(['sample(pid)', 'call("setns", os.pidfd_open(pid), 0x4000000)'])(
      '%s is refused',
      async (act) => {
        const { aim } = await startOutsider();
        expect(await agent.try(aim + act)).toBe('EPERM');
        expect(await person.try(aim + act)).toBe('ok');
      },
    );
  }
});
