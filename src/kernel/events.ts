/** Reads the kernel's ring buffer. */
import { type Gates, KERNEL_VERBS, type KernelVerb } from '../compile/layout.js';
import { unmapAddress } from '../policy/address.js';
import type { Bytes } from '../policy/model.js';
import {
  CHANNELS,
  type Channel,
  REASONS,
  type Reason,
  STRUCTS,
  TARGET_KINDS,
  type TargetKind,
} from './abi.js';
import { addon } from './addon.js';
import { words } from './encoding.js';
import { openMap } from './programs.js';

const EVENT = STRUCTS.event;

/** A path within the file system `fs`, which need not be the host's name for it. */
export interface FsPath {
  fs: number;
  path: Bytes;
}

export interface KernelEvent {
  time: Date;
  gates: Gates;
  generation: number;
  neighbourhood: number;
  pid: number;
  channel: Channel;
  verb: KernelVerb;
  reason: Reason;
  flags: number;
  targetKind: TargetKind;
  /** Which of these four say something depends on `targetKind` and `reason`. */
  file: FsPath;
  bytes: Buffer;
  address: number[];
  number: number;
  exe?: FsPath;
}

export function fsPath(fs: number, names: Buffer): FsPath {
  return { fs, path: `/${names.toString('latin1').replace(/\/$/, '')}` };
}

function decode(record: Buffer, bootedAtMs: number): KernelEvent {
  const targetEnd = EVENT.size + record.readUInt16LE(EVENT.target_length);
  const bytes = record.subarray(EVENT.size, targetEnd);
  const exe = record.subarray(targetEnd, targetEnd + record.readUInt16LE(EVENT.exe_length));
  return {
    time: new Date(bootedAtMs + Number(record.readBigUInt64LE(EVENT.time) / 1_000_000n)),
    gates: record.readBigUInt64LE(EVENT.gates),
    generation: record.readUInt32LE(EVENT.generation),
    neighbourhood: record.readUInt32LE(EVENT.neighbourhood),
    pid: record.readUInt32LE(EVENT.pid),
    channel: CHANNELS[record.readUInt8(EVENT.channel)] as Channel,
    verb: KERNEL_VERBS[record.readUInt8(EVENT.verb)] as KernelVerb,
    reason: REASONS[record.readUInt8(EVENT.reason)] as Reason,
    flags: record.readUInt32LE(EVENT.flags),
    targetKind: TARGET_KINDS[record.readUInt8(EVENT.target_kind)] as TargetKind,
    file: fsPath(record.readUInt32LE(EVENT.target_fs), bytes),
    bytes,
    address: unmapAddress([...record.subarray(EVENT.address, EVENT.address + 16)]),
    number: record.readUInt32LE(EVENT.number),
    exe: exe.length > 0 ? fsPath(record.readUInt32LE(EVENT.exe_fs), exe) : undefined,
  };
}

export class EventRing {
  private readonly map = openMap('events');
  private readonly lostEvents = openMap('lost_events');
  private readonly ring = new (addon().Ring)(this.map.descriptor());

  onReadable(readable: () => void): void {
    addon().watchDescriptor(this.map.descriptor(), false, readable);
  }

  take(most: number): KernelEvent[] {
    const bootedAtMs = Date.now() - Number(addon().bootTime() / 1_000_000n);
    return this.ring.take(most).map((record) => decode(record, bootedAtMs));
  }

  /** Events that found the ring full, since the programs were loaded. */
  lost(): number {
    return Number(this.lostEvents.get(words(0))?.readBigUInt64LE(0) ?? 0n);
  }
}
