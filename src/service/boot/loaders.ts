/** Finds what gives this system's kernel its parameters, and how to add one there. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../base/attempt.js';
import type { Bytes } from '../../base/bytes.js';
import { SYSTEM_PATH } from '../../sys/spawn.js';
import { addToCommandLine, addToEntry, addToGrubDefaults, addToWslConfig } from './parameter-text.js';

export type Command = [program: string, ...args: string[]];

export interface System {
  /** The directory that stands for `/`. */
  root: string;
  /** Returns the program's output, and rejects if it fails. */
  run(command: Command): Promise<string>;
}

export interface BootLoader {
  name: string;
  /** Each file to edit, which need not exist, and how. */
  files: Record<string, (text: Bytes, parameter: string) => Bytes>;
  /** What to run after the files are edited. */
  adding(parameter: string): Command[];
  /** The same after the edits are taken back. `earlier` is the `lsm=` that the kernel had before. */
  removing(parameter: string, earlier: string | undefined): Command[];
  restart: string;
}

const EFI_LOADER = '/sys/firmware/efi/efivars/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f';
const BOOT_PARTITIONS = ['/efi', '/boot', '/boot/efi'];
const KERNEL_COMMAND_LINE = '/etc/kernel/cmdline';
/** Cloud images set their parameters in this directory too, and the last file wins. */
const GRUB_DEFAULTS = '/etc/default/grub.d/zz-agentguard.cfg';
const REBOOT = 'Reboot';

function read({ root }: System, path: string, encoding: BufferEncoding = 'utf8'): string {
  return attempt(() => readFileSync(join(root, path), encoding)) ?? '';
}

function hasProgram({ root }: System, name: string): boolean {
  return SYSTEM_PATH.split(':').some((directory) => existsSync(join(root, directory, name)));
}

function refreshing(...commands: Command[]): Pick<BootLoader, 'adding' | 'removing' | 'restart'> {
  return { adding: () => commands, removing: () => commands, restart: REBOOT };
}

async function wsl(system: System): Promise<BootLoader> {
  const linuxPath = async (path: string): Promise<string> => (await system.run(['wslpath', path])).trim();
  // sudo drops Windows's directories from PATH. Without the code page, a name outside ASCII is garbled.
  const shell = await linuxPath('C:\\Windows\\System32\\cmd.exe');
  const profile = await system.run([shell, '/d', '/c', 'chcp 65001 >nul & cmd /d /c echo %USERPROFILE%']);
  return {
    name: 'WSL2',
    files: { [join(await linuxPath(profile.trim()), '.wslconfig')]: addToWslConfig },
    ...refreshing(),
    restart: 'Run "wsl --shutdown" in Windows',
  };
}

const GRUBBY: BootLoader = {
  name: 'grubby',
  files: {},
  adding: (parameter) => [['grubby', '--update-kernel=ALL', `--args=${parameter}`]],
  removing: (_, earlier) => [
    ['grubby', '--update-kernel=ALL', earlier ? `--args=${earlier}` : '--remove-args=lsm'],
  ],
  restart: REBOOT,
};

/** Pop!_OS rewrites systemd-boot's entries with this. */
const KERNELSTUB: BootLoader = {
  name: 'kernelstub',
  files: {},
  adding: (parameter) => [['kernelstub', '--add-options', parameter]],
  removing: (parameter) => [['kernelstub', '--delete-options', parameter]],
  restart: REBOOT,
};

function systemdBoot(system: System): BootLoader | undefined {
  if (hasProgram(system, 'kernelstub')) return KERNELSTUB;
  const name = 'systemd-boot';
  // Entries for later kernels are made from this file or, without it, from the running kernel's parameters.
  const template = read(system, KERNEL_COMMAND_LINE)
    ? { [KERNEL_COMMAND_LINE]: addToCommandLine }
    : undefined;
  if (hasProgram(system, 'proxmox-boot-tool'))
    return template && { name, files: template, ...refreshing(['proxmox-boot-tool', 'refresh']) };
  const entries = BOOT_PARTITIONS.map((partition) => `${partition}/loader/entries`)
    .flatMap((directory) =>
      (attempt(() => readdirSync(join(system.root, directory))) ?? []).map((file) => join(directory, file)),
    )
    .filter((file) => file.endsWith('.conf') && /^\s*linux\s/m.test(read(system, file)));
  const files = { ...Object.fromEntries(entries.map((file) => [file, addToEntry])), ...template };
  // A unified kernel image has no entry, and its parameters are signed.
  return entries.length > 0 ? { name, files, ...refreshing() } : undefined;
}

export async function findBootLoader(system: System): Promise<BootLoader | undefined> {
  if (/microsoft/i.test(read(system, '/proc/sys/kernel/osrelease'))) return wsl(system);
  // GRUB's tools often stay installed beside systemd-boot, so the firmware is asked first.
  if (read(system, EFI_LOADER, 'utf16le').includes('systemd-boot')) return systemdBoot(system);
  if (hasProgram(system, 'grubby')) return GRUBBY;
  if (hasProgram(system, 'update-grub') && existsSync(join(system.root, '/boot/grub/grub.cfg')))
    return { name: 'GRUB', files: { [GRUB_DEFAULTS]: addToGrubDefaults }, ...refreshing(['update-grub']) };
  return undefined;
}
