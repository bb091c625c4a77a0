/** Keeps the kernel's copy of the host's mounts, by which it names files. */
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../host/attempt.js';
import { MOUNTINFO, type Mount, parseMounts, readMounts } from '../host/mounts.js';
import { linkOf } from '../host/process.js';
import { isWithin } from '../host/real-path.js';
import type { Bytes } from '../policy/model.js';
import { FS_PROC, FS_SYS } from './abi.js';
import { addon } from './addon.js';
import { encodePrefix, fitsPrefix, words } from './encoding.js';
import { openMap } from './programs.js';
import type { Task } from './task-list.js';

/** A decision may still be reading a placement that was replaced. */
const RETIREMENT_MS = 5000;
const SHARED_FILE_SYSTEMS: Record<string, number> = { proc: FS_PROC, sysfs: FS_SYS };
/** The id of the placement that gives a container's files their names where the host does not mount them. */
const AT_ROOT = 0;
const CONTAINER_ROOT_TYPE = /^(overlay|fuse)/;
const MEMORY_TYPES = ['tmpfs', 'ramfs', 'devpts'];

function encodePlacement(root: Bytes, point: Bytes): Buffer {
  return Buffer.concat([encodePrefix(root), encodePrefix(point)]);
}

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
  private readonly containerRoots = openMap('container_roots');
  private readonly ownFileSystems = openMap('own_file_systems');
  private readonly written = new Map<number, { mounts: Mount[]; first: number }>();
  private retired: { ids: number[]; at: number }[];
  private nextId: number;

  constructor() {
    const inherited = this.placements
      .keys()
      .map((key) => key.readUInt32LE(0))
      .filter((id) => id !== AT_ROOT);
    this.placements.set(words(AT_ROOT), encodePlacement('/', '/'));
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

  /** The kernel notes a container's file systems as they are mounted. This finds those from before it was loaded. */
  noteRunningContainers(tasks: Task[]): void {
    const untagged = tasks.filter(({ neighbourhood }) => !neighbourhood);
    const namespaces = new Map(untagged.map(({ pid }) => [linkOf(pid, 'ns/mnt'), pid]));
    namespaces.delete(linkOf(process.pid, 'ns/mnt'));
    for (const pid of namespaces.values()) {
      const mountinfo = attempt(() => readFileSync(`/proc/${pid}/mountinfo`, 'latin1')) ?? '';
      for (const { device, root, point, type } of parseMounts(mountinfo)) {
        // Where a map is full, the file system stays without names, which fails closed.
        if (root === '/' && point === '/' && CONTAINER_ROOT_TYPE.test(type))
          attempt(() => this.containerRoots.set(words(device), words(0)));
        else if (MEMORY_TYPES.includes(type) && !this.written.has(device))
          attempt(() => this.ownFileSystems.set(words(device), words(0)));
      }
    }
  }

  /** Every name that a path within a file system is judged by. A container's own comes first. */
  judgedNamesOf(fs: number, path: Bytes): Bytes[] {
    const names = this.namesOf(fs, path);
    const type = this.written.get(fs)?.mounts[0]?.type;
    const mayBeContainers = type === undefined || CONTAINER_ROOT_TYPE.test(type);
    return mayBeContainers && this.containerRoots.get(words(fs)) ? [...new Set([path, ...names])] : names;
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
    // The kernel reads the last only if the file system becomes a container's root.
    for (const { root, point } of [...mounts, { root: '/', point: '/' }])
      this.placements.set(words(this.nextId++), encodePlacement(root, point));
    this.fileSystems.set(words(fs), words(first, mounts.length));
    // One that was mounted elsewhere first is the host's from now on, even after the host lets go of it.
    this.ownFileSystems.delete(words(fs));
    this.retire(fs);
    this.written.set(fs, { mounts, first });
  }

  private retire(fs: number): void {
    const old = this.written.get(fs);
    if (old) {
      const ids = Array.from({ length: old.mounts.length + 1 }, (_, index) => old.first + index);
      this.retired.push({ ids, at: Date.now() });
    }
    this.written.delete(fs);
  }
}
