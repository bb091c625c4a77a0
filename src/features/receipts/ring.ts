/** Reads the kernel's records of execs and exits. */
import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import {
  EXEC_RECORD,
  EXIT_RECORD,
  FILE_IDENTITY,
  NO_PREFIX,
  RECEIPT_COUNTERS,
  RECEIPT_HOSTNAME_BYTES,
  RECEIPT_LOSER,
  RECEIPT_SETTINGS,
  RECORD_EXEC,
  RECORD_EXIT,
  RECORD_FORKED,
  RECORD_HEAD,
  RECORD_SCRIPT,
  RECORD_STRINGS,
  RUNNING_PROGRAM,
} from '../../abi/generated.js';
import { BoundedMap } from '../../base/bounded-map.js';
import type { Bytes } from '../../base/bytes.js';
import { words } from '../../kernel/encoding.js';
import { openMap } from '../../kernel/programs.js';
import { Ring, type RingRecord } from '../../kernel/ring.js';
import { withCacheOff } from '../../kernel/verdict-cache.js';
import { addon } from '../../sys/addon.js';
import { readMounts } from '../../sys/mounts.js';
import { isWithin, rawPath, realPath } from '../../sys/real-path.js';

const ONLY_ENTRY = words(0);
/** The most execs whose strings wait for their record. Beyond this, the oldest one's record was lost. */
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

/** What execs often have in common. Those that are read together share one, so it is examined once. */
export interface ExecContext {
  neighbourhood: number;
  uid: number;
  euid: number;
  utsNamespace: number;
  /** The host name in that UTS namespace. */
  hostname: Bytes;
  /** The host's paths for the program and the directory. Either list may be empty. */
  exe: Bytes[];
  cwd: Bytes[];
  cwdInode: bigint;
  exeIdentity: FileIdentity;
  scriptIdentity?: FileIdentity;
  /** The path given to execve. */
  invoked: Bytes;
  /** Each string ends in a NUL. Undefined unless all of them arrived. */
  environment?: Bytes;
}

export interface ExecRecord extends ProcessRecord {
  kind: 'exec';
  /** The serial of the program that forked this process, or that this exec replaces. */
  previous?: number;
  parentPid: number;
  /** Like `environment`. */
  arguments?: Bytes;
  context: ExecContext;
}

export interface ExitRecord extends ProcessRecord {
  kind: 'exit';
  /** A wait(2) status. */
  status: number;
}

export type ProgramRecord = ExecRecord | ExitRecord;

function numberAt(value: Buffer, offset: number): number {
  return Number(value.readBigUInt64LE(offset));
}

function identityAt(record: RingRecord, offset: number): FileIdentity {
  return {
    inode: record.u64(offset + FILE_IDENTITY.inode),
    size: record.u64(offset + FILE_IDENTITY.size),
    changed: record.u64(offset + FILE_IDENTITY.changed),
  };
}

export class ReceiptRing {
  private readonly ring = new Ring(openMap('receipt_records'));
  private readonly counters = openMap('receipt_counters');
  private readonly losers = openMap('receipt_losers');
  private readonly settings = openMap('receipt_settings');
  private readonly programs = openMap('running_programs');
  private readonly lostEvents = openMap('lost_events');
  private readonly strings = new BoundedMap<number, Bytes>(MAX_WAITING_STRINGS);
  /** By the parts of a record that they are decoded from. They last for one `take`, as mounts can change. */
  private readonly contexts = new Map<Bytes, ExecContext>();
  private bootedAt = 0;

  constructor(private readonly namesOf: (fs: number, path: Bytes) => Bytes[]) {}

  /** Returns a random id that lasts as long as the maps stay pinned, and so until serials start again. */
  epoch(): string {
    const settings = this.settings.get(ONLY_ENTRY) as Buffer;
    if (settings.readBigUInt64LE(RECEIPT_SETTINGS.epoch) === 0n) {
      randomBytes(8).copy(settings, RECEIPT_SETTINGS.epoch);
      this.settings.set(ONLY_ENTRY, settings);
    }
    return settings.readBigUInt64LE(RECEIPT_SETTINGS.epoch).toString(16);
  }

