/** The constants and types of a parsed DNS message. */

export const TYPE = {
  A: 1,
  NS: 2,
  CNAME: 5,
  SOA: 6,
  PTR: 12,
  MX: 15,
  TXT: 16,
  AAAA: 28,
  SRV: 33,
  NAPTR: 35,
  OPT: 41,
  DS: 43,
  SSHFP: 44,
  DNSKEY: 48,
  TLSA: 52,
  SVCB: 64,
  HTTPS: 65,
  URI: 256,
  CAA: 257,
} as const;

export const RCODE = { NOERROR: 0, FORMERR: 1, SERVFAIL: 2, NXDOMAIN: 3, NOTIMP: 4, REFUSED: 5, BADVERS: 16 };

export const FLAG = {
  response: 0x8000,
  opcode: 0x7800,
  authoritative: 0x0400,
  truncated: 0x0200,
  recursionDesired: 0x0100,
  recursionAvailable: 0x0080,
  rcode: 0x000f,
} as const;

export const CLASS_IN = 1;
export const HEADER_BYTES = 12;
export const POINTER = 0xc000;

/** A name's labels, one character per byte, in the case in which they were sent. */
export type Labels = string[];

export interface Question {
  labels: Labels;
  type: number;
  class: number;
}

export interface ResourceRecord extends Question {
  ttl: number;
  /** Raw bytes and names. Names are parsed, since compression pointers are valid only in their message. */
  data: (Buffer | Labels)[];
}

export interface Message {
  id: number;
  flags: number;
  question: Question;
  answers: ResourceRecord[];
  authorities: ResourceRecord[];
  additionals: ResourceRecord[];
  /** False if a record was malformed or cut off, or bytes were left over. Earlier records are kept. */
  intact: boolean;
  /** The answer section is whole, whatever follows it. That is all that libc asks of a reply. */
  hasAllAnswers: boolean;
}
