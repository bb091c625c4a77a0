/** One question to one upstream. Each query has a random id, and a new socket and so a random port. */
import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { connect, isIPv6 } from 'node:net';
import { dottedName } from './host-name.js';
import { CLASS_IN, FLAG, type Message, RCODE } from './message.js';
import { type Lookup, writeQuery } from './query.js';
import { readMessage } from './read-message.js';
import { withNamedScope } from './resolv-conf.js';
import { FrameReader, frame } from './tcp-frames.js';

export interface Upstream {
  address: string;
  port: number;
  tcpOnly: boolean;
  edns: boolean;
}

/** Sends `query`, calls `received` with each reply, and returns a function that closes the socket. */
type Transport = (
  upstream: Upstream,
  query: Buffer,
  received: (bytes: Buffer) => void,
  failed: () => void,
) => () => void;

const overUdp: Transport = ({ address, port }, query, received, failed) => {
  const socket = createSocket(isIPv6(address) ? 'udp6' : 'udp4');
  socket.on('error', failed).on('message', received);
  socket.on('connect', () => socket.send(query, (error) => error && failed()));
  // Connected, so that the kernel drops other senders' packets and reports a closed port.
  socket.connect(port, address);
  return () => socket.close();
};

const overTcp: Transport = ({ address, port }, query, received, failed) => {
  const frames = new FrameReader();
  const socket = connect(port, address).on('error', failed).on('close', failed);
  socket.on('data', (chunk: Buffer) => {
    frames.push(chunk);
    const message = frames.next();
    if (!message) return;
    received(message);
    // Nothing else was asked on this connection, so nothing better will follow.
    socket.destroy();
  });
  socket.write(frame(query));
  return () => socket.destroy();
};

function answersLookup({ flags, question, hasAllAnswers }: Message, { name, type }: Lookup): boolean {
  return (
    (flags & (FLAG.response | FLAG.opcode)) === FLAG.response &&
    (hasAllAnswers || (flags & FLAG.truncated) !== 0) &&
    question.class === CLASS_IN &&
    question.type === type &&
    dottedName(question.labels) === name
  );
}

type Reply = Message | 'not understood' | undefined;

function ask(transport: Transport, upstream: Upstream, lookup: Lookup, edns: boolean, signal: AbortSignal) {
  return new Promise<Reply>((resolve) => {
    if (signal.aborted) return resolve(undefined);
    const id = randomInt(0x1_0000);
    let open = true;
    const finish = (reply: Reply) => {
      if (!open) return;
      open = false;
      signal.removeEventListener('abort', fail);
      close();
      resolve(reply);
    };
    const fail = () => finish(undefined);
    const receive = (bytes: Buffer) => {
      if (bytes.length < 4 || bytes.readUInt16BE(0) !== id) return;
      // Check for an error before parsing, since such a reply often leaves out the question.
      const rcode = bytes.readUInt16BE(2) & FLAG.rcode;
      if (rcode === RCODE.FORMERR || rcode === RCODE.NOTIMP) return finish('not understood');
      if (rcode !== RCODE.NOERROR && rcode !== RCODE.NXDOMAIN) return fail();
      const message = readMessage(bytes);
      if (message && answersLookup(message, lookup)) finish(message);
    };
    const close = transport(upstream, writeQuery(lookup, id, edns), receive, fail);
    signal.addEventListener('abort', fail);
  });
}

/** A whole answer or NXDOMAIN, or undefined if this upstream gives neither before `signal` aborts. */
export async function exchange(
  upstream: Upstream,
  lookup: Lookup,
  signal: AbortSignal,
): Promise<Message | undefined> {
  const reachable = { ...upstream, address: withNamedScope(upstream.address) };
  for (const transport of upstream.tcpOnly ? [overTcp] : [overUdp, overTcp]) {
    let reply = await ask(transport, reachable, lookup, upstream.edns, signal);
    if (reply === 'not understood' && upstream.edns)
      reply = await ask(transport, reachable, lookup, false, signal);
    if (typeof reply !== 'object') return undefined;
    if (!(reply.flags & FLAG.truncated)) return reply;
  }
  return undefined;
}
