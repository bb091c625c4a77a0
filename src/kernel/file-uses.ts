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
    this.ring.visit(most, (record) => {
      const length = record.u16(USE_RECORD.length);
      const names = record.text(USE_RECORD.sizeof, USE_RECORD.sizeof + length);
      const { fs, path } = fsPath(record.u32(USE_RECORD.fs), names);
      uses.push({
        fs,
        path,
        stamp: record.number(USE_RECORD.time),
        neighbourhood: record.u32(USE_RECORD.neighbourhood),
        pid: record.u32(USE_RECORD.pid),
        use: USES[record.u16(USE_RECORD.use)] as Use,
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
