/** The kernel's records of neighbourhoods, and how the daemon learns who is calling it. */
import { constants } from 'node:os';
import { JOINED, NEIGHBOURHOOD, PRCTL_JOIN, SOCKET_MARK, UNKNOWN_PREFIX } from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import type { Places } from '../policy/model.js';
import { addon } from '../sys/addon.js';
import { decodePrefix, encodePrefix, words } from './encoding.js';
import { openMap } from './programs.js';

const PLACES = [
  ['ownHome', NEIGHBOURHOOD.home],
  ['workspace', NEIGHBOURHOOD.workspace],
  ['gitDirectory', NEIGHBOURHOOD.git_directory],
] as const;

/** Device numbers as the kernel holds them. */
export interface Terminal {
  fs: number;
  device: number;
}

export interface Creation {
  lineage: number[];
  creator: number;
  places: Omit<Places, 'homes'>;
  terminal?: Terminal;
  /** The kernel then reads `~` strictly. */
  homeIsUnknown?: boolean;
}

export interface Caller {
  pid: number;
  uid: number;
  neighbourhood?: number;
}

function writePlaces(record: Buffer, places: Creation['places']): void {
  for (const [name, at] of PLACES) encodePrefix(places[name]).copy(record, at);
}

export class Membership {
  private readonly neighbourhoods = openMap('neighbourhoods');
  private readonly occupants = openMap('occupants');
  private readonly sockets = openMap('sockets');

  /** After this the creator, and no other process, may join. */
  create(id: number, { lineage, creator, places, terminal, homeIsUnknown }: Creation): void {
    const record = Buffer.alloc(NEIGHBOURHOOD.sizeof);
    words(...lineage).copy(record, NEIGHBOURHOOD.lineage);
    record.writeUInt32LE(lineage.length, NEIGHBOURHOOD.depth);
    record.writeUInt32LE(creator, NEIGHBOURHOOD.creator);
    record.writeBigUInt64LE(addon().bootTime(), NEIGHBOURHOOD.started);
    record.writeUInt32LE(terminal?.fs ?? 0, NEIGHBOURHOOD.terminal_fs);
    record.writeUInt32LE(terminal?.device ?? 0, NEIGHBOURHOOD.terminal);
    writePlaces(record, places);
    if (homeIsUnknown) record.writeUInt32LE(UNKNOWN_PREFIX, NEIGHBOURHOOD.home);
    this.neighbourhoods.set(words(id), record);
  }

  /** Returns whether it rewrote the places. That may skew the count of members, but not the population. */
  correctPlaces(id: number, places: Creation['places']): boolean {
    const held = this.neighbourhoods.get(words(id));
    if (!held) return false;
    const areSame = PLACES.every(([name, at]) => decodePrefix(held.subarray(at)) === places[name]);
    if (areSame && held.readUInt32LE(NEIGHBOURHOOD.home) !== UNKNOWN_PREFIX) return false;
    writePlaces(held, places);
    this.neighbourhoods.set(words(id), held);
    return true;
  }

  workspaceOf(id: number): Bytes | undefined {
    const record = this.neighbourhoods.get(words(id));
    return record && decodePrefix(record.subarray(NEIGHBOURHOOD.workspace));
  }

  /** Whether the neighbourhood began on this terminal. */
  hasTerminal(id: number, { fs, device }: Terminal): boolean {
    const record = this.neighbourhoods.get(words(id));
    return (
      record?.readUInt32LE(NEIGHBOURHOOD.terminal_fs) === fs &&
      record.readUInt32LE(NEIGHBOURHOOD.terminal) === device
    );
  }

  /** Undefined if the kernel has no such record. */
  occupancy(id: number): { lineage: number[]; tasks: number; joined: boolean; ageMs: number } | undefined {
    const record = this.neighbourhoods.get(words(id));
    if (!record) return undefined;
    return {
      lineage: Array.from({ length: record.readUInt32LE(NEIGHBOURHOOD.depth) }, (_, level) =>
        record.readUInt32LE(NEIGHBOURHOOD.lineage + 4 * level),
      ),
      tasks: Number(record.readBigInt64LE(NEIGHBOURHOOD.members)),
      joined: record.readUInt32LE(NEIGHBOURHOOD.creator) === 0,
      ageMs: Number((addon().bootTime() - record.readBigUInt64LE(NEIGHBOURHOOD.started)) / 1_000_000n),
    };
  }

  ids(): number[] {
    return this.neighbourhoods.keys().map((key) => key.readUInt32LE(0));
  }

  remove(id: number): void {
    this.neighbourhoods.delete(words(id));
    this.occupants.delete(words(id));
  }

  /** Returns a socket's peer. The kernel marked the connection as it was made, so this cannot change. */
  identify(socket: number): Caller {
    const mark = this.sockets.get(words(socket));
    return {
      ...addon().peerCredentials(socket),
      neighbourhood: mark?.readUInt32LE(SOCKET_MARK.neighbourhood),
    };
  }

  /** Whether a thread that joins this neighbourhood, created for this process, is refused a write. */
  provesDenial(id: number, path: string): boolean {
    const errors = addon().prctlThenOpen(PRCTL_JOIN, id, path);
    return errors.prctl === JOINED && errors.open === constants.errno.EPERM;
  }
}
