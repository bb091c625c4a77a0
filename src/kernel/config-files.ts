/** The kernel's side of the configuration store: its stamps, its clearances and its notices of change. */
import type { Bytes } from '../policy/model.js';
import { addon } from './addon.js';
import {
  CONFIG_NAME_WORDS,
  CONFIG_STRUCTS,
  NOTICE_KINDS,
  NOTICE_PATH_BYTES,
  type NoticeKind,
} from './config-abi.js';
import { words } from './encoding.js';
import { type FsPath, fsPath } from './events.js';
import { openMap } from './programs.js';

const { inode_key: KEY, examination: EXAMINATION, config_notice: NOTICE } = CONFIG_STRUCTS;

/** A file as an examiner found it. Both strings are the kernel's bytes, in hex. */
export interface Stamp {
  inode: string;
  serial: string;
  /** Something had it open for writing. */
  held: boolean;
}

export interface Notice {
  kind: NoticeKind;
  /** Boot time, in ns. */
  time: number;
  /** Absent where it is too long. */
  name?: FsPath;
  /** What was at the name, and the serial of its stamp if nothing had written it since. */
  inode?: string;
  serial?: string;
  arriving?: string;
  owner: number;
  neighbourhood: number;
  pid: number;
  uid: number;
  exe: FsPath;
}

/** Absent where the kernel left zeros. */
function hexAt(record: Buffer, offset: number, size: number): string | undefined {
  const hex = record.toString('hex', offset, offset + size);
  return /^0+$/.test(hex) ? undefined : hex;
}

function decode(record: Buffer): Notice {
  const pathLength = record.readUInt16LE(NOTICE.path_length);
  const path = record.subarray(NOTICE.size, NOTICE.size + pathLength);
  return {
    kind: NOTICE_KINDS[record.readUInt32LE(NOTICE.kind)] as NoticeKind,
    time: Number(record.readBigUInt64LE(NOTICE.time)),
    name: pathLength < NOTICE_PATH_BYTES ? fsPath(record.readUInt32LE(NOTICE.fs), path) : undefined,
    inode: hexAt(record, NOTICE.file, KEY.size),
    serial: hexAt(record, NOTICE.serial, 8),
    arriving: hexAt(record, NOTICE.arriving, KEY.size),
    owner: record.readUInt32LE(NOTICE.owner),
    neighbourhood: record.readUInt32LE(NOTICE.neighbourhood),
    pid: record.readUInt32LE(NOTICE.pid),
    uid: record.readUInt32LE(NOTICE.uid),
    exe: fsPath(record.readUInt32LE(NOTICE.exe_fs), record.subarray(NOTICE.size + pathLength)),
  };
}

/** As name_key() and has_config_name() in bpf/lsm/config_notices.h work it out. */
function keyOf(names: Bytes[]): bigint {
  const keys = names.map((name) => {
    const start = Buffer.alloc(8);
    start.write(name, 'latin1');
    return (start.readBigUInt64LE() + BigInt(name.length)) * 0x9e3779b97f4a7c15n;
  });
  return BigInt.asUintN(
    64,
    keys.reduce((above, key) => above * 3n + key),
  );
}

export class ConfigFiles {
  private readonly stamps = openMap('config_stamps');
  private readonly cleared = openMap('config_cleared');
  private readonly examiners = openMap('examiners');
  private readonly lostNotices = openMap('lost_notices');
  private readonly notices = openMap('config_notices');
  private readonly ring = new (addon().Ring)(this.notices.descriptor());

  /** Drops what the last daemon left, but for these files. */
  keepOnly(inodes: Set<string>): void {
    for (const pid of this.examiners.keys()) this.examiners.delete(pid);
    for (const key of [...this.cleared.keys(), ...this.stamps.keys()])
      if (!inodes.has(key.toString('hex'))) this.forget(key.toString('hex'));
  }

  /** Each mark is a name, or two in a row. */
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
    const examination = Buffer.alloc(EXAMINATION.size);
    if (replaces) examination.write(replaces.serial, EXAMINATION.serial, 'hex');
    this.examiners.set(words(pid), examination);
  }

  dismiss(pid: number): void {
    this.examiners.delete(words(pid));
  }

  /** Since the process was last appointed. */
  latestStamp(pid: number): Stamp | undefined {
    const examination = this.examiners.get(words(pid));
    const inode = examination && hexAt(examination, EXAMINATION.file, KEY.size);
    if (!examination || !inode) return undefined;
    const serial = examination.toString('hex', EXAMINATION.serial, EXAMINATION.serial + 8);
    return { inode, serial, held: examination[EXAMINATION.held] !== 0 };
  }

  /** It holds for as long as the stamp does. */
  clear({ inode, serial }: Stamp): void {
    this.cleared.set(Buffer.from(inode, 'hex'), Buffer.from(serial, 'hex'));
  }

  revoke(inode: string): void {
    this.cleared.delete(Buffer.from(inode, 'hex'));
  }

  forget(inode: string): void {
    this.revoke(inode);
    this.stamps.delete(Buffer.from(inode, 'hex'));
  }

  onNotice(noticed: () => void): void {
    addon().watchDescriptor(this.notices.descriptor(), false, noticed);
  }

  takeNotices(most: number): Notice[] {
    return this.ring.take(most).map(decode);
  }

  /** Notices that found no room, since the programs were loaded. */
  lost(): { people: number; tagged: number } {
    const count = (index: number): number =>
      Number(this.lostNotices.get(words(index))?.readBigUInt64LE(0) ?? 0n);
    return { people: count(0), tagged: count(1) };
  }
}
