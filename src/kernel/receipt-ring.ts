/** Reads the kernel's records of execs and exits. */
import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { readMounts } from '../host/mounts.js';
import { isWithin, rawPath, realPath } from '../host/real-path.js';
import type { Bytes } from '../policy/model.js';
import { NO_PREFIX } from './abi.js';
import { addon } from './addon.js';
import { words } from './encoding.js';
import { openMap } from './programs.js';
import {
  RECEIPT_HOSTNAME_BYTES,
  RECEIPT_STRUCTS,
  RECORD_EXEC,
  RECORD_EXIT,
  RECORD_FORKED,
  RECORD_SCRIPT,
  RECORD_STRINGS,
} from './receipt-abi.js';

const {
  record_head: HEAD,
  file_identity: IDENTITY,
  exec_record: EXEC,
  exit_record: EXIT,
  running_program: PROGRAM,
  receipt_counters: COUNTERS,
  receipt_settings: SETTINGS,
} = RECEIPT_STRUCTS;
const ONLY_ENTRY = words(0);
/** An exec's strings wait only for other CPUs' records. Beyond this, their exec was lost. */
const MAX_WAITING_STRINGS = 1024;

export interface FileIdentity {
  inode: bigint;
  size: bigint;
  /** ctime, in ns. */
  changed: bigint;
}

/** Times are in ms since 1970. */
interface ProcessRecord {
  serial: number;
  time: number;
  pid: number;
  /** When the process was forked, if it has run no program of its own before. */
  forked?: number;
}

export interface ExecRecord extends ProcessRecord {
  kind: 'exec';
  /** The serial of the program that forked this process, or that this exec replaces. */
  previous?: number;
  neighbourhood: number;
  parentPid: number;
  uid: number;
  euid: number;
  utsNamespace: number;
  /** In that namespace. */
  hostname: Bytes;
  /** The names on the host, of which there may be none. */
  exe: Bytes[];
  cwd: Bytes[];
  cwdInode: bigint;
  exeIdentity: FileIdentity;
  scriptIdentity?: FileIdentity;
  /** The path given to execve. */
  invoked: Bytes;
  /** Each string ends in a NUL. Undefined unless all of them arrived. */
  arguments?: Bytes;
  environment?: Bytes;
}

export interface ExitRecord extends ProcessRecord {
  kind: 'exit';
  /** As wait(2) gives it. */
  status: number;
}

export type ProgramRecord = ExecRecord | ExitRecord;

/** Without a BigInt, and exact below 2 ** 53. */
function numberAt(record: Buffer, offset: number): number {
  return record.readUInt32LE(offset) + record.readUInt32LE(offset + 4) * 2 ** 32;
}

function identityAt(record: Buffer, offset: number): FileIdentity {
  return {
    inode: record.readBigUInt64LE(offset + IDENTITY.inode),
    size: record.readBigUInt64LE(offset + IDENTITY.size),
    changed: record.readBigUInt64LE(offset + IDENTITY.changed),
  };
}

export class ReceiptRing {
  private readonly map = openMap('receipt_records');
  private readonly counters = openMap('receipt_counters');
  private readonly settings = openMap('receipt_settings');
  private readonly programs = openMap('running_programs');
  private readonly lostEvents = openMap('lost_events');
  private readonly ring = new (addon().Ring)(this.map.descriptor());
  private readonly strings = new Map<number, Bytes>();
  private readonly names = new Map<string, Bytes[]>();
  private bootedAt = 0;

  constructor(private readonly namesOf: (fs: number, path: Bytes) => Bytes[]) {}

  /** The same for as long as the maps stay pinned, and so for as long as serials do not start again. */
  epoch(): string {
    const settings = this.settings.get(ONLY_ENTRY) as Buffer;
    if (settings.readBigUInt64LE(SETTINGS.epoch) === 0n) {
      randomBytes(8).copy(settings, SETTINGS.epoch);
      this.settings.set(ONLY_ENTRY, settings);
    }
    return settings.readBigUInt64LE(SETTINGS.epoch).toString(16);
  }

  /** From then on no neighbourhood can open this file, whatever its rules. */
  guardKey(file: Bytes): void {
    const path = realPath(file);
    const { ino, size } = statSync(rawPath(path), { bigint: true });
    // On btrfs, stat gives a device that is not the superblock's.
    const mount = readMounts()
      .filter(({ point }) => isWithin(path, point))
      .reduce((nearest, each) => (each.point.length >= nearest.point.length ? each : nearest));
    const settings = this.settings.get(ONLY_ENTRY) as Buffer;
    settings.writeBigUInt64LE(ino, SETTINGS.key_inode);
    settings.writeUInt32LE(Number(size), SETTINGS.key_size);
    settings.writeUInt32LE(mount.device, SETTINGS.key_fs);
    this.settings.set(ONLY_ENTRY, settings);
  }

  /** Records that come within RECEIPT_WAKE_MS of a call bring no call of their own. */
  onReadable(readable: () => void): void {
    addon().watchDescriptor(this.map.descriptor(), false, readable);
  }

