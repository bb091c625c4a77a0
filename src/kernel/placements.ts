/** The kernel's maps from a file system to the places where the host mounts it. */
import { MOUNT_RANGE } from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import { encodePrefix, words } from './encoding.js';
import { openMap } from './programs.js';
import { awaitGracePeriod } from './tables.js';

export interface Placement {
  root: Bytes;
  point: Bytes;
}

/** Names a container's files where the host does not mount them. The kernel knows it by id 0. */
const AT_ROOT: Placement = { root: '/', point: '/' };

/** Returns the ids in a `struct mount_range`, and that of the AT_ROOT placement after them. */
function idsIn(range: Buffer | undefined): number[] {
  const [first, count] = range
    ? [range.readUInt32LE(MOUNT_RANGE.first), range.readUInt32LE(MOUNT_RANGE.count) + 1]
    : [0, 0];
  return Array.from({ length: count }, (_, index) => first + index);
}

export class Placements {
  private readonly fileSystems = openMap('file_systems');
  private readonly placements = openMap('placements');
  private readonly gracePeriod = openMap('grace_period');
  private readonly taken = new Set(this.placements.keys().map((key) => key.readUInt32LE(0)));
  private searchFrom = 1;

  /** The last daemon may have left the map full. */
  constructor() {
    this.sweep();
    this.store(0, AT_ROOT);
  }

  placed(): number[] {
    return this.fileSystems.keys().map((key) => key.readUInt32LE(0));
  }

  /** Uses new ids, so one store switches all the file system's names. With no room, it is left with none. */
  place(fs: number, placements: Placement[]): void {
    const all = [...placements, AT_ROOT];
    const first = this.findRoom(all.length);
    try {
      for (const [index, placement] of all.entries()) this.store(first + index, placement);
      this.fileSystems.set(words(fs), words(first, placements.length));
    } catch (error) {
      this.remove(fs);
      throw error;
    }
  }

  remove(fs: number): void {
    this.fileSystems.delete(words(fs));
  }

  /** Deletes the placements that no file system uses, once no decision can still be reading them. */
  sweep(): void {
    const used = new Set([0, ...this.fileSystems.keys().flatMap((fs) => idsIn(this.fileSystems.get(fs)))]);
    const unused = [...this.taken].filter((id) => !used.has(id));
    if (unused.length === 0) return;
    awaitGracePeriod(this.gracePeriod);
    for (const id of unused) {
      this.placements.delete(words(id));
      this.taken.delete(id);
    }
    this.searchFrom = 1;
  }

  private findRoom(count: number): number {
    let first = this.searchFrom;
    for (let id = first; id < first + count; id++) if (this.taken.has(id)) first = id + 1;
    this.searchFrom = first + count;
    return first;
  }

  private store(id: number, { root, point }: Placement): void {
    this.placements.set(words(id), Buffer.concat([encodePrefix(root), encodePrefix(point)]));
    this.taken.add(id);
  }
}
