/** Keeps the kernel's copy of the host's mounts, by which it names files. */
import { openSync } from 'node:fs';
import { join } from 'node:path';
import { MOUNTINFO, type Mount, readMounts } from '../host/mounts.js';
import { isWithin } from '../host/real-path.js';
import type { Bytes } from '../policy/model.js';
import { FS_PROC, FS_SYS } from './abi.js';
import { addon } from './addon.js';
import { encodePrefix, fitsPrefix, words } from './encoding.js';
import { openMap } from './programs.js';

/** A decision may still be reading a placement that was replaced. */
const RETIREMENT_MS = 5000;
const SHARED_FILE_SYSTEMS: Record<string, number> = { proc: FS_PROC, sysfs: FS_SYS };

/** A mount whose paths are too long for the kernel's table is left out, so its files stay unplaced. */
function byFileSystem(mounts: Mount[]): Map<number, Mount[]> {
  const groups = new Map<number, Mount[]>();
  for (const mount of mounts.filter(({ root, point }) => fitsPrefix(root) && fitsPrefix(point))) {
    const fs = SHARED_FILE_SYSTEMS[mount.type] ?? mount.device;
    const group = groups.get(fs) ?? [];
    groups.set(fs, group);
    const repeats = (other: Mount): boolean =>
      isWithin(mount.root, other.root) &&
      join(other.point, mount.root.slice(other.root.length)) === mount.point;
    if (!group.some(repeats)) group.push(mount);
  }
  return groups;
}

export class MountTable {
  private readonly fileSystems = openMap('file_systems');
  private readonly placements = openMap('placements');
  private readonly written = new Map<number, { mounts: Mount[]; first: number }>();
  private retired: { ids: number[]; at: number }[];
  private nextId: number;

  constructor() {
    const inherited = this.placements.keys().map((key) => key.readUInt32LE(0));
    this.nextId = inherited.reduce((highest, id) => Math.max(highest, id), 0) + 1;
    this.retired = [];
    this.update();
    this.retired.push({ ids: inherited, at: Date.now() });
  }

  onChange(changed: () => void): void {
    addon().watchDescriptor(openSync(MOUNTINFO, 'r'), true, changed);
  }

  update(): void {
    const current = byFileSystem(readMounts());
    const inKernel = new Set(this.fileSystems.keys().map((key) => key.readUInt32LE(0)));
    for (const [fs, mounts] of current) {
      const same = JSON.stringify(this.written.get(fs)?.mounts) === JSON.stringify(mounts);
      if (!same || !inKernel.has(fs)) this.write(fs, mounts);
    }
    for (const fs of new Set([...inKernel, ...this.written.keys()])) {
      if (current.has(fs)) continue;
      this.fileSystems.delete(words(fs));
      this.retire(fs);
    }
    while (this.retired[0] && Date.now() - this.retired[0].at > RETIREMENT_MS) {
      for (const id of this.retired.shift()?.ids ?? []) this.placements.delete(words(id));
    }
  }

  /** The host's names for a path within a file system, the most specific mount's first. */
  namesOf(fs: number, path: Bytes): Bytes[] {
    return (this.written.get(fs)?.mounts ?? [])
      .filter(({ root }) => isWithin(path, root))
      .sort((one, other) => other.root.length - one.root.length)
      .map(({ root, point }) => join(point, path.slice(root.length)));
  }

  /** Under new ids, so that one store switches all of a file system's names. */
  private write(fs: number, mounts: Mount[]): void {
    const first = this.nextId;
    for (const { root, point } of mounts) {
      this.placements.set(words(this.nextId++), Buffer.concat([encodePrefix(root), encodePrefix(point)]));
    }
    this.fileSystems.set(words(fs), words(first, mounts.length));
    this.retire(fs);
    this.written.set(fs, { mounts, first });
  }

  private retire(fs: number): void {
    const old = this.written.get(fs);
    if (old) this.retired.push({ ids: old.mounts.map((_, index) => old.first + index), at: Date.now() });
    this.written.delete(fs);
  }
}
