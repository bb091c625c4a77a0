/** The BPF maps for config files: stamps, clearances, marks and notices of change. */
import {
  CONFIG_NAME_WORDS,
  CONFIG_NOTICE,
  EXAMINATION,
  INODE_KEY,
  MARK,
  MARK_BY_TOOL,
  MARK_FILTER_SLOTS,
  MARK_GUARDED,
  MARK_HOOK,
  MARK_SHARED,
  MARK_UNTRUSTED,
  NOTICE_KINDS,
  NOTICE_PATH_BYTES,
  type NoticeKind,
  SECRET_DISPOSABLE,
  SECRET_PUBLIC,
} from '../../abi/generated.js';
import type { Bytes } from '../../base/bytes.js';
import { words } from '../../kernel/encoding.js';
import { type FsPath, fsPath } from '../../kernel/events.js';
import { openMap } from '../../kernel/programs.js';
import { Ring } from '../../kernel/ring.js';
import { addon } from '../../sys/addon.js';

/** The kernel's record of a file at the time an examiner read it. Both strings are raw bytes in hex. */
export interface Stamp {
  inode: string;
  serial: string;
  /** A process had the file open for writing. */
  held: boolean;
}

/** What the kernel knows of an agent's writes to a file, since the daemon last cleared it. */
export interface Mark {
  /** The serial of the file's stamp before the agent's first write. */
  base?: string;
  /** Somebody else may have written the file too. */
  shared: boolean;
  byTool: boolean;
}

export interface Notice {
  kind: NoticeKind;
  /** Boot time, in ns. */
  time: number;
  /** Absent if the path was too long for the notice. */
  name?: FsPath;
  /** The inode that was at the name, and its stamp's serial if the stamp was still intact. */
  inode?: string;
  serial?: string;
  arriving?: string;
  owner: number;
  neighbourhood: number;
  pid: number;
  uid: number;
  exe: FsPath;
}

/** Returns a field in hex, or undefined if it is all zeros. */
function hexAt(record: Buffer, offset: number, size: number): string | undefined {
  const hex = record.toString('hex', offset, offset + size);
  return /^0+$/.test(hex) ? undefined : hex;
}

function decode(record: Buffer): Notice {
  const pathLength = record.readUInt16LE(CONFIG_NOTICE.path_length);
  const path = record.toString('latin1', CONFIG_NOTICE.sizeof, CONFIG_NOTICE.sizeof + pathLength);
  return {
    kind: NOTICE_KINDS[record.readUInt32LE(CONFIG_NOTICE.kind)] as NoticeKind,
    time: Number(record.readBigUInt64LE(CONFIG_NOTICE.time)),
    name: pathLength < NOTICE_PATH_BYTES ? fsPath(record.readUInt32LE(CONFIG_NOTICE.fs), path) : undefined,
    inode: hexAt(record, CONFIG_NOTICE.file, INODE_KEY.sizeof),
    serial: hexAt(record, CONFIG_NOTICE.serial, 8),
    arriving: hexAt(record, CONFIG_NOTICE.arriving, INODE_KEY.sizeof),
    owner: record.readUInt32LE(CONFIG_NOTICE.owner),
    neighbourhood: record.readUInt32LE(CONFIG_NOTICE.neighbourhood),
    pid: record.readUInt32LE(CONFIG_NOTICE.pid),
    uid: record.readUInt32LE(CONFIG_NOTICE.uid),
    exe: fsPath(
      record.readUInt32LE(CONFIG_NOTICE.exe_fs),
      record.toString('latin1', CONFIG_NOTICE.sizeof + pathLength),
    ),
  };
}

