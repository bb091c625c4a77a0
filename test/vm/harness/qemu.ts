import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { accessSync, constants, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Disk } from './disk.js';

export interface Machine {
  kernelDir: string;
  initramfs: string;
  cmdline: string;
  disks: Disk[];
  consoleLog: string;
  extraArgs: string[];
  /** A boot loader's image, which is started in the kernel's place. */
  bootLoader?: string;
  isArm64?: boolean;
}

// Ubuntu's kernels leave bpf out of their default list. A later lsm= overrides this one.
const securityModules = 'lsm=landlock,lockdown,yama,apparmor,bpf';
// Under emulation, reading any clock but the TSC and zeroing huge pages are both slow, and so is
// translating a program afresh for each random address.
const speedUps = 'tsc=reliable transparent_hugepage=never norandmaps cryptomgr.notests';
// On a busy host, one emulated CPU spins while it waits for the other, which makes Node four times
// slower. A test that needs the second brings it online.
const cpus = 'maxcpus=1';
// With full preemption a hook can be interrupted anywhere, which is the hardest case for it.
const baseCmdline = `loglevel=5 panic=-1 preempt=full ${cpus} ${speedUps} ${securityModules}`;
// With these features emulated, Node programs on Linux 6.1 stall for tens of seconds in the kernel.
const emulatedCpu = 'max,erms=off,pku=off,la57=off';

/** Starts QEMU with no network device. Its standard input and output reach the guest's command server. */
export function startQemu(machine: Machine): ChildProcessWithoutNullStreams {
  const [program, serial] = machine.isArm64
    ? ['qemu-system-aarch64', 'ttyAMA0']
    : ['qemu-system-x86_64', 'ttyS0'];
  const args = [
    ...processorArgs(machine),
    ...['-smp', '2', '-m', '3072', '-nic', 'none', '-nodefaults', '-no-reboot', '-display', 'none'],
    ...['-kernel', machine.bootLoader ?? join(machine.kernelDir, 'vmlinuz'), '-initrd', machine.initramfs],
    ...[
      '-append',
      `console=${serial} ${baseCmdline} ${machine.cmdline}`,
      '-serial',
      `file:${machine.consoleLog}`,
    ],
    ...['-chardev', 'stdio,id=commands,signal=off', '-device', 'virtio-serial-pci'],
    ...['-device', 'virtserialport,chardev=commands,nr=1'],
    ...shareArgs('usr', '/usr'),
    ...shareArgs('kernel', machine.kernelDir),
    ...machine.disks.flatMap(diskArgs),
    ...machine.extraArgs,
  ];
  return spawn('setpriv', ['--pdeathsig', 'KILL', program, ...args]);
}

function processorArgs({ isArm64, extraArgs }: Machine): string[] {
  if (isArm64) return ['-machine', 'virt', '-accel', 'tcg', '-cpu', 'neoverse-n1'];
  const isEmulated = !canUseKvm() || extraArgs.includes('-icount');
  return isEmulated ? ['-accel', 'tcg', '-cpu', emulatedCpu] : ['-accel', 'kvm', '-cpu', 'host'];
}

/** /dev/kvm can exist without hardware support, and then the guest hangs. */
export function canUseKvm(): boolean {
  try {
    accessSync('/dev/kvm', constants.R_OK | constants.W_OK);
  } catch {
    return false;
  }
  return /\b(vmx|svm)\b/.test(readFileSync('/proc/cpuinfo', 'utf8'));
}

function shareArgs(tag: string, dir: string): string[] {
  const options = 'security_model=none,readonly=on,multidevs=remap';
  return ['-virtfs', `local,path=${escapeCommas(dir)},mount_tag=${tag},${options}`];
}

function diskArgs({ name, file, readOnly }: Disk): string[] {
  const options = `if=none,format=raw,cache=unsafe,readonly=${readOnly ? 'on' : 'off'}`;
  return [
    ...['-drive', `id=${name},file=${escapeCommas(file)},${options}`],
    ...['-device', `virtio-blk-pci,drive=${name},serial=${name}`],
  ];
}

function escapeCommas(path: string): string {
  return path.replaceAll(',', ',,');
}
