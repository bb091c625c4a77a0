/** Reads the kernel's record of the files that neighbourhoods use, and its counts of what it could not record. */
import {
  EVENT_TARGET_BYTES,
  LOSS_KEY,
  LOSSES,
  type Loss,
  USE_RECORD,
  USES,
  type Use,
} from '../abi/generated.js';
import { type FsPath, fsPath } from './events.js';
import { openMap } from './programs.js';
import { Ring } from './ring.js';

export interface KernelUse extends FsPath {
  /** Nanoseconds since boot. */
  stamp: number;
  neighbourhood: number;
  pid: number;
  use: Use;
  isCut: boolean;
}

export class UseRing {
  private readonly ring = new Ring(openMap('file_uses'));
  private readonly losses = openMap('losses');

  onReadable(readable: () => void): void {
    this.ring.onReadable(readable);
  }

  take(most: number): KernelUse[] {
    const uses: KernelUse[] = [];
    this.ring.visit(most, (records, at) => {
      const length = records.readUInt16LE(at + USE_RECORD.length);
      const end = at + USE_RECORD.sizeof + length;
      const { fs, path } = fsPath(
        records.readUInt32LE(at + USE_RECORD.fs),
        records.subarray(end - length, end),
      );
      uses.push({
        fs,
        path,
        stamp: Number(records.readBigUInt64LE(at + USE_RECORD.time)),
        neighbourhood: records.readUInt32LE(at + USE_RECORD.neighbourhood),
        pid: records.readUInt32LE(at + USE_RECORD.pid),
        use: USES[records.readUInt16LE(at + USE_RECORD.use)] as Use,
        isCut: length === EVENT_TARGET_BYTES,
      });
    });
    return uses;
  }

  /** Returns the losses since the last call. One that races with this may go uncounted. */
  takeLosses(): { neighbourhood: number; loss: Loss; count: number }[] {
    return this.losses.keys().map((key) => {
      const count = Number(this.losses.get(key)?.readBigUInt64LE() ?? 1n);
      this.losses.delete(key);
      const loss = LOSSES[key.readUInt32LE(LOSS_KEY.loss)] as Loss;
      return { neighbourhood: key.readUInt32LE(LOSS_KEY.neighbourhood), loss, count };
    });
  }
}