/** Hashes names as name_key() and has_config_name() in bpf/lsm/config/notices.h do. */
function keyOf(names: Bytes[]): bigint {
  const keys = names.map((name) => {
    const [start, isOpen] = [Buffer.alloc(8), /[*?[]/.test(name)];
    start.write(isOpen ? name.slice(0, 4) : name, 'latin1');
    return (start.readBigUInt64LE() + BigInt(isOpen ? 0 : name.length)) * 0x9e3779b97f4a7c15n;
  });
  return BigInt.asUintN(
    64,
    keys.reduce((above, key) => above * 3n + key),
  );
}

export class ConfigFiles {
  private readonly stamps = openMap('config_stamps');
  private readonly cleared = openMap('config_cleared');
  private readonly secretsCleared = openMap('secrets_cleared');
  private readonly marks = openMap('marks');
  private readonly markFilter = openMap('mark_filter');
  private readonly examiners = openMap('examiners');
  private readonly lostNotices = openMap('lost_notices');
  private readonly ring = new Ring(openMap('config_notices'));

  /** Drops the last daemon's examiners, and its stamps and clearances for all inodes but these. */
  keepOnly(inodes: Set<string>): void {
    for (const pid of this.examiners.keys()) this.examiners.delete(pid);
    for (const key of [...this.cleared.keys(), ...this.secretsCleared.keys(), ...this.stamps.keys()])
      if (!inodes.has(key.toString('hex'))) this.forget(key.toString('hex'));
  }

  /** Fills the kernel's Bloom filter of config names. Each of `marks` is a name, or a parent and a name. */
  watchFor(marks: Bytes[][]): void {
    const filter = new BigUint64Array(CONFIG_NAME_WORDS);
    for (const key of marks.map(keyOf)) {
      for (const shift of [49n, 34n]) {
        const bit = (key >> shift) % BigInt(CONFIG_NAME_WORDS * 64);
        filter[Number(bit / 64n)] = (filter[Number(bit / 64n)] as bigint) | (1n << (bit % 64n));
      }
    }
    openMap('config_names').set(words(0), Buffer.from(filter.buffer));
  }

  /** Lets a process stamp files, and rename over no watched file but the one with this stamp. */
  appoint(pid: number, replaces?: Stamp): void {
    const examination = Buffer.alloc(EXAMINATION.sizeof);
    if (replaces) examination.write(replaces.serial, EXAMINATION.serial, 'hex');
    this.examiners.set(words(pid), examination);
  }

  dismiss(pid: number): void {
    this.examiners.delete(words(pid));
  }

  /** Returns the last stamp that the process made since appoint(). */
  latestStamp(pid: number): Stamp | undefined {
    const examination = this.examiners.get(words(pid));
    const inode = examination && hexAt(examination, EXAMINATION.file, INODE_KEY.sizeof);
    if (!examination || !inode) return undefined;
    const serial = examination.toString('hex', EXAMINATION.serial, EXAMINATION.serial + 8);
    return { inode, serial, held: examination[EXAMINATION.held] !== 0 };
  }

  /** Lets agents load the file for as long as this stamp is intact. */
  clear({ inode, serial }: Stamp): void {
    this.cleared.set(Buffer.from(inode, 'hex'), Buffer.from(serial, 'hex'));
  }

  revoke(inode: string): void {
    this.cleared.delete(Buffer.from(inode, 'hex'));
  }

  /** Records the verdict on a file with a secret's name, for as long as this stamp is intact. */
  clearSecret({ inode, serial }: Stamp, isPublic: boolean, isDisposable: boolean): void {
    const verdict = (isPublic ? SECRET_PUBLIC : 0) | (isDisposable ? SECRET_DISPOSABLE : 0);
    const clearance = Buffer.concat([Buffer.from(serial, 'hex'), words(verdict, 0)]);
    this.secretsCleared.set(Buffer.from(inode, 'hex'), clearance);
  }

  markOf(inode: string): Mark | undefined {
    const mark = this.marks.get(Buffer.from(inode, 'hex'));
    const flags = mark?.readUInt32LE(MARK.flags) ?? 0;
    if (!mark || !(flags & MARK_GUARDED)) return undefined;
    return {
      base: hexAt(mark, MARK.base, 8),
      shared: (flags & MARK_SHARED) !== 0,
      byTool: (flags & MARK_BY_TOOL) !== 0,
    };
  }

  /** Restores a mark that was lost, as happens at a reboot or when an editor saves by copying. */
  hold(inode: string, kind: 'config' | 'hook'): void {
    if (this.markOf(inode)) return;
    const mark = Buffer.alloc(MARK.sizeof);
    mark.writeBigUInt64LE(addon().bootTime(), MARK.since);
    mark.writeUInt32LE(
      MARK_GUARDED | MARK_SHARED | MARK_BY_TOOL | (kind === 'hook' ? MARK_HOOK : MARK_UNTRUSTED),
      MARK.flags,
    );
    const key = Buffer.from(inode, 'hex');
    this.markFilter.set(words(key.readUInt32LE(INODE_KEY.inode) % MARK_FILTER_SLOTS), words(1));
    this.marks.set(key, mark);
  }

  forget(inode: string): void {
    this.revoke(inode);
    this.secretsCleared.delete(Buffer.from(inode, 'hex'));
    this.stamps.delete(Buffer.from(inode, 'hex'));
  }

  onNotice(noticed: () => void): void {
    this.ring.onReadable(noticed);
  }

  takeNotices(most: number): Notice[] {
    return this.ring.take(most).map(decode);
  }

  /** Returns how many notices did not fit in the ring since the programs were loaded. */
  lost(): { people: number; tagged: number } {
    const count = (index: number): number =>
      Number(this.lostNotices.get(words(index))?.readBigUInt64LE(0) ?? 0n);
    return { people: count(0), tagged: count(1) };
  }
}
