/**
 * A strict reader. dns-packet cannot serve here: it reads a dot inside a label as two labels, reads past
 * a record's length, and mangles bytes that are not UTF-8, so the name judged would not be the name sent.
 */
import { MAX_NAME_LENGTH } from './host-name.js';
import {
  CLASS_IN,
  HEADER_BYTES,
  type Labels,
  type Message,
  POINTER,
  type Question,
  type ResourceRecord,
  TYPE,
} from './message.js';

const MAX_LABEL_BYTES = 63;
/** A name has at most 127 labels, and needs no more pointers than labels. */
const MAX_POINTERS = 127;

/** A number stands for that many bytes. Data of any other type has no compressed names (RFC 3597). */
type Field = number | 'name' | 'string';
const LAYOUTS = new Map<number, Field[]>([
  [TYPE.A, [4]],
  [TYPE.AAAA, [16]],
  [TYPE.NS, ['name']],
  [TYPE.CNAME, ['name']],
  [TYPE.PTR, ['name']],
  [TYPE.SOA, ['name', 'name', 20]],
  [TYPE.MX, [2, 'name']],
  [TYPE.SRV, [6, 'name']],
  [TYPE.NAPTR, [4, 'string', 'string', 'string', 'name']],
]);

class MalformedMessage extends Error {}

class Reader {
  constructor(
    private readonly bytes: Buffer,
    public offset: number,
  ) {}

  question(): Question {
    return { labels: this.name(), type: this.integer(2), class: this.integer(2) };
  }

  record(): ResourceRecord {
    const head = this.question();
    const ttl = this.integer(4);
    const length = this.integer(2);
    const end = this.offset + length;
    const layout = (head.class === CLASS_IN && LAYOUTS.get(head.type)) || [length];
    const data = layout.map((field) => this.field(field));
    if (this.offset !== end) throw new MalformedMessage();
    return { ...head, ttl, data };
  }

  private field(field: Field): Buffer | Labels {
    if (field === 'name') return this.name();
    return this.take(field === 'string' ? 1 + (this.bytes[this.offset] ?? 0) : field);
  }

  private name(): Labels {
    const labels: Labels = [];
    let nameLength = -1;
    let pointers = 0;
    let resumeAt: number | undefined;
    for (let length = this.integer(1); length !== 0; length = this.integer(1)) {
      if (length << 8 >= POINTER) {
        const target = (length << 8) + this.integer(1) - POINTER;
        const pointsBack = target >= HEADER_BYTES && target < this.offset - 2;
        if (!pointsBack || ++pointers > MAX_POINTERS) throw new MalformedMessage();
        resumeAt ??= this.offset;
        this.offset = target;
      } else {
        nameLength += 1 + length;
        if (length > MAX_LABEL_BYTES || nameLength > MAX_NAME_LENGTH) throw new MalformedMessage();
        labels.push(this.bytes.toString('latin1', this.skip(length), this.offset));
      }
    }
    this.offset = resumeAt ?? this.offset;
    return labels;
  }

  private integer(length: number): number {
    return this.bytes.readUIntBE(this.skip(length), length);
  }

  private take(length: number): Buffer {
    return this.bytes.subarray(this.skip(length), this.offset);
  }

  /** Returns where the skipped bytes start. */
  private skip(length: number): number {
    if (this.offset + length > this.bytes.length) throw new MalformedMessage();
    this.offset += length;
    return this.offset - length;
  }
}

/** Undefined unless the bytes start with a header and exactly one well-formed question. */
export function readMessage(bytes: Buffer): Message | undefined {
  if (bytes.length < HEADER_BYTES || bytes.readUInt16BE(4) !== 1) return undefined;
  const reader = new Reader(bytes, HEADER_BYTES);
  let message: Message | undefined;
  try {
    message = {
      id: bytes.readUInt16BE(0),
      flags: bytes.readUInt16BE(2),
      question: reader.question(),
      answers: [],
      authorities: [],
      additionals: [],
      intact: false,
      hasAllAnswers: false,
    };
    for (const [index, section] of [message.answers, message.authorities, message.additionals].entries()) {
      const count = bytes.readUInt16BE(6 + 2 * index);
      while (section.length < count) section.push(reader.record());
      message.hasAllAnswers = true;
    }
    message.intact = reader.offset === bytes.length;
  } catch (error) {
    if (!(error instanceof MalformedMessage)) throw error;
  }
  return message;
}
