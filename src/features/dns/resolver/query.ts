/** Reduces a client's query to a name and a type, and builds the upstream query from those alone. */
import dnsPacket, { type Answer, type RecordType } from 'dns-packet';
import { isHostName, spelledName } from './host-name.js';
import { MAX_CLIENT_UDP_BYTES, MAX_MESSAGE_BYTES, PLAIN_UDP_BYTES, UPSTREAM_UDP_BYTES } from './limits.js';
import { CLASS_IN, FLAG, HEADER_BYTES, RCODE, TYPE } from './message.js';
import type { Protocol, Unserved } from './protocol.js';
import { readMessage } from './read-message.js';
import type { Envelope } from './write-reply.js';

export interface Lookup {
  name: string;
  type: number;
}

export type Query = { envelope: Envelope } & ({ lookup: Lookup } | { rcode: number; unserved?: Unserved });

/** A fixed set, so that the type cannot carry sixteen bits of the client's choosing. */
const SERVED_TYPES = new Set<number>(Object.values(TYPE).filter((type) => type !== TYPE.OPT));

/** Returns the look-up, or the rcode to refuse with, or undefined for bytes that deserve no reply. */
export function readQuery(bytes: Buffer, protocol: Protocol): Query | undefined {
  if (bytes.length < HEADER_BYTES) return undefined;
  const flags = bytes.readUInt16BE(2);
  if (flags & FLAG.response) return undefined;

  const message = readMessage(bytes);
  const opt = message?.additionals.find((record) => record.type === TYPE.OPT && record.labels.length === 0);
  const udpBytes = Math.min(Math.max(opt?.class ?? 0, PLAIN_UDP_BYTES), MAX_CLIENT_UDP_BYTES);
  const envelope: Envelope = {
    id: bytes.readUInt16BE(0),
    flags,
    question: message?.question,
    edns: opt !== undefined,
    maxReplyBytes: protocol === 'tcp' ? MAX_MESSAGE_BYTES : udpBytes,
  };

  if (flags & FLAG.opcode) return { envelope, rcode: RCODE.NOTIMP };
  if (!message?.intact) return { envelope, rcode: RCODE.FORMERR };
  const { question, answers, authorities, additionals } = message;
  if (answers.length + authorities.length + additionals.length > (opt ? 1 : 0)) {
    return { envelope, rcode: RCODE.FORMERR };
  }
  const ednsVersion = ((opt?.ttl ?? 0) >>> 16) & 0xff;
  if (ednsVersion !== 0) return { envelope, rcode: RCODE.BADVERS };
  const name = spelledName(question.labels);
  if (question.class !== CLASS_IN || !SERVED_TYPES.has(question.type))
    return { envelope, rcode: RCODE.NOTIMP, unserved: { name, fault: 'type' } };
  if (!isHostName(name)) return { envelope, rcode: RCODE.REFUSED, unserved: { name, fault: 'name' } };
  return { envelope, lookup: { name, type: question.type } };
}

export function writeQuery({ name, type }: Lookup, id: number, edns: boolean): Buffer {
  return dnsPacket.encode({
    type: 'query',
    id,
    flags: dnsPacket.RECURSION_DESIRED,
    // dns-packet's spelling for a type given by number.
    questions: [{ name, type: `UNKNOWN_${type}` as RecordType }],
    additionals: edns ? [{ type: 'OPT', name: '.', udpPayloadSize: UPSTREAM_UDP_BYTES } as Answer] : [],
  });
}
