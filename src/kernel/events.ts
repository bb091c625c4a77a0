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
import { Ring, type RingRecord } from './ring.js';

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
  bytes: Bytes;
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

/** `names` each end in a slash. */
export function fsPath(fs: number, names: Bytes): FsPath {
  return { fs, path: `/${names.endsWith('/') ? names.slice(0, -1) : names}` };
}

/** The verbs for each value of an event's bits for them. */
const VERB_SETS = Array.from({ length: 1 << KERNEL_VERBS.length }, (_, bits) =>
  KERNEL_VERBS.filter((_, verb) => (bits >> verb) & 1),
);
/** A path's event keeps its facts in that field. */
const NO_ADDRESS = [0, 0, 0, 0];

function decode(record: RingRecord, bootedAtMs: number): KernelEvent {
  const text = record.text(0);
  const targetEnd = EVENT.sizeof + record.u16(EVENT.target_length);
  const exeEnd = targetEnd + record.u16(EVENT.exe_length);
  const target = text.slice(EVENT.sizeof, targetEnd);
  const targetKind = TARGET_KINDS[record.u8(EVENT.target_kind)] as TargetKind;
  const targetFs = record.u32(EVENT.target_fs);
  const stamp = record.number(EVENT.time);
  const flags = record.u32(EVENT.flags);
  const verbs = VERB_SETS[(flags >>> EVENT_VERBS_SHIFT) % VERB_SETS.length] as KernelVerb[];
  const denied = KERNEL_VERBS[record.u8(EVENT.verb)] as KernelVerb;
  const chief = verbs.includes('write') ? 'write' : (verbs[0] ?? 'connect');
  return {
    time: new Date(bootedAtMs + Math.floor(stamp / 1_000_000)),
    stamp,
    gates: record.u64(EVENT.gates),
    generation: record.u32(EVENT.generation),
    neighbourhood: record.u32(EVENT.neighbourhood),
    pid: record.u32(EVENT.pid),
    parentPid: record.u32(EVENT.parent) || undefined,
    channel: CHANNELS[record.u8(EVENT.channel)] as Channel,
    verb: flags & EVENT_ALLOWED ? chief : denied,
    verbs,
    reason: REASONS[record.u8(EVENT.reason)] as Reason,
    flags,
    targetKind,
    file: fsPath(targetFs, target),
    storage: STORAGES[(flags >>> EVENT_STORAGE_SHIFT) & 3] as Storage,
    other: flags & EVENT_MOVE ? fsPath(targetFs, text.slice(exeEnd)) : undefined,
    bytes: target,
    address:
      targetKind === 'path' ? NO_ADDRESS : unmapAddress([...record.bytes(EVENT.address, EVENT.address + 16)]),
    facts: [record.u64(EVENT.address), record.u64(EVENT.address + 8)],
    number: record.u32(EVENT.number),
    exe: exeEnd > targetEnd ? fsPath(record.u32(EVENT.exe_fs), text.slice(targetEnd, exeEnd)) : undefined,
    identity: () => text.slice(0, EVENT.time) + text.slice(EVENT.time + 8),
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
    const events: KernelEvent[] = [];
    let bootedAtMs: number | undefined;
    const add = (record: RingRecord): void => {
      bootedAtMs ??= Date.now() - Number(addon().bootTime() / 1_000_000n);
      events.push(decode(record, bootedAtMs));
    };
    this.denials.visit(denials, add);
    this.activity.visit(activity, add);
    return events.sort((one, other) => one.stamp - other.stamp);
  }

  /** Events that found their ring full, since the programs were loaded. */
  lost(): number {
    return countIn(this.counters.events);
  }

  lostActivity(): number {
    return countIn(this.counters.activity);
  }
}
