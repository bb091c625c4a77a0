/** Reads the kernel's ring buffers. */
import {
  CHANNELS,
  type Channel,
  EVENT,
  EVENT_ALLOWED,
  EVENT_MOVE,
  EVENT_STORAGE_SHIFT,
  EVENT_VERBS_SHIFT,
  KERNEL_VERBS,
  type KernelVerb,
  REASONS,
  type Reason,
  STORAGES,
  type Storage,
  TARGET_KINDS,
  type TargetKind,
} from '../abi/generated.js';
import { unmapAddress } from '../base/address.js';
import type { Bytes } from '../base/bytes.js';
import type { Gates } from '../compile/gate-masks.js';
import { addon, type BpfMap } from '../sys/addon.js';
import { words } from './encoding.js';
import { openMap } from './programs.js';
import { Ring } from './ring.js';

/** A path within the file system `fs`, which need not be the host's name for it. */
export interface FsPath {
  fs: number;
  path: Bytes;
}

export interface KernelEvent {
  time: Date;
  /** Nanoseconds since boot, the same in all events of one act. */
  stamp: number;
  gates: Gates;
  generation: number;
  neighbourhood: number;
  pid: number;
  parentPid?: number;
  channel: Channel;
  /** The verb that was denied. For an allowed act, `write` if that is in `verbs`, or else the first. */
  verb: KernelVerb;
  verbs: KernelVerb[];
  reason: Reason;
  flags: number;
  targetKind: TargetKind;
  /** Which of these four fields are meaningful depends on `targetKind` and `reason`. */
  file: FsPath;
  bytes: Buffer;
  address: number[];
  number: number;
  storage: Storage;
  /** For a path: the masks of facts that lapses test. A move has the source's, then the destination's. */
  facts: [bigint, bigint];
  /** The second name in a rename or a link. */
  other?: FsPath;
  exe?: FsPath;
  /** The same text for two events that differ only in time. */
  identity(): string;
}

export function fsPath(fs: number, names: Buffer): FsPath {
  return { fs, path: `/${names.toString('latin1').replace(/\/$/, '')}` };
}

function verbsIn(flags: number): KernelVerb[] {
  return KERNEL_VERBS.filter((_, verb) => (flags >>> (EVENT_VERBS_SHIFT + verb)) & 1);
}

function decode(record: Buffer, bootedAtMs: number): KernelEvent {
  const targetEnd = EVENT.sizeof + record.readUInt16LE(EVENT.target_length);
  const exeEnd = targetEnd + record.readUInt16LE(EVENT.exe_length);
  const bytes = record.subarray(EVENT.sizeof, targetEnd);
  const targetFs = record.readUInt32LE(EVENT.target_fs);
  const stamp = Number(record.readBigUInt64LE(EVENT.time));
  const flags = record.readUInt32LE(EVENT.flags);
  const verbs = verbsIn(flags);
  const denied = KERNEL_VERBS[record.readUInt8(EVENT.verb)] as KernelVerb;
  const chief = verbs.includes('write') ? 'write' : (verbs[0] ?? 'connect');
  return {
    time: new Date(bootedAtMs + Math.floor(stamp / 1_000_000)),
    stamp,
    gates: record.readBigUInt64LE(EVENT.gates),
    generation: record.readUInt32LE(EVENT.generation),
    neighbourhood: record.readUInt32LE(EVENT.neighbourhood),
    pid: record.readUInt32LE(EVENT.pid),
    parentPid: record.readUInt32LE(EVENT.parent) || undefined,
    channel: CHANNELS[record.readUInt8(EVENT.channel)] as Channel,
    verb: flags & EVENT_ALLOWED ? chief : denied,
    verbs,
    reason: REASONS[record.readUInt8(EVENT.reason)] as Reason,
    flags,
    targetKind: TARGET_KINDS[record.readUInt8(EVENT.target_kind)] as TargetKind,
    file: fsPath(targetFs, bytes),
    storage: STORAGES[(flags >>> EVENT_STORAGE_SHIFT) & 3] as Storage,
    other: flags & EVENT_MOVE ? fsPath(targetFs, record.subarray(exeEnd)) : undefined,
    bytes,
    address: unmapAddress([...record.subarray(EVENT.address, EVENT.address + 16)]),
    facts: [record.readBigUInt64LE(EVENT.address), record.readBigUInt64LE(EVENT.address + 8)],
    number: record.readUInt32LE(EVENT.number),
    exe:
      exeEnd > targetEnd
        ? fsPath(record.readUInt32LE(EVENT.exe_fs), record.subarray(targetEnd, exeEnd))
        : undefined,
    identity: () => record.toString('latin1', 0, EVENT.time) + record.toString('latin1', EVENT.time + 8),
  };
}

function countIn(counter: BpfMap): number {
  return Number(counter.get(words(0))?.readBigUInt64LE(0) ?? 0n);
}

/** Reads the ring of denials and the ring of activity as one stream. */
export class EventRing {
  private readonly denials = new Ring(openMap('events'));
  private readonly activity = new Ring(openMap('activity'));
  private readonly counters = { events: openMap('lost_events'), activity: openMap('lost_activity') };

  onReadable(readable: () => void): void {
    this.denials.onReadable(readable);
    this.activity.onReadable(readable);
  }

  /** Takes up to so many from each ring. Activity goes last, to include DNS answers that precede a denial. */
  take(denials: number, activity: number): KernelEvent[] {
    const records = this.denials.take(denials).concat(this.activity.take(activity));
    if (records.length === 0) return [];
    const bootedAtMs = Date.now() - Number(addon().bootTime() / 1_000_000n);
    return records
      .map((record) => decode(record, bootedAtMs))
      .sort((one, other) => one.stamp - other.stamp);
  }

  /** Events that found their ring full, since the programs were loaded. */
  lost(): number {
    return countIn(this.counters.events);
  }

  lostActivity(): number {
    return countIn(this.counters.activity);
  }
}
