import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { newConsoleLog, powerOn } from './boot.js';
import { cached, fingerprint } from './cache.js';
import { createExt4Disk, type Disk } from './disk.js';
import type { Guest } from './guest.js';
import { runOnHost } from './host.js';
import { buildInitramfs, fetchKernel, type Kernel } from './kernel.js';
import { cacheDir, logDir, machineDir } from './paths.js';
import type { Machine } from './qemu.js';
import { bundleMocks, stageGuestPrograms } from './root-disk.js';
import { softwareDisks } from './software.js';

const SHUTDOWN_TIMEOUT_MS = 120_000;

/** The image of a Debian system, which is built once. */
export async function debianRoot(): Promise<string> {
  const script = join(machineDir, 'systemd/build-root.sh');
  const recipe = Buffer.concat(await Promise.all([script, '/etc/os-release'].map((file) => readFile(file))));
  const dir = await cached(`systemd-root-${fingerprint(recipe)}`, (partial) =>
    runOnHost(script, [join(partial, 'root.img')]),
  );
  return join(dir, 'root.img');
}

export async function stageMachine(dir: string): Promise<void> {
  await cp(join(machineDir, 'root/opt/machine'), dir, { recursive: true });
  await cp(join(machineDir, 'systemd/etc'), join(dir, 'etc'), { recursive: true });
  for (const name of ['hostname', 'hosts'])
    await cp(join(machineDir, 'root/etc', name), join(dir, 'etc', name));
  await bundleMocks(join(dir, 'mocks.cjs'));
}

export async function optDisk(
  name: string,
  workDir: string,
  fill: (dir: string) => Promise<void>,
): Promise<Disk> {
  const dir = join(workDir, name);
  await mkdir(dir);
  await fill(dir);
  return { ...(await createExt4Disk(`opt-${name}`, workDir, dir)), readOnly: true };
}

/** A Debian guest with systemd as init and no agentguard, whose disk lasts through reboots. */
export class SystemdMachine {
  private constructor(
    /** Another one after each reboot. */
    public guest: Guest,
    private readonly machine: Machine,
    private readonly workDir: string,
  ) {}

  /** `stagePackages` fills the guest's /opt/packages. */
  static async boot(kernel: Kernel, stagePackages: (dir: string) => Promise<void>): Promise<SystemdMachine> {
    await Promise.all([cacheDir, logDir].map((dir) => mkdir(dir, { recursive: true })));
    const [kernelDir, image, software] = await Promise.all([
      fetchKernel(kernel),
      debianRoot(),
      softwareDisks(),
    ]);
    const workDir = await mkdtemp(join(cacheDir, 'boot-'));
    try {
      const [initramfs, root] = [join(workDir, 'initramfs'), join(workDir, 'root.img')];
      const [own] = await Promise.all([
        Promise.all([
          optDisk('machine', workDir, stageMachine),
          optDisk('guest', workDir, stageGuestPrograms),
          optDisk('packages', workDir, stagePackages),
        ]),
        buildInitramfs(kernelDir, initramfs, 'systemd/initramfs-init.sh'),
        runOnHost('cp', ['--sparse=always', image, root]),
      ]);
      // The mocks need Node. It is on nobody's PATH.
      const node = software.filter(({ name }) => name === 'opt-node');
      const disks = [{ name: 'root', file: root, readOnly: false }, ...own, ...node];
      const machine = {
        kernelDir,
        initramfs,
        cmdline: '',
        disks,
        consoleLog: newConsoleLog(kernel),
        extraArgs: [],
      };
      return new SystemdMachine(await powerOn(kernel, machine), machine, workDir);
    } catch (error) {
      await rm(workDir, { recursive: true, force: true });
      throw error;
    }
  }

  /** Shuts down in good order, boots with these kernel parameters, and waits until every unit has started or failed. */
  async reboot(cmdline = ''): Promise<Guest> {
    const { guest } = this;
    guest.spawn(['systemctl', 'reboot']);
    await guest.waitFor(() => !guest.channel.isOpen, { timeoutMs: SHUTDOWN_TIMEOUT_MS });
    this.guest = await powerOn(guest.kernel, {
      ...this.machine,
      cmdline,
      consoleLog: newConsoleLog(guest.kernel),
    });
    await this.guest.exec('systemctl is-system-running --wait');
    return this.guest;
  }

  /** From now on the machine starts this multiboot image, with the kernel and initramfs in its /boot. */
  async useBootLoader(image: Buffer): Promise<void> {
    await this.guest.writeFile('/boot/initrd.img', await readFile(this.machine.initramfs));
    await this.guest.must(
      'cp /opt/kernel/vmlinuz /boot/vmlinuz-$(uname -r); mv /boot/initrd.img{,-$(uname -r)}',
    );
    this.machine.bootLoader = join(this.workDir, 'boot-loader');
    await writeFile(this.machine.bootLoader, image);
  }

  async close(): Promise<void> {
    await this.guest.close();
    await rm(this.workDir, { recursive: true, force: true });
  }
}
