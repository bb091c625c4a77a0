/** The answer for a name of this machine itself. */
import { CLASS_IN, RCODE, TYPE } from './message.js';
import type { Lookup } from './query.js';
import type { LookupResult } from './write-reply.js';

const LOOPBACK = new Map<number, Buffer>([
  [TYPE.A, Buffer.from([127, 0, 0, 1])],
  [TYPE.AAAA, Buffer.from('1'.padStart(32, '0'), 'hex')],
]);

export function loopbackAnswer({ name, type }: Lookup): LookupResult {
  const address = LOOPBACK.get(type);
  const answers = address
    ? [{ labels: name.split('.'), type, class: CLASS_IN, ttl: 0, data: [address] }]
    : [];
  return { rcode: RCODE.NOERROR, answers };
}
