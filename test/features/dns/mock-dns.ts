/** A mock upstream and a client, on loopback. They use dns-packet, which the resolver's reader does not. */
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, isIPv6 } from 'node:net';
import dnsPacket, { type Answer, type DecodedPacket, type Packet, type RecordType } from 'dns-packet';
import { onTestFinished } from 'vitest';
import { FrameReader, frame } from '../../../src/features/dns/resolver/tcp-frames.js';

export type Reply = DecodedPacket & { rcode: string };
export interface Seen {
  bytes: Buffer;
  packet: DecodedPacket;
  name: string;
  protocol: 'udp' | 'tcp';
  port: number;
}
type Response = Packet | Buffer;
export type Behaviour = (seen: Seen) => Response | Response[] | Promise<Response>;

export const a = (name: string, data: string, ttl = 60): Answer => ({ type: 'A', name, data, ttl });
export const cname = (name: string, data: string, ttl = 60): Answer => ({ type: 'CNAME', name, data, ttl });
export const answerAll: Behaviour = ({ name }) => ({ answers: [a(name, '192.0.2.1')] });
export const silent: Behaviour = () => [];
export const decode = (bytes: Buffer) => dnsPacket.decode(bytes) as Reply;
export const dataOf = (reply: Reply) => reply.answers?.map((answer) => 'data' in answer && answer.data);
export const edns = (udpPayloadSize: number, more = {}) =>
  ({ type: 'OPT', name: '.', udpPayloadSize, ...more }) as Answer;

export function query(name: string, type = 'A', more: Packet = {}): Buffer {
  const questions = [{ name, type: type as RecordType }];
  return dnsPacket.encode({ id: 7, flags: dnsPacket.RECURSION_DESIRED, questions, ...more });
}

export async function mockUpstream(behaviour: Behaviour, address = '127.0.0.1', port = 0) {
  const seen: Seen[] = [];
  const handle = async (
    bytes: Buffer,
    from: Pick<Seen, 'protocol' | 'port'>,
    send: (bytes: Buffer) => void,
  ) => {
    const packet = dnsPacket.decode(bytes);
    const each = { bytes, packet, name: packet.questions?.[0]?.name ?? '', ...from };
    seen.push(each);
    const echo: Packet = { type: 'response', id: packet.id, questions: packet.questions };
    for (const response of [await behaviour(each)].flat()) {
      send(Buffer.isBuffer(response) ? response : dnsPacket.encode({ ...echo, ...response }));
    }
  };
  const tcp = createServer((socket) => {
    const frames = new FrameReader();
    socket.on('error', () => {});
    socket.on('data', (chunk) => {
      frames.push(chunk);
      const bytes = frames.next();
      if (bytes) void handle(bytes, { protocol: 'tcp', port: 0 }, (reply) => socket.write(frame(reply)));
    });
  });
  await once(tcp.listen(port, address), 'listening');
  const bound = (tcp.address() as AddressInfo).port;
  const udp = createSocket({ type: isIPv6(address) ? 'udp6' : 'udp4', recvBufferSize: 1 << 20 });
  udp.on('message', (bytes, from) => {
    void handle(bytes, { protocol: 'udp', port: from.port }, (reply) =>
      udp.send(reply, from.port, from.address),
    );
  });
  onTestFinished(() => {
    tcp.close();
    udp.close();
  });
  await once(udp.bind(bound, address), 'listening');
  return { port: bound, seen };
}

/** Sends each packet from one socket, and returns the first reply. */
export async function askUdp(port: number, packets: Buffer | Buffer[], address = '127.0.0.1') {
  const socket = createSocket(isIPv6(address) ? 'udp6' : 'udp4');
  for (const packet of [packets].flat()) socket.send(packet, port, address);
  const [bytes] = (await once(socket, 'message')) as [Buffer];
  const sourcePort = socket.address().port;
  socket.close();
  return { ...decode(bytes), bytes, sourcePort };
}

export async function openTcp(port: number, address = '127.0.0.1') {
  const socket = connect(port, address).on('error', () => {});
  const frames = new FrameReader();
  const replies: Reply[] = [];
  socket.on('data', (chunk) => {
    frames.push(chunk);
    for (let bytes = frames.next(); bytes; bytes = frames.next()) replies.push(decode(bytes));
  });
  const closed = new Promise<Reply[]>((resolve) => socket.on('close', () => resolve(replies)));
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  return { socket, replies, closed };
}

/** Sends all the queries at once, half-closes, and returns every reply. */
export async function askTcp(port: number, queries: Buffer[], address?: string): Promise<Reply[]> {
  const { socket, closed } = await openTcp(port, address);
  socket.end(Buffer.concat(queries.map(frame)));
  return closed;
}
