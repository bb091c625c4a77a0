/** A machine that GRUB starts with the BPF LSM off, as Ubuntu's are, and with the RPM installed. */

import { expect, test } from 'vitest';
import { buildRpm } from '../../../packaging/rpm.js';
import { applyReadmePolicy, expectReadmeRules } from '../platforms/support.js';
import { makeNextRelease } from './next-release.js';
import { programsInKernel, SLOW, useSystemdMachine } from './support.js';

const WITHOUT_BPF = 'lsm=landlock,lockdown,yama,integrity,apparmor';
const DROP_IN = '/etc/default/grub.d/zz-agentguard.cfg';

const machine = await useSystemdMachine(async (output) => {
  buildRpm({ output, revision: '1', compression: 'none' });
  buildRpm({
    output,
    revision: '2',
    compression: 'none',
    amend: makeNextRelease,
  });
});
let { guest } = machine;
// This machine's libraries are in dpkg's database, and not in rpm's.
const rpm = (words: string) => guest.must(`rpm --nodeps ${words}`, SLOW);
await rpm('--install /opt/packages/*-1.*.rpm');
await guest.must(`mkdir -p /boot/grub /etc/default/grub.d; cp -R /usr/lib/grub/i386-pc /boot/grub
  grub-mkimage -O i386-pc -o /root/core.img -p '(hd0)/boot/grub' biosdisk ext2
  printf 'GRUB_TIMEOUT=0\\nGRUB_TERMINAL=console\\nGRUB_CMDLINE_LINUX="%s"\\n' "$(sed 's/lsm=[^ ]*//' /proc/cmdline)" >/etc/default/grub
  echo 'GRUB_CMDLINE_LINUX_DEFAULT="${WITHOUT_BPF}"' >/etc/default/grub.d/50-cloudimg-settings.cfg`);
await machine.useBootLoader(await guest.readBytes('/root/core.img'));
await guest.must('update-grub', SLOW);
const menu = await guest.readFile('/boot/grub/grub.cfg');
guest = await machine.reboot();
const activeModules = async () => (await guest.readFile('/sys/kernel/security/lsm')).split(',');
const before = await activeModules();

test('doctor --fix shows the change, and makes none unless root says yes', async () => {
  expect(before).not.toContain('bpf');
  expect(await guest.exec('agentguard doctor')).toMatchObject({
    status: 3,
    stdout: expect.stringContaining('doctor --fix'),
  });
  expect(await guest.exec('agentguard doctor --fix', { user: 'dev' })).toMatchObject({ status: 3 });
  expect(await guest.exec('agentguard doctor --fix')).toMatchObject({
    status: 1,
    stdout: `The BPF LSM is off. To turn it on through GRUB:

Create ${DROP_IN}:
  + GRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT ${WITHOUT_BPF},bpf"
Run update-grub
`,
  });
  const terminal = { rows: 24, columns: 200 };
  expect(await guest.exec('agentguard doctor --fix', { terminal, stdin: 'n\n' })).toMatchObject({
    status: 1,
  });
  expect(await guest.readFile('/boot/grub/grub.cfg')).toBe(menu);
  expect(await guest.exec('agentguard doctor --fix', { terminal, stdin: 'y\n', ...SLOW })).toMatchObject({
    status: 0,
  });
  expect((await guest.exec('agentguard doctor --fix --yes')).stdout).toContain('Reboot, if you have not yet');
});

test("after the reboot every module is still active, and the README's rules hold", {
  timeout: 900_000,
}, async () => {
  guest = await machine.reboot();
  expect((await activeModules()).filter((name) => name !== 'bpf')).toEqual(before);
  await expectReadmeRules(guest, await applyReadmePolicy(guest));
});

test('an upgrade of the RPM hands the policy over', async () => {
  expect(await rpm('--upgrade /opt/packages/*-2.*.rpm')).toContain('is enforcing');
  expect(JSON.parse(await guest.must('agentguard status --json'))).toMatchObject({
    enforcing: true,
    release: 'next',
  });
});

test("--undo restores GRUB's menu, and removing the RPM unloads everything", async () => {
  expect(await guest.must('agentguard doctor --undo --yes', SLOW)).toContain(`Delete ${DROP_IN}`);
  expect(await guest.readFile('/boot/grub/grub.cfg')).toBe(menu);
  await rpm('--erase agentguard');
  await guest.waitFor(async () => (await programsInKernel(guest)).length === 0);
  expect(await guest.must("find /sys/fs/bpf /etc/systemd /usr /run -xdev -name '*agentguard*'")).toBe('');
});
