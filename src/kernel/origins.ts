/** How each neighbourhood came to be, and the kernel's reports of those that it founded itself. */
import type { Bytes } from '../policy/model.js';
import { MAX_NESTING } from './abi.js';
import { addon } from './addon.js';
import { encodePrefix, words } from './encoding.js';
import { type FsPath, fsPath } from './events.js';
import { FOUNDING_CUT_ARGUMENTS, FOUNDING_CUT_PATH, FOUNDING_KILLED, MATCH_STRUCTS } from './match-abi.js';
import { openMap } from './programs.js';

const { origin: ORIGIN, founding: FOUNDING, founder_settings: SETTINGS } = MATCH_STRUCTS;
/** More than the ring can hold. */
const WHOLE_RING = 30_000;

export interface Origin {
  tag: bigint;
  firmTree: number;
  flags: number;
  uid: number;
  pid: number;
}

/** What the kernel could not report is absent. */
export interface KernelFounding {
  origin: Origin;
  lineage: number[];
  program?: FsPath;
  directory?: FsPath;
  argv?: Bytes[];
  /** There was no room, so nothing was founded. */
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

function decodeFounding(record: Buffer): KernelFounding {
  const flags = record.readUInt16LE(FOUNDING.flags);
  const programEnd = FOUNDING.size + record.readUInt16LE(FOUNDING.program_length);
  const directoryEnd = programEnd + record.readUInt16LE(FOUNDING.directory_length);
  const path = (fs: number, start: number, end: number): FsPath | undefined =>
    flags & FOUNDING_CUT_PATH ? undefined : fsPath(record.readUInt32LE(fs), record.subarray(start, end));
  const levels = Array.from({ length: MAX_NESTING }, (_, at) =>
    record.readUInt32LE(FOUNDING.lineage + 4 * at),
  );
  const argv = record.toString('latin1', directoryEnd).split('\0').slice(0, -1);
  return {
    origin: decodeOrigin(record.subarray(FOUNDING.origin)),
    lineage: levels.filter((id) => id !== 0),
    program: path(FOUNDING.program_fs, FOUNDING.size, programEnd),
    directory: path(FOUNDING.directory_fs, programEnd, directoryEnd),
    argv: flags & FOUNDING_CUT_ARGUMENTS ? undefined : argv,
    killed: (flags & FOUNDING_KILLED) !== 0,
  };
}

export class Origins {
  private readonly origins = openMap('origins');
  private readonly populations = openMap('populations');
  private readonly homes = openMap('homes');
  private readonly foundings = openMap('foundings');
  private readonly ring = new (addon().Ring)(this.foundings.descriptor());

  /** Tells the kernel whose helpers to leave untagged, and which ids are taken. */
  introduceDaemon(lastId: number): void {
    const settings = Buffer.alloc(SETTINGS.size);
    settings.writeBigUInt64LE(addon().bootTime(), SETTINGS.daemon_known_at);
    settings.writeUInt32LE(process.pid, SETTINGS.daemon);
    openMap('founder_settings').set(words(0), settings);
    const last = openMap('last_founded');
    if (!last.get(words(0))?.readUInt32LE(0)) last.set(words(0), words(lastId | 1));
  }

  get(id: number): Origin | undefined {
    const record = this.origins.get(words(id));
    return record && decodeOrigin(record);
  }

  set(id: number, { tag, firmTree, flags, uid, pid }: Origin): void {
    const record = Buffer.alloc(ORIGIN.size);
    record.writeBigUInt64LE(tag, ORIGIN.tag);
    words(firmTree, flags, uid, pid).copy(record, ORIGIN.firm_tree);
    this.origins.set(words(id), record);
  }

  remove(id: number): void {
    this.origins.delete(words(id));
  }

  /** Its tasks, with those nested in it. Undefined unless the kernel founded it and it still lives. */
  population(id: number): number | undefined {
    const tasks = this.populations.get(words(id))?.readBigInt64LE(MATCH_STRUCTS.population.tasks);
    return tasks === undefined ? undefined : Number(tasks);
  }

  /** Each user's own home, for the neighbourhoods that the kernel founds. */
  setHomes(homes: Map<number, Bytes>): void {
    for (const key of this.homes.keys()) if (!homes.has(key.readUInt32LE(0))) this.homes.delete(key);
    for (const [uid, home] of homes) this.homes.set(words(uid), encodePrefix(home));
  }

  onFounding(founded: () => void): void {
    addon().watchDescriptor(this.foundings.descriptor(), false, founded);
  }

  takeFoundings(): KernelFounding[] {
    return this.ring.take(WHOLE_RING).map(decodeFounding);
  }
}