  take(most: number): ProgramRecord[] {
    const taken = this.ring.take(most);
    const records: ProgramRecord[] = [];
    if (taken.length === 0) return records;
    this.readClock();
    this.names.clear();
    for (const record of taken) {
      const kind = record.readUInt32LE(HEAD.kind);
      if (kind === RECORD_STRINGS) this.keepStrings(record);
      else if (kind === RECORD_EXEC) records.push(this.decodeExec(record));
      else if (kind === RECORD_EXIT) records.push(this.decodeExit(record));
    }
    return records;
  }

  /** What found its ring full, since the programs were loaded. */
  lost(): { records: number; events: number } {
    return {
      records: numberAt(this.counters.get(ONLY_ENTRY) as Buffer, COUNTERS.lost),
      events: numberAt(this.lostEvents.get(ONLY_ENTRY) as Buffer, 0),
    };
  }

  /** The serial of each process's own program. */
  running(): number[] {
    return this.programs.keys().flatMap((pid) => {
      const program = this.programs.get(pid);
      const isOwn = program && !(program.readUInt32LE(PROGRAM.flags) & RECORD_FORKED);
      return isOwn ? numberAt(program, PROGRAM.serial) : [];
    });
  }

  /** Read again if this thread was held up between the two clocks. */
  private readClock(): void {
    for (let before = Number.NEGATIVE_INFINITY, tries = 0; Date.now() - before > 1 && tries < 5; tries++) {
      before = Date.now();
      this.bootedAt = before - Number(addon().bootTime()) / 1e6;
    }
  }

  private timeAt(record: Buffer, offset: number): number {
    return this.bootedAt + numberAt(record, offset) / 1e6;
  }

  private keepStrings(record: Buffer): void {
    const serial = numberAt(record, HEAD.serial);
    this.strings.set(serial, (this.strings.get(serial) ?? '') + record.toString('latin1', HEAD.bytes));
    if (this.strings.size > MAX_WAITING_STRINGS) this.strings.delete(this.strings.keys().next().value ?? 0);
  }

  private hostNames(fs: number, spelled: Bytes): Bytes[] {
    const key = `${fs} ${spelled}`;
    const names = this.names.get(key) ?? this.namesOf(fs, `/${spelled.slice(0, -1)}`);
    this.names.set(key, names);
    return names;
  }

  private decodeExec(record: Buffer): ExecRecord {
    let cursor: number = EXEC.bytes;
    const nextPath = (fsAt: number, lengthAt: number): Bytes[] => {
      const length = record.readUInt32LE(lengthAt);
      if (length === NO_PREFIX) return [];
      cursor += length;
      return this.hostNames(record.readUInt32LE(fsAt), record.toString('latin1', cursor - length, cursor));
    };
    const serial = numberAt(record, HEAD.serial);
    const flags = record.readUInt32LE(HEAD.flags);
    const strings = this.strings.get(serial) ?? '';
    this.strings.delete(serial);
    const argumentBytes = record.readUInt32LE(EXEC.argument_bytes);
    const allBytes = argumentBytes + record.readUInt32LE(EXEC.environment_bytes);
    const hostnameEnd = Math.min(
      record.indexOf(0, EXEC.hostname) >>> 0,
      EXEC.hostname + RECEIPT_HOSTNAME_BYTES,
    );
    return {
      kind: 'exec',
      serial,
      time: this.timeAt(record, EXEC.time),
      pid: record.readUInt32LE(EXEC.pid),
      forked: flags & RECORD_FORKED ? this.timeAt(record, EXEC.forked) : undefined,
      previous: numberAt(record, EXEC.previous) || undefined,
      neighbourhood: record.readUInt32LE(EXEC.neighbourhood),
      parentPid: record.readUInt32LE(EXEC.parent_pid),
      uid: record.readUInt32LE(EXEC.uid),
      euid: record.readUInt32LE(EXEC.euid),
      utsNamespace: record.readUInt32LE(EXEC.uts_namespace),
      hostname: record.toString('latin1', EXEC.hostname, hostnameEnd),
      exe: nextPath(EXEC.exe_fs, EXEC.exe_length),
      cwd: nextPath(EXEC.cwd_fs, EXEC.cwd_length),
      invoked: record.toString('latin1', cursor),
      cwdInode: record.readBigUInt64LE(EXEC.cwd_inode),
      exeIdentity: identityAt(record, EXEC.exe),
      scriptIdentity: flags & RECORD_SCRIPT ? identityAt(record, EXEC.script) : undefined,
      arguments: strings.length >= argumentBytes ? strings.slice(0, argumentBytes) : undefined,
      environment: strings.length === allBytes ? strings.slice(argumentBytes) : undefined,
    };
  }

  private decodeExit(record: Buffer): ExitRecord {
    return {
      kind: 'exit',
      serial: numberAt(record, HEAD.serial),
      time: this.timeAt(record, EXIT.time),
      pid: record.readUInt32LE(EXIT.pid),
      forked: record.readUInt32LE(HEAD.flags) & RECORD_FORKED ? this.timeAt(record, EXIT.forked) : undefined,
      status: record.readUInt32LE(EXIT.status),
    };
  }
}
