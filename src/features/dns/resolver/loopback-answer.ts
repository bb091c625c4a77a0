/** The answers that lead to this machine itself. */
import { CLASS_IN, RCODE, TYPE } from './message.js';
import type { Lookup } from './query.js';
import type { LookupResult } from './write-reply.js';

const LOOPBACK = new Map<number, Buffer>([
  [TYPE.A, Buffer.from([127, 0, 0, 1])],
  [TYPE.AAAA, Buffer.from('1'.padStart(32, '0'), 'hex')],
]);

function answerWith({ name, type }: Lookup, address: Buffer | undefined): LookupResult {
  const answers = address
    ? [{ labels: name.split('.'), type, class: CLASS_IN, ttl: 0, data: [address] }]
    : [];
  return { rcode: RCODE.NOERROR, answers };
}

export function loopbackAnswer(lookup: Lookup): LookupResult {
  return answerWith(lookup, LOOPBACK.get(lookup.type));
}

/** An intercepted name has that IPv4 address, and no other record. */
export function standInAnswer(lookup: Lookup, address: string): LookupResult {
  return answerWith(lookup, lookup.type === TYPE.A ? Buffer.from(address.split('.').map(Number)) : undefined);
}
