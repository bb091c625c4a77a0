/**
 * Replies are written here because dns-packet does not compress names: an ordinary CNAME chain would
 * overflow 512 bytes, and not every client retries over TCP.
 */
import { MAX_CLIENT_UDP_BYTES } from './limits.js';
import {
  CLASS_IN,
  FLAG,
  HEADER_BYTES,
  type Labels,
  POINTER,
  type Question,
  type ResourceRecord,
  TYPE,
} from './message.js';

/** What a reply echoes of its query. */
export interface Envelope {
  id: number;
  flags: number;
  question?: Question;
  edns: boolean;
  maxReplyBytes: number;
}

export interface LookupResult {
  rcode: number;
  answers?: ResourceRecord[];
  authorities?: ResourceRecord[];
}

const MAX_POINTER_TARGET = 0x3fff;
const OPT_BYTES = 11;

function integer(value: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  bytes.writeUIntBE(value, 0, length);
  return bytes;
}

class Body {
  readonly chunks: Buffer[] = [];
  private offset = HEADER_BYTES;
  private readonly nameOffsets = new Map<string, number>();

  question(question: Question): void {
    this.name(question.labels, true);
    this.put(integer(question.type, 2), integer(question.class, 2));
  }

  /** Leaves the record out and returns false if it would end beyond `limit`. No name may follow that. */
  record(record: ResourceRecord, limit: number): boolean {
    const chunksBefore = this.chunks.length;
    const length = Buffer.alloc(2);
    this.question({ ...record, class: CLASS_IN });
    this.put(integer(record.ttl, 4), length);
    const start = this.offset;
    for (const field of record.data) {
      if (Array.isArray(field)) this.name(field, record.type !== TYPE.SRV && record.type !== TYPE.NAPTR);
      else this.put(field);
    }
    if (this.offset > limit) {
      this.chunks.length = chunksBefore;
      return false;
    }
    length.writeUInt16BE(this.offset - start);
    return true;
  }

  private name(labels: Labels, compress: boolean): void {
    const parts = labels.map((label) => String.fromCharCode(label.length) + label);
    let suffix = parts.join('').replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
    for (const part of parts) {
      const earlier = compress ? this.nameOffsets.get(suffix) : undefined;
      if (earlier !== undefined) {
        this.put(integer(POINTER + earlier, 2));
        return;
      }
      if (this.offset <= MAX_POINTER_TARGET) this.nameOffsets.set(suffix, this.offset);
      this.put(Buffer.from(part, 'latin1'));
      suffix = suffix.slice(part.length);
    }
    this.put(integer(0, 1));
  }

  private put(...chunks: Buffer[]): void {
    this.chunks.push(...chunks);
    for (const chunk of chunks) this.offset += chunk.length;
  }
}

function optRecord(rcode: number): Buffer {
  const bytes = Buffer.alloc(OPT_BYTES);
  bytes.writeUInt16BE(TYPE.OPT, 1);
  bytes.writeUInt16BE(MAX_CLIENT_UDP_BYTES, 3);
  bytes.writeUInt8(rcode >> 4, 5);
  return bytes;
}

/** A reply that is too long keeps the records that fit, for clients that will not retry. */
export function writeReply(
  envelope: Envelope,
  { rcode, answers = [], authorities = [] }: LookupResult,
): Buffer {
  const body = new Body();
  if (envelope.question) body.question(envelope.question);
  const limit = envelope.maxReplyBytes - (envelope.edns ? OPT_BYTES : 0);
  const records = [...answers, ...authorities];
  const firstLeftOut = records.findIndex((record) => !body.record(record, limit));
  const written = firstLeftOut < 0 ? records.length : firstLeftOut;
  const answerCount = Math.min(written, answers.length);

  const flags =
    FLAG.response |
    FLAG.recursionAvailable |
    (envelope.flags & (FLAG.opcode | FLAG.recursionDesired)) |
    (answerCount < answers.length ? FLAG.truncated : 0) |
    (rcode & FLAG.rcode);
  const counts = [envelope.question ? 1 : 0, answerCount, written - answerCount, envelope.edns ? 1 : 0];
  const header = [envelope.id, flags, ...counts].map((value) => integer(value, 2));
  return Buffer.concat([...header, ...body.chunks, ...(envelope.edns ? [optRecord(rcode)] : [])]);
}
