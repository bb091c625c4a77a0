/** Reads one of the kernel's ring buffers. */
import type { Bytes } from '../base/bytes.js';
import { addon, type BpfMap } from '../sys/addon.js';

const LENGTH_BYTES = 4;

/** Reads a record in place, by offsets from its start. A DataView reads ten times as fast as a Buffer. */
export class RingRecord {
  length = 0;
  private start = 0;
  private readonly view: DataView;

  constructor(private readonly all: Buffer) {
    this.view = new DataView(all.buffer, all.byteOffset, all.length);
  }

  /** Returns false after the last record. */
  next(): boolean {
    const end = this.start + this.length;
    if (end === this.all.length) return false;
    this.length = this.view.getUint32(end, true);
    this.start = end + LENGTH_BYTES;
    return true;
  }

  u8(offset: number): number {
    return this.view.getUint8(this.start + offset);
  }

  u16(offset: number): number {
    return this.view.getUint16(this.start + offset, true);
  }

  u32(offset: number): number {
    return this.view.getUint32(this.start + offset, true);
  }

  u64(offset: number): bigint {
    return this.view.getBigUint64(this.start + offset, true);
  }

  /** A 64-bit integer without a BigInt. It is exact below 2 ** 53. */
  number(offset: number): number {
    return this.u32(offset) + this.u32(offset + 4) * 2 ** 32;
  }

  text(offset: number, end = this.length): Bytes {
    return this.all.toString('latin1', this.start + offset, this.start + end);
  }

  bytes(offset: number, end = this.length): Buffer {
    return this.all.subarray(this.start + offset, this.start + end);
  }
}

export class Ring {
  private readonly ring: InstanceType<ReturnType<typeof addon>['Ring']>;

  constructor(private readonly map: BpfMap) {
    this.ring = new (addon().Ring)(map.descriptor());
  }

  onReadable(readable: () => void): void {
    addon().watchDescriptor(this.map.descriptor(), false, readable);
  }

  /** Takes up to `most` records. `visit` gets the same object each time, moved to the next one. */
  visit(most: number, visit: (record: RingRecord) => void): void {
    const bytes = this.ring.takeFramed(most);
    if (bytes.length === 0) return;
    const record = new RingRecord(bytes);
    while (record.next()) visit(record);
  }

  take(most: number): Buffer[] {
    const taken: Buffer[] = [];
    this.visit(most, (record) => taken.push(record.bytes(0)));
    return taken;
  }
}
