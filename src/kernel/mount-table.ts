/** Keeps the kernel's copy of the host's mounts, by which it names files. */
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FS_PROC, FS_SYS } from '../abi/generated.js';
import { attempt } from '../base/attempt.js';
import { type Bytes, fromBytes } from '../base/bytes.js';
import { addon } from '../sys/addon.js';
import { MOUNTINFO, type Mount, parseMounts } from '../sys/mounts.js';
import { isInOwnMounts, linkOf, tableOf } from '../sys/process.js';
import { fitsPrefix, isWithin } from '../sys/real-path.js';
import { words } from './encoding.js';
import { isNfs, NfsRoots } from './nfs-roots.js';
import { Placements } from './placements.js';
import { openMap } from './programs.js';
import type { Task } from './task-list.js';

const SHARED_FILE_SYSTEMS: Record<string, number> = { proc: FS_PROC, sysfs: FS_SYS };
const CONTAINER_ROOT_TYPE = /^(overlay|fuse)/;
const MEMORY_TYPES = ['tmpfs', 'ramfs', 'devpts'];
/** Of a container. That is some thousands of mounts. */
const MAX_MOUNTINFO_BYTES = 1 << 20;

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

/** The kernel's paths are tidy, and `join` would take a fifth of an event's time to find that out. */
function placeUnder({ root, point }: Mount, path: Bytes): Bytes {
  const rest = root !== '/' ? path.slice(root.length) : path === '/' ? '' : path;
  return point === '/' ? rest || '/' : point + rest;
}

function mountsOf(pid: number): Mount[] {
  return parseMounts(tableOf(pid, 'mountinfo', MAX_MOUNTINFO_BYTES));
}

export class MountTable {
  private readonly placements = new Placements();
  private readonly nfsRoots = new NfsRoots();
  private readonly containerRoots = openMap('container_roots');
  private readonly ownFileSystems = openMap('own_file_systems');
  private readonly written = new Map<number, Mount[]>();
  /** The text that the kernel's table is known to match. It does not say where an NFS mount begins. */
  private settled: Bytes | undefined;

  onChange(changed: () => void): void {
    addon().watchDescriptor(openSync(MOUNTINFO, 'r'), true, changed);
  }

  /** A file system that finds no room is left without names, and the others are still written. */
  update(): void {
    const mountinfo = readFileSync(MOUNTINFO, 'latin1');
    if (mountinfo === this.settled) return;
    this.settled = undefined;
    const mounts = parseMounts(mountinfo);
    const current = byFileSystem(this.nfsRoots.correct(mounts));
    const placed = new Set(this.placements.placed());
    const gone = [...new Set([...placed, ...this.written.keys()])].filter((fs) => !current.has(fs));
    const changed = [...current].filter(
      ([fs, own]) => !placed.has(fs) || JSON.stringify(this.written.get(fs)) !== JSON.stringify(own),
    );
    for (const fs of gone) {
      this.placements.remove(fs);
      this.written.delete(fs);
    }
    const unplaced = changed.filter(([fs, own]) => !attempt(() => this.write(fs, own)));
    if (gone.length + changed.length > 0) this.placements.sweep();
    if (unplaced[0])
      throw new Error(
        `the kernel has no room for ${fromBytes(unplaced[0][1][0]?.point ?? '')}, so agents cannot use it`,
      );
    if (!mounts.some(isNfs)) this.settled = mountinfo;
  }

  /** The kernel notes a container's file systems as they are mounted. This adds those mounted earlier. */
  noteRunningContainers(tasks: Task[]): void {
    const untagged = tasks.filter(({ neighbourhood }) => !neighbourhood);
    const namespaces = new Map(untagged.map(({ pid }) => [linkOf(pid, 'ns/mnt'), pid]));
    namespaces.delete(linkOf(process.pid, 'ns/mnt'));
    for (const pid of namespaces.values()) {
      for (const { device, root, point, type } of mountsOf(pid)) {
        // Where a map is full, the file system stays without names, which fails closed.
        if (root === '/' && point === '/' && CONTAINER_ROOT_TYPE.test(type))
          attempt(() => this.containerRoots.set(words(device), words(0)));
        else if (MEMORY_TYPES.includes(type) && !this.written.has(device))
          attempt(() => this.ownFileSystems.set(words(device), words(0)));
      }
    }
  }

  /** The host's name for a process's working directory, which /proc spells by the process's own mounts. */
  workingDirectoryOf(pid: number): Bytes | undefined {
    const path = linkOf(pid, 'cwd');
    if (!path?.startsWith('/')) return undefined;
    if (!isInOwnMounts(pid)) return path;
    const mount = mountsOf(pid)
      .filter(({ point }) => isWithin(path, point))
      .sort((one, other) => one.point.length - other.point.length)
      .at(-1);
    const swapped = mount && { ...mount, root: mount.point, point: mount.root };
    return (
      swapped && this.namesOf(SHARED_FILE_SYSTEMS[mount.type] ?? mount.device, placeUnder(swapped, path))[0]
    );
  }

  /** Returns every name that a path in a file system is judged by. A name in a container comes first. */
  judgedNamesOf(fs: number, path: Bytes): Bytes[] {
    const names = this.namesOf(fs, path);
    const type = this.written.get(fs)?.[0]?.type;
    const mayBeContainers = type === undefined || CONTAINER_ROOT_TYPE.test(type);
    return mayBeContainers && this.containerRoots.get(words(fs)) ? [...new Set([path, ...names])] : names;
  }

  /** The host's names for a path within a file system, the most specific mount's first. */
  namesOf(fs: number, path: Bytes): Bytes[] {
    return (this.written.get(fs) ?? [])
      .filter(({ root }) => isWithin(path, root))
      .sort((one, other) => other.root.length - one.root.length)
      .map((mount) => placeUnder(mount, path));
  }

  private write(fs: number, mounts: Mount[]): true {
    this.written.set(fs, mounts);
    // A file system first mounted in another namespace now counts as the host's, even once unmounted.
    this.ownFileSystems.delete(words(fs));
    this.placements.place(fs, mounts);
    return true;
  }
}
