/** The kernel's records of neighbourhoods, and how the daemon learns who is calling it. */
import { constants } from 'node:os';
import type { Bytes, Places } from '../policy/model.js';
import { JOINED, PRCTL_JOIN, STRUCTS, UNKNOWN_PREFIX } from './abi.js';
import { addon } from './addon.js';
import { decodePrefix, encodePrefix, words } from './encoding.js';
import { openMap } from './programs.js';

const RECORD = STRUCTS.neighbourhood;
const PLACES = [
  ['ownHome', RECORD.home],
  ['workspace', RECORD.workspace],
  ['gitDirectory', RECORD.git_directory],
] as const;

/** Device numbers as the kernel holds them. */
export interface Terminal {
  fs: number;
  device: number;
}

export interface Founding {
  lineage: number[];
  founder: number;
  places: Omit<Places, 'homes'>;
  terminal?: Terminal;
}

export interface Caller {
  pid: number;
  uid: number;
  neighbourhood?: number;
}

function writePlaces(record: Buffer, places: Founding['places']): void {
  for (const [name, at] of PLACES) encodePrefix(places[name]).copy(record, at);
}

export class Membership {
  private readonly neighbourhoods = openMap('neighbourhoods');
  private readonly sockets = openMap('sockets');

  /** From then on the founder, and no other process, may join. */
  found(id: number, { lineage, founder, places, terminal }: Founding): void {
    const record = Buffer.alloc(RECORD.size);
    words(...lineage).copy(record, RECORD.lineage);
    record.writeUInt32LE(lineage.length, RECORD.depth);
    record.writeUInt32LE(founder, RECORD.founder);
    record.writeBigUInt64LE(addon().bootTime(), RECORD.started);
    record.writeUInt32LE(terminal?.fs ?? 0, RECORD.terminal_fs);
    record.writeUInt32LE(terminal?.device ?? 0, RECORD.terminal);
    writePlaces(record, places);
    this.neighbourhoods.set(words(id), record);
  }

  /** Says whether they differed. The count of members may be off afterwards; the population is not. */
  correctPlaces(id: number, places: Founding['places']): boolean {
    const held = this.neighbourhoods.get(words(id));
    if (!held) return false;
    const areSame = PLACES.every(([name, at]) => decodePrefix(held.subarray(at)) === places[name]);
    if (areSame && held.readUInt32LE(RECORD.home) !== UNKNOWN_PREFIX) return false;
    writePlaces(held, places);
    this.neighbourhoods.set(words(id), held);
    return true;
  }

  workspaceOf(id: number): Bytes | undefined {
    const record = this.neighbourhoods.get(words(id));
    return record && decodePrefix(record.subarray(RECORD.workspace));
  }

  /** Undefined if the kernel has no such record. */
  occupancy(id: number): { lineage: number[]; tasks: number; joined: boolean; ageMs: number } | undefined {
    const record = this.neighbourhoods.get(words(id));
    if (!record) return undefined;
    return {
      lineage: Array.from({ length: record.readUInt32LE(RECORD.depth) }, (_, level) =>
        record.readUInt32LE(RECORD.lineage + 4 * level),
      ),
      tasks: Number(record.readBigInt64LE(RECORD.members)),
      joined: record.readUInt32LE(RECORD.founder) === 0,
      ageMs: Number((addon().bootTime() - record.readBigUInt64LE(RECORD.started)) / 1_000_000n),
    };
  }

  ids(): number[] {
    return this.neighbourhoods.keys().map((key) => key.readUInt32LE(0));
  }

  remove(id: number): void {
    this.neighbourhoods.delete(words(id));
  }

  /** The kernel marked the connection when it was made, so the answer cannot change afterwards. */
  identify(socket: number): Caller {
    const mark = this.sockets.get(words(socket));
    return {
      ...addon().peerCredentials(socket),
      neighbourhood: mark?.readUInt32LE(STRUCTS.socket_mark.neighbourhood),
    };
  }

  /** Whether a thread that joins this neighbourhood, founded for this process, is refused a write. */
  provesDenial(id: number, path: string): boolean {
    const errors = addon().prctlThenOpen(PRCTL_JOIN, id, path);
    return errors.prctl === JOINED && errors.open === constants.errno.EPERM;
  }
}
