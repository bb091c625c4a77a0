import { readFileSync } from 'node:fs';
import type { Bytes } from '../base/bytes.js';

export const MOUNTINFO = '/proc/self/mountinfo';

export interface Mount {
  id: number;
  /** The superblock's device number, as the kernel holds it. */
  device: number;
  /** The directory or file of that file system which is mounted. */
  root: Bytes;
  point: Bytes;
  type: string;
}

export function kernelDevice(major: number, minor: number): number {
  return major * 2 ** 20 + minor;
}

/** Converts a device number from the C library's encoding, as in `stat`, to the kernel's. */
export function kernelDeviceOf(device: bigint): number {
  return kernelDevice(
    Number((device >> 8n) & 0xfffn),
    Number((device & 0xffn) | ((device >> 12n) & 0xfff00n)),
  );
}

function unescapePath(field: string): Bytes {
  return field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
}

export function parseMounts(mountinfo: Bytes): Mount[] {
  return mountinfo.split('\n').flatMap((line) => {
    const fields = line.split(' ');
    const [id, , numbers, root, point] = fields;
    const type = fields[fields.indexOf('-', 6) + 1];
    // A namespace file's root is not a path.
    if (!numbers || !root?.startsWith('/') || !point || !type) return [];
    const [major = 0, minor = 0] = numbers.split(':').map(Number);
    return {
      id: Number(id),
      device: kernelDevice(major, minor),
      root: unescapePath(root.replace(/\/\/deleted$/, '')),
      point: unescapePath(point),
      type,
    };
  });
}

export function readMounts(): Mount[] {
  return parseMounts(readFileSync(MOUNTINFO, 'latin1'));
}
