/** How each neighbourhood came to be, and the kernel's reports of those that it created itself. */
import {
  CREATION,
  CREATION_CUT_ARGUMENTS,
  CREATION_CUT_PATH,
  CREATION_KILLED,
  CREATOR_SETTINGS,
  MAX_NESTING,
  ORIGIN,
  POPULATION,
} from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import { addon } from '../sys/addon.js';
import { encodePrefix, words } from './encoding.js';
import { type FsPath, fsPath } from './events.js';
import { openMap } from './programs.js';
import { Ring } from './ring.js';

/** More reports than the ring can hold. */
const WHOLE_RING = 30_000;

export interface Origin {
  tag: bigint;
  firmTree: number;
  flags: number;
  uid: number;
  pid: number;
}

/** A report of a neighbourhood that the kernel created. Fields that were cut short are absent. */
export interface KernelCreation {
  origin: Origin;
  lineage: number[];
  program?: FsPath;
  directory?: FsPath;
  argv?: Bytes[];
  /** There was no room for the neighbourhood, so the process was killed. */
  killed?: boolean;
}

function decodeOrigin(record: Buffer): Origin {
  return {
    tag: record.readBigUInt64LE(ORIGIN.tag),
    firmTree: record.readUInt32LE(ORIGIN.firm_tree),
    flags: record.readUInt32LE(ORIGIN.flags),
    uid: record.readUInt32LE(ORIGIN.uid),
    pid: record.readUInt32LE(ORIGIN.pid),
  };
}

function decodeCreation(record: Buffer): KernelCreation {
  const flags = record.readUInt16LE(CREATION.flags);
  const programEnd = CREATION.sizeof + record.readUInt16LE(CREATION.program_length);
  const directoryEnd = programEnd + record.readUInt16LE(CREATION.directory_length);
  const path = (fs: number, start: number, end: number): FsPath | undefined =>
    flags & CREATION_CUT_PATH
      ? undefined
      : fsPath(record.readUInt32LE(fs), record.toString('latin1', start, end));
  const levels = Array.from({ length: MAX_NESTING }, (_, at) =>
    record.readUInt32LE(CREATION.lineage + 4 * at),
  );
  const argv = record.toString('latin1', directoryEnd).split('\0').slice(0, -1);
  return {
    origin: decodeOrigin(record.subarray(CREATION.origin)),
    lineage: levels.filter((id) => id !== 0),
    program: path(CREATION.program_fs, CREATION.sizeof, programEnd),
    directory: path(CREATION.directory_fs, programEnd, directoryEnd),
    argv: flags & CREATION_CUT_ARGUMENTS ? undefined : argv,
    killed: (flags & CREATION_KILLED) !== 0,
  };
}

export class Origins {
  private readonly origins = openMap('origins');
  private readonly populations = openMap('populations');
  private readonly homes = openMap('homes');
  private readonly ring = new Ring(openMap('foundings'));

  /** Tells the kernel the daemon's pid, so that its helpers stay untagged, and which ids are taken. */
  introduceDaemon(lastId: number): void {
    const settings = Buffer.alloc(CREATOR_SETTINGS.sizeof);
    settings.writeBigUInt64LE(addon().bootTime(), CREATOR_SETTINGS.daemon_known_at);
    settings.writeUInt32LE(process.pid, CREATOR_SETTINGS.daemon);
    openMap('founder_settings').set(words(0), settings);
    const last = openMap('last_founded');
    if (!last.get(words(0))?.readUInt32LE(0)) last.set(words(0), words(lastId | 1));
  }

  get(id: number): Origin | undefined {
    const record = this.origins.get(words(id));
    return record && decodeOrigin(record);
  }

  set(id: number, { tag, firmTree, flags, uid, pid }: Origin): void {
    const record = Buffer.alloc(ORIGIN.sizeof);
    record.writeBigUInt64LE(tag, ORIGIN.tag);
    words(firmTree, flags, uid, pid).copy(record, ORIGIN.firm_tree);
    this.origins.set(words(id), record);
  }

  remove(id: number): void {
    this.origins.delete(words(id));
  }

  /** Counts tasks, nested ones included. Undefined unless the kernel created `id` and it still exists. */
  population(id: number): number | undefined {
    const tasks = this.populations.get(words(id))?.readBigInt64LE(POPULATION.tasks);
    return tasks === undefined ? undefined : Number(tasks);
  }

  /** Sets each user's home, for the neighbourhoods that the kernel creates. */
  setHomes(homes: Map<number, Bytes>): void {
    for (const key of this.homes.keys()) if (!homes.has(key.readUInt32LE(0))) this.homes.delete(key);
    for (const [uid, home] of homes) this.homes.set(words(uid), encodePrefix(home));
  }

  onCreation(created: () => void): void {
    this.ring.onReadable(created);
  }

  takeCreations(): KernelCreation[] {
    return this.ring.take(WHOLE_RING).map(decodeCreation);
  }
}
