/** ssh's encoding of numbers and strings (RFC 4251, section 5). */

export class Malformed extends Error {}

export class WireReader {
  private at = 0;

  constructor(private readonly bytes: Buffer) {}

  take(length: number): Buffer {
    if (length > this.bytes.length - this.at) throw new Malformed('a field runs past the end');
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  byte(): number {
    return this.take(1).readUInt8();
  }

  number(): number {
    return this.take(4).readUInt32BE();
  }

  string(): Buffer {
    return this.take(this.number());
  }

  /** One character for each byte. */
  text(): string {
    return this.string().toString('latin1');
  }

  /** A positive integer's bytes, with no leading zero. */
  integer(): Buffer {
    const bytes = this.string();
    return bytes.subarray(bytes[0] === 0 ? 1 : 0);
  }

  end(): void {
    if (this.at < this.bytes.length) throw new Malformed('bytes follow the last field');
  }
}

export function wireNumber(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

/** Writes each as a string, one after another. */
export function wireStrings(...values: (Buffer | string)[]): Buffer {
  return Buffer.concat(values.flatMap((value) => [wireNumber(Buffer.byteLength(value)), Buffer.from(value)]));
}

/** The contents of the string that holds a positive integer. */
export function wireInteger(bytes: Buffer): Buffer {
  const digits = bytes.subarray(Math.max(0, bytes.findIndex(Boolean)));
  return (digits[0] ?? 0) & 0x80 ? Buffer.concat([Buffer.of(0), digits]) : digits;
}