  /** Has the kernel deny this file to every neighbourhood, whatever its rules. */
  guardKey(file: Bytes): void {
    const path = realPath(file);
    const { ino, size } = statSync(rawPath(path), { bigint: true });
    // On btrfs, stat gives a device that is not the superblock's.
    const mount = readMounts()
      .filter(({ point }) => isWithin(path, point))
      .reduce((nearest, each) => (each.point.length >= nearest.point.length ? each : nearest));
    const settings = this.settings.get(ONLY_ENTRY) as Buffer;
    const before = Buffer.from(settings);
    settings.writeBigUInt64LE(ino, RECEIPT_SETTINGS.key_inode);
    settings.writeUInt32LE(Number(size), RECEIPT_SETTINGS.key_size);
    settings.writeUInt32LE(mount.device, RECEIPT_SETTINGS.key_fs);
    if (!settings.equals(before))
      withCacheOff(openMap('cache_stamp'), () => this.settings.set(ONLY_ENTRY, settings));
  }

  /** The kernel does not call again for records that come within RECEIPT_WAKE_MS of a call. */
  onReadable(readable: () => void): void {
    this.ring.onReadable(readable);
  }

  take(most: number): ProgramRecord[] {
    const taken: ProgramRecord[] = [];
    this.ring.visit(most, (record) => {
      const kind = record.u32(RECORD_HEAD.kind);
      if (kind !== RECORD_STRINGS && taken.length === 0) this.readClock();
      if (kind === RECORD_STRINGS) this.keepStrings(record);
      else if (kind === RECORD_EXEC) taken.push(this.decodeExec(record));
      else if (kind === RECORD_EXIT) taken.push(this.decodeExit(record));
    });
    this.contexts.clear();
    return taken;
  }

  /** Returns how many records and events did not fit in their rings since the programs were loaded. */
  lost(): { records: number; events: number } {
    return {
      records: numberAt(this.counters.get(ONLY_ENTRY) as Buffer, RECEIPT_COUNTERS.lost),
      events: numberAt(this.lostEvents.get(ONLY_ENTRY) as Buffer, 0),
    };
  }

  /** Returns the neighbourhoods that exceeded a quota since the last call, and how many records each lost. */
  takeQuotaLosses(): { neighbourhood: number; uid: number; records: number }[] {
    return this.losers.keys().flatMap((key) => {
      const count = this.losers.get(key);
      this.losers.delete(key);
      const neighbourhood = key.readUInt32LE(RECEIPT_LOSER.neighbourhood);
      return count
        ? { neighbourhood, uid: key.readUInt32LE(RECEIPT_LOSER.uid), records: numberAt(count, 0) }
        : [];
    });
  }

  /** Returns the serials of the running programs, leaving out forks that have made no exec. */
  running(): number[] {
    return this.programs.keys().flatMap((pid) => {
      const program = this.programs.get(pid);
      const isOwn = program && !(program.readUInt32LE(RUNNING_PROGRAM.flags) & RECORD_FORKED);
      return isOwn ? numberAt(program, RUNNING_PROGRAM.serial) : [];
    });
  }

  /** Works out the time of boot, and retries if this thread was held up between reading the two clocks. */
  private readClock(): void {
    for (let before = Number.NEGATIVE_INFINITY, tries = 0; Date.now() - before > 1 && tries < 5; tries++) {
      before = Date.now();
      this.bootedAt = before - Number(addon().bootTime()) / 1e6;
    }
  }

  private timeAt(record: RingRecord, offset: number): number {
    return this.bootedAt + record.number(offset) / 1e6;
  }

  private keepStrings(record: RingRecord): void {
    const serial = record.number(RECORD_HEAD.serial);
    const more = record.text(RECORD_HEAD.sizeof);
    this.strings.set(serial, (this.strings.get(serial) ?? '') + more);
  }

