import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { bootedLsmParameter, lsmParameter } from '../../src/kernel/security-modules.js';
import { makeFix, planFix, planUndo, storedFix, undoFix } from '../../src/service/boot/change.js';
import { findBootLoader } from '../../src/service/boot/loaders.js';
import { addToWslConfig } from '../../src/service/boot/parameter-text.js';

const PARAMETER = 'lsm=yama,bpf';
const GRUB = { '/usr/sbin/update-grub': '', '/boot/grub/grub.cfg': '' };
const DROP_IN = '/etc/default/grub.d/zz-agentguard.cfg';
const SYSTEMD_BOOT = {
  '/sys/firmware/efi/efivars/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f': Buffer.from(
    '\x06\0systemd-boot 255\0',
    'utf16le',
  ),
};
const ENTRY = 'title Linux\nlinux /vmlinuz\noptions root=/dev/sda2 quiet\n';

function systemWith(files, answer = (_command) => '') {
  const root = mkdtempSync(join(tmpdir(), 'boot-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const write = (path, contents) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), contents);
  };
  for (const [path, contents] of Object.entries(files)) write(path, contents);
  const ran = [];
  const system = {
    root,
    ran,
    write,
    read: (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), 'utf8') : undefined),
    run: async (command) => {
      ran.push(command.join(' '));
      return answer(command);
    },
    fix: async (earlier) =>
      makeFix(system, planFix(system, await findBootLoader(system), PARAMETER, earlier)),
    undo: async () => undoFix(system, planUndo(system, await findBootLoader(system), storedFix(system))),
  };
  return system;
}

test.each([
  ['quiet', 'lsm=lockdown,yama,apparmor,integrity,bpf'],
  ['lsm=yama quiet lsm=landlock,selinux,yama\n', 'lsm=landlock,selinux,yama,bpf'],
  ['ima.lsm=x security=apparmor', 'lsm=lockdown,yama,apparmor,integrity,bpf'],
])('booted with %j, the parameter keeps every module', (commandLine, expected) => {
  const active = ['lockdown', 'capability', 'yama', 'apparmor'];
  expect(lsmParameter(active, bootedLsmParameter(commandLine))).toBe(expected);
});

test('GRUB gets a file of its own, which the undoing deletes', async () => {
  const system = systemWith(GRUB);
  await system.fix();
  expect(system.read(DROP_IN)).toBe(
    `GRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT ${PARAMETER}"\n`,
  );
  await system.undo();
  expect([system.read(DROP_IN), storedFix(system)]).toEqual([undefined, undefined]);
  expect(system.ran).toEqual(['update-grub', 'update-grub']);
});

test('a command that fails leaves no file and no record', async () => {
  const system = systemWith(GRUB, () => Promise.reject(new Error('no room')));
  await expect(system.fix()).rejects.toThrow('no room');
  expect([system.read(DROP_IN), storedFix(system)]).toEqual([undefined, undefined]);
});

test.each([
  [undefined, '--remove-args=lsm'],
  ['lsm=yama', '--args=lsm=yama'],
])("grubby's undoing restores %s", async (earlier, undoing) => {
  const system = systemWith({ '/usr/sbin/grubby': '', ...GRUB });
  await system.fix(earlier);
  await system.undo();
  expect(system.ran).toEqual(
    [`--args=${PARAMETER}`, undoing].map((each) => `grubby --update-kernel=ALL ${each}`),
  );
});

