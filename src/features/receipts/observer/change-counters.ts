/** The kernel's counts of changes to inodes. bpf/lsm/receipts/changes.h says what they guarantee. */
import { openSync, type Stats, statfsSync } from 'node:fs';
import { CHANGE_COUNTERS, CHANGE_COUNTS } from '../../../abi/generated.js';
import type { Bytes } from '../../../base/bytes.js';
import { mapToRead } from '../../../kernel/programs.js';
import { addon } from '../../../sys/addon.js';
import { rawPath } from '../../../sys/real-path.js';

const MAGIC = { ext4: 0xef53, xfs: 0x58465342, tmpfs: 0x01021994, f2fs: 0xf2f52010, btrfs: 0x9123683e };

export interface ChangeCounters {
  changes: Uint32Array;
  mappings: Uint32Array;
  /** A mount can put another file at a path, and changes no inode. */
  mountChanges: number;
}

/** Needs root. */
export function mapChangeCounters(): ChangeCounters {
  const memory = mapToRead('change_counts', CHANGE_COUNTS.sizeof);
  const counters = {
    changes: new Uint32Array(memory, CHANGE_COUNTS.changes, CHANGE_COUNTERS),
    mappings: new Uint32Array(memory, CHANGE_COUNTS.mappings, CHANGE_COUNTERS),
    mountChanges: 0,
  };
  addon().watchDescriptor(openSync('/proc/self/mountinfo', 'r'), true, () => counters.mountChanges++);
  return counters;
}

/** Finds the counters of inodes. One serves a short while only, since devices' numbers are used again. */
export class CounterIndexes {
  private readonly magics = new Map<number, number>();

  /** Undefined unless every change to the inode passes a hook, as on a local file system. */
  of(path: Bytes, status: Stats): number | undefined {
    // statfs(2) would follow a link.
    if (!this.magics.has(status.dev) && !status.isSymbolicLink())
      this.magics.set(status.dev, statfsSync(rawPath(path)).type >>> 0);
    const magic = this.magics.get(status.dev) ?? 0;
    // An ioctl adds a subvolume to a directory.
    const isCounted = magic === MAGIC.btrfs ? !status.isDirectory() : Object.values(MAGIC).includes(magic);
    return isCounted && Number.isSafeInteger(status.ino) ? status.ino % CHANGE_COUNTERS : undefined;
  }
}
