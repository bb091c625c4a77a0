/** Over TCP, each DNS message follows its length in two bytes. */
export const LENGTH_BYTES = 2;

export function frame(message: Buffer): Buffer {
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt16BE(message.length);
  return Buffer.concat([length, message]);
}

export class FrameReader {
  private unread: Buffer = Buffer.alloc(0);

  push(chunk: Buffer): void {
    this.unread = Buffer.concat([this.unread, chunk]);
  }

  /** The next message, once all of it has arrived. */
  next(): Buffer | undefined {
    if (this.unread.length < LENGTH_BYTES) return undefined;
    const end = LENGTH_BYTES + this.unread.readUInt16BE(0);
    if (this.unread.length < end) return undefined;
    const message = this.unread.subarray(LENGTH_BYTES, end);
    this.unread = this.unread.subarray(end);
    return message;
  }

  /** What has arrived of an unfinished message. */
  partial(): Buffer {
    return this.unread.subarray(LENGTH_BYTES);
  }
}
