/** Reads one of the kernel's ring buffers. */
import { addon, type BpfMap } from '../sys/addon.js';

const LENGTH_BYTES = 4;

export class Ring {
  private readonly ring: InstanceType<ReturnType<typeof addon>['Ring']>;

  constructor(private readonly map: BpfMap) {
    this.ring = new (addon().Ring)(map.descriptor());
  }

  onReadable(readable: () => void): void {
    addon().watchDescriptor(this.map.descriptor(), false, readable);
  }

  /** Takes up to `most` records, and calls `visit` with the place of each in a buffer that they share. */
  visit(most: number, visit: (records: Buffer, start: number, end: number) => void): void {
    const records = this.ring.takeFramed(most);
    for (let end = 0; end < records.length; ) {
      const start = end + LENGTH_BYTES;
      end = start + records.readUInt32LE(end);
      visit(records, start, end);
    }
  }

  take(most: number): Buffer[] {
    const taken: Buffer[] = [];
    this.visit(most, (records, start, end) => taken.push(records.subarray(start, end)));
    return taken;
  }
}
