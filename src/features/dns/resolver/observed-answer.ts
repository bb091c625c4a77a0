/** Reads the copy of an answer that the kernel takes in a dry run. It may be cut off anywhere. */
import { addressesOf, followChain } from './chain.js';
import { isHostName, spelledName } from './host-name.js';
import { MAX_RECORDS } from './limits.js';
import { CLASS_IN, FLAG, RCODE } from './message.js';
import type { Protocol, Resolution } from './protocol.js';
import { readMessage } from './read-message.js';
import { FrameReader } from './tcp-frames.js';

function readAnswer(bytes: Buffer): Resolution | undefined {
  const message = readMessage(bytes);
  if (!message || (message.flags & (FLAG.response | FLAG.opcode)) !== FLAG.response) return undefined;
  const name = spelledName(message.question.labels);
  if (!isHostName(name) || message.question.class !== CLASS_IN) return { name, addresses: [] };
  const succeeded = (message.flags & FLAG.rcode) === RCODE.NOERROR;
  const chain = succeeded && followChain({ name, type: message.question.type }, message.answers);
  return { name, addresses: chain ? addressesOf(chain) : [] };
}

/** One segment may hold the answers for both A and AAAA. */
function readSegment(segment: Buffer): Resolution | undefined {
  const frames = new FrameReader();
  frames.push(segment);
  const first = readAnswer(frames.next() ?? frames.partial());
  // Some servers send the length in a segment of its own.
  if (!first) return readAnswer(segment);
  for (let message = frames.next(); message; message = frames.next()) {
    const later = readAnswer(message);
    if (later?.name === first.name) first.addresses.push(...later.addresses);
  }
  return { name: first.name, addresses: first.addresses.slice(0, MAX_RECORDS) };
}

export function readObservedAnswer(bytes: Buffer, protocol: Protocol): Resolution | undefined {
  return protocol === 'tcp' ? readSegment(bytes) : readAnswer(bytes);
}