  private decodeContext(record: RingRecord, environment: Bytes | undefined): ExecContext {
    let cursor: number = EXEC_RECORD.sizeof;
    const nextPath = (fsAt: number, lengthAt: number): Bytes[] => {
      const length = record.u32(lengthAt);
      if (length === NO_PREFIX) return [];
      cursor += length;
      const spelled = record.text(cursor - length, cursor);
      return this.namesOf(record.u32(fsAt), `/${spelled.slice(0, -1)}`);
    };
    const hostname = record.text(EXEC_RECORD.hostname, EXEC_RECORD.hostname + RECEIPT_HOSTNAME_BYTES);
    const isScript = record.u32(RECORD_HEAD.flags) & RECORD_SCRIPT;
    return {
      neighbourhood: record.u32(EXEC_RECORD.neighbourhood),
      uid: record.u32(EXEC_RECORD.uid),
      euid: record.u32(EXEC_RECORD.euid),
      utsNamespace: record.u32(EXEC_RECORD.uts_namespace),
      hostname: hostname.split('\0', 1)[0] as Bytes,
      exe: nextPath(EXEC_RECORD.exe_fs, EXEC_RECORD.exe_length),
      cwd: nextPath(EXEC_RECORD.cwd_fs, EXEC_RECORD.cwd_length),
      invoked: record.text(cursor),
      cwdInode: record.u64(EXEC_RECORD.cwd_inode),
      exeIdentity: identityAt(record, EXEC_RECORD.exe),
      scriptIdentity: isScript ? identityAt(record, EXEC_RECORD.script) : undefined,
      environment,
    };
  }

  private contextOf(record: RingRecord, environment: Bytes | undefined): ExecContext {
    const text = record.text(0);
    const key =
      (record.u32(RECORD_HEAD.flags) & RECORD_SCRIPT) +
      text.slice(EXEC_RECORD.cwd_inode, EXEC_RECORD.pid) +
      text.slice(EXEC_RECORD.uid, EXEC_RECORD.argument_bytes) +
      text.slice(EXEC_RECORD.exe_fs);
    const known = this.contexts.get(key);
    // Comparing an environment costs far less than hashing it into the key.
    if (known && known.environment === environment) return known;
    const context = this.decodeContext(record, environment);
    this.contexts.set(key, context);
    return context;
  }

  private decodeExec(record: RingRecord): ExecRecord {
    const serial = record.number(RECORD_HEAD.serial);
    const isForked = record.u32(RECORD_HEAD.flags) & RECORD_FORKED;
    const strings = this.strings.get(serial) ?? '';
    this.strings.delete(serial);
    const argumentBytes = record.u32(EXEC_RECORD.argument_bytes);
    const allBytes = argumentBytes + record.u32(EXEC_RECORD.environment_bytes);
    const environment = strings.length === allBytes ? strings.slice(argumentBytes) : undefined;
    return {
      kind: 'exec',
      serial,
      time: this.timeAt(record, EXEC_RECORD.time),
      pid: record.u32(EXEC_RECORD.pid),
      forked: isForked ? this.timeAt(record, EXEC_RECORD.forked) : undefined,
      previous: record.number(EXEC_RECORD.previous) || undefined,
      parentPid: record.u32(EXEC_RECORD.parent_pid),
      arguments: strings.length >= argumentBytes ? strings.slice(0, argumentBytes) : undefined,
      context: this.contextOf(record, environment),
    };
  }

  private decodeExit(record: RingRecord): ExitRecord {
    const isForked = record.u32(RECORD_HEAD.flags) & RECORD_FORKED;
    return {
      kind: 'exit',
      serial: record.number(RECORD_HEAD.serial),
      time: this.timeAt(record, EXIT_RECORD.time),
      pid: record.u32(EXIT_RECORD.pid),
      forked: isForked ? this.timeAt(record, EXIT_RECORD.forked) : undefined,
      status: record.u32(EXIT_RECORD.status),
    };
  }
}
