import { expect, test } from 'vitest';
import { kernelDevice, kernelDeviceOf, parseMounts } from '../../src/sys/mounts.js';

test('mountinfo is read with its escapes, optional fields and deleted roots', () => {
  const mounts = parseMounts(String.raw`22 1 259:2 / / rw shared:1 master:2 - ext4 /dev/nvme0n1p2 rw
23 22 0:31 /@home/a\040b /mnt/line\012break\134 rw - btrfs /dev/sda rw
24 22 0:32 /old//deleted /etc/hosts rw - tmpfs tmpfs rw
25 22 0:4 net:[4026532000] /run/netns/a rw - nsfs nsfs rw
`);
  expect(mounts).toEqual([
    { id: 22, device: (259 << 20) + 2, root: '/', point: '/', type: 'ext4' },
    { id: 23, device: 31, root: '/@home/a b', point: '/mnt/line\nbreak\\', type: 'btrfs' },
    { id: 24, device: 32, root: '/old', point: '/etc/hosts', type: 'tmpfs' },
  ]);
});

test("stat's device numbers become the kernel's", () => {
  expect(kernelDeviceOf(0x10302n)).toBe(kernelDevice(259, 2));
  expect(kernelDeviceOf(0x10882cn)).toBe(kernelDevice(136, 300));
});
