import { existsSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { controlSocket } from '../mocks/protocol.js';
import { Channel } from './channel.js';
import { createBlankDisk, createExt4Disk, type Disk } from './disk.js';
import { Guest } from './guest.js';
import { buildInitramfs, fetchKernel, type Kernel } from './kernel.js';
import { cacheDir, logDir } from './paths.js';
import { type Machine, startQemu } from './qemu.js';
import { createRootDisk } from './root-disk.js';
import { type Extra, softwareDisks } from './software.js';

export interface BootOptions {
  kernel: Kernel;
  /** Added to the kernel's command line, as in `lsm=yama`. */
  cmdline?: string;
  /** Added to QEMU's command line. */
  qemuArgs?: string[];
  /** A prefix filled by `npm install -g --prefix`. Default: $AGENTGUARD_TEST_PREFIX, else the checkout's build. */
  installPrefix?: string;
  /** Disks beside those that every guest has. */
  extras?: Extra[];
  /** More software, each mounted under /opt. */
  disks?: Disk[];
}

const bootTimeoutMs = 300_000;

/** Boots a throwaway guest, and returns once its command server and mocks answer. */
export async function bootGuest(options: BootOptions): Promise<Guest> {
  await Promise.all([cacheDir, logDir].map((dir) => mkdir(dir, { recursive: true })));
  const workDir = await mkdtemp(join(cacheDir, 'boot-'));
  try {
    return await powerOn(options.kernel, await assembleMachine(options, workDir));
  } finally {
    // QEMU holds its disks open, so nothing is left behind however it ends.
    await rm(workDir, { recursive: true, force: true });
  }
}

async function assembleMachine(options: BootOptions, workDir: string): Promise<Machine> {
  const { kernel, cmdline = '', qemuArgs = [], installPrefix = process.env.AGENTGUARD_TEST_PREFIX } = options;
  const [kernelDir, software] = await Promise.all([fetchKernel(kernel), softwareDisks(options.extras)]);
  const initramfs = join(workDir, 'initramfs');
  const [root, home, spare] = await Promise.all([
    createRootDisk(workDir, installPrefix),
    createExt4Disk('home', workDir),
    createBlankDisk('spare', workDir),
    buildInitramfs(kernelDir, initramfs),
  ]);
  const disks = [root, home, spare, ...software, ...(options.disks ?? [])];
  const parameters = `${process.env.AGENTGUARD_TEST_CMDLINE ?? ''} ${cmdline}`;
  return {
    kernelDir,
    initramfs,
    cmdline: parameters,
    disks,
    consoleLog: newConsoleLog(kernel),
    extraArgs: qemuArgs,
  };
}

export function newConsoleLog(kernel: Kernel): string {
  return join(logDir, `console-${kernel}-${new Date().toISOString().replaceAll(':', '')}.log`);
}

export async function powerOn(kernel: Kernel, machine: Machine): Promise<Guest> {
  const qemu = startQemu(machine);
  const channel = new Channel(qemu.stdout, qemu.stdin);
  let complaints = '';
  qemu.stderr.on('data', (chunk) => {
    complaints += chunk;
  });
  qemu.on('error', (error) => {
    complaints += error.message;
  });
  const stopped = new Promise((resolve) => qemu.on('close', resolve)).then(() =>
    channel.fail(`The guest stopped. ${complaints}\n${consoleTail(machine.consoleLog)}`),
  );
  const guest = new Guest(kernel, channel, () => {
    qemu.kill('SIGKILL');
    return stopped;
  });

  try {
    await guest.exec(`until [ -S ${controlSocket} ]; do sleep 0.2; done`, { timeoutMs: bootTimeoutMs });
    await guest.must('chmod 1777 /var/tmp; chmod 700 /root; chmod 600 /etc/shadow');
    return guest;
  } catch (cause) {
    await guest.close();
    throw new Error(`Linux ${kernel} did not boot. ${complaints}\n${consoleTail(machine.consoleLog)}`, {
      cause,
    });
  }
}

function consoleTail(file: string): string {
  if (!existsSync(file)) return '';
  return `The end of ${file}:\n${readFileSync(file, 'utf8').split('\n').slice(-50).join('\n')}\n`;
}
