/** The protected name of each file with other hard links. The kernel judges an open under that name too. */
import { INODE_KEY, MAX_PROTECTED_NAMES } from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import type { BpfMap } from '../sys/addon.js';
import type { Mount } from '../sys/mounts.js';
import { isWithin } from '../sys/real-path.js';
import { encodePrefix } from './encoding.js';

/** The superblock's number. `stat` gives another on btrfs and overlayfs. */
function fileSystemOf(path: Bytes, mounts: Mount[]): number | undefined {
  const around = mounts.filter(({ point }) => isWithin(path, point));
  return around.sort((one, other) => one.point.length - other.point.length).at(-1)?.device;
}

/** Returns a `struct inode_key` in hex, with the inode's generation left 0. */
function keyOf(inode: string, fs: number): string {
  const key = Buffer.alloc(INODE_KEY.sizeof);
  key.writeUInt32LE(fs, key.writeBigUInt64LE(BigInt(inode)));
  return key.toString('hex');
}

/** Makes the map match `files`, writing only what differs. An inode with several names keeps the first. */
export function writeProtectedNames(
  map: Pick<BpfMap, 'keys' | 'get' | 'set' | 'delete'>,
  files: { path: Bytes; inode: string }[],
  mounts: Mount[],
): void {
  const wanted = new Map<string, Bytes>();
  for (const { path, inode } of files) {
    const fs = fileSystemOf(path, mounts);
    if (fs !== undefined && !wanted.has(keyOf(inode, fs))) wanted.set(keyOf(inode, fs), path);
  }
  const fitting = new Map([...wanted].slice(0, MAX_PROTECTED_NAMES));
  for (const key of map.keys()) if (!fitting.has(key.toString('hex'))) map.delete(key);
  for (const [hex, path] of fitting) {
    const [key, name] = [Buffer.from(hex, 'hex'), encodePrefix(path)];
    if (!map.get(key)?.equals(name)) map.set(key, name);
  }
  if (wanted.size > fitting.size)
    throw new Error(
      `over ${MAX_PROTECTED_NAMES} protected files have other hard links, and some of those stay open`,
    );
}