test("systemd-boot's entries change, and the undoing keeps later edits and covers later kernels", async () => {
  const [first, later, windows] = ['a', 'b', 'windows'].map((name) => `/efi/loader/entries/${name}.conf`);
  const system = systemWith({
    ...{ ...GRUB, ...SYSTEMD_BOOT, '/etc/kernel/cmdline': 'quiet\n' },
    ...{ [first]: ENTRY, [windows]: 'efi /windows.efi\n' },
  });
  await system.fix();
  const fixed = ENTRY.replace('quiet', `quiet ${PARAMETER}`);
  expect([first, windows, '/etc/kernel/cmdline'].map(system.read)).toEqual([
    fixed,
    'efi /windows.efi\n',
    `quiet ${PARAMETER}\n`,
  ]);
  system.write(later, fixed);
  system.write('/etc/kernel/cmdline', `quiet ${PARAMETER} splash\n`);
  await system.undo();
  expect([first, later, '/etc/kernel/cmdline'].map(system.read)).toEqual([ENTRY, ENTRY, 'quiet splash\n']);
  expect(system.ran).toEqual([]);
});

test.each([
  ['Pop!_OS', { '/usr/bin/kernelstub': '' }, `kernelstub --add-options ${PARAMETER}`],
  [
    'Proxmox',
    { '/usr/sbin/proxmox-boot-tool': '', '/etc/kernel/cmdline': 'ro\n' },
    'proxmox-boot-tool refresh',
  ],
])("%s's own tool writes systemd-boot's entries", async (_, files, command) => {
  const system = systemWith({ ...SYSTEMD_BOOT, ...files, '/efi/loader/entries/a.conf': ENTRY });
  await system.fix();
  expect([system.ran, system.read('/efi/loader/entries/a.conf')]).toEqual([[command], ENTRY]);
});

test.each([{}, { ...GRUB, ...SYSTEMD_BOOT }, { '/usr/sbin/update-grub': '' }])(
  'no loader is guessed from %j',
  async (files) => expect(await findBootLoader(systemWith(files))).toBeUndefined(),
);

test("under WSL2, the Windows user's .wslconfig changes, and comes back byte for byte", async () => {
  const [file, text] = ['/mnt/c/Users/Zoë B/.wslconfig', '\ufeff[wsl2]\r\nswapFile=D:\\\\Zoë\r\n'];
  const system = systemWith(
    { '/proc/sys/kernel/osrelease': '6.6.87.2-microsoft-standard-WSL2\n', [file]: text, ...GRUB },
    ([program, path]) =>
      program === 'wslpath'
        ? `${path.replace('C:', '/mnt/c').replaceAll('\\', '/')}\n`
        : 'C:\\Users\\Zoë B\r\n',
  );
  await system.fix();
  expect(system.read(file)).toBe(text.replace(']', `]\r\nkernelCommandLine = ${PARAMETER}`));
  await system.undo();
  expect(system.read(file)).toBe(text);
});

test.each([
  ['', '[wsl2]\r\nkernelCommandLine = P\r\n'],
  ['[experimental]\nsparseVhd=true', '[experimental]\nsparseVhd=true\n[wsl2]\nkernelCommandLine = P\n'],
  ['[WSL2]\r\nkernelcommandline=a=b\r\nx=1', '[WSL2]\r\nkernelcommandline=a=b P\r\nx=1'],
  ['[wsl2]\nkernelCommandLine = "a b"  # why\n', '[wsl2]\nkernelCommandLine = "a b P"  # why\n'],
  ['[wsl2]\nkernelCommandLine = a # why', '[wsl2]\nkernelCommandLine = a P # why'],
  ['[wsl2]\nkernelCommandLine =\nx=1\n', '[wsl2]\nkernelCommandLine =P\nx=1\n'],
  ['[wsl2]\n#kernelCommandLine = a\n', '[wsl2]\nkernelCommandLine = P\n#kernelCommandLine = a\n'],
  ['[wsl2]\n[x]\nkernelCommandLine=a\n', '[wsl2]\nkernelCommandLine = P\n[x]\nkernelCommandLine=a\n'],
])('a .wslconfig of %j keeps all that it has', (text, expected) => {
  expect(addToWslConfig(text, 'P')).toBe(expected);
});

test('a .wslconfig in UTF-16 is refused by name', () => {
  expect(() => addToWslConfig(Buffer.from('\ufeff[wsl2]', 'utf16le').toString('latin1'), 'P')).toThrow(
    'UTF-16',
  );
});
