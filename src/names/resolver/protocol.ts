/**
 * What the daemon and the resolver's process say to each other, as lines of JSON. Node's own channel is
 * not used: it has no limit on length, and a malformed message on it throws where nothing can catch it.
 */
import { isIP } from 'node:net';
import type { Readable } from 'node:stream';
import { isHostName } from './host-name.js';
import { MAX_LINE_LENGTH, MAX_MESSAGE_BYTES, MAX_RECORDS, MAX_SEARCH_DOMAINS, MAX_TTL } from './limits.js';

export type Protocol = 'udp' | 'tcp';

/** A query's source, and its DNS id. */
export interface Asker {
  protocol: Protocol;
  address: string;
  port: number;
  id: number;
  /** The inode number of its network namespace, unless that is the host's. */
  network?: number;
}

export interface Address {
  address: string;
  /** In seconds: the least along the CNAME chain. It may be 0. */
  ttl: number;
}

export interface Resolution {
  /** As asked, in lower case and with no final dot. */
  name: string;
  /** Those reached through the CNAME chain from the name, and only those. */
  addresses: Address[];
}

export type ObservedAnswer = Resolution & { searchDomains: string[] };

export interface ResolverSettings {
  /** The first one that is free for UDP and TCP on every loopback is used. */
  ports: number[];
  uid?: number;
  /** Defaults to `uid`. */
  gid?: number;
  resolvConf?: string;
  upstreamPort?: number;
  tcpIdleMs?: number;
}

export type Verdict = 'proceed' | 'refuse' | 'fail';

export type DaemonMessage =
  | { kind: 'verdict'; query: number; verdict: Verdict }
  | { kind: 'decode'; base64: string; protocol: Protocol }
  /** A query that came to one of the daemon's sockets, in another network namespace. */
  | { kind: 'relay'; relay: number; base64: string; source: Omit<Asker, 'id'> };

export type ChildMessage =
  | { kind: 'listening'; port: number }
  | { kind: 'admit'; query: number; asker: Asker; name: string; searchDomains: string[] }
  /** Ends an admitted query. It carries no name or tree: the daemon uses those that it admitted. */
  | { kind: 'resolved'; query: number; addresses: Address[] }
  | { kind: 'decoded'; answer?: ObservedAnswer }
  | { kind: 'relayed'; relay: number; base64?: string };

function invalid(what: string): never {
  throw new Error(`invalid ${what}`);
}

function fields(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : invalid('object');
}

function integer(value: unknown, most = Number.MAX_SAFE_INTEGER): number {
  const valid = typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= most;
  return valid ? value : invalid('number');
}

function list<T>(value: unknown, most: number, item: (value: unknown) => T): T[] {
  return Array.isArray(value) && value.length <= most ? value.map(item) : invalid('list');
}

function hostName(value: unknown): string {
  return isHostName(value) ? value : invalid('name');
}

function ipAddress(value: unknown): string {
  return typeof value === 'string' && isIP(value) && !value.includes('%') ? value : invalid('address');
}

function addresses(value: unknown): Address[] {
  return list(value, MAX_RECORDS, fields).map(({ address, ttl }) => ({
    address: ipAddress(address),
    ttl: integer(ttl, MAX_TTL),
  }));
}

function asker({ protocol, address, port, id, network }: Record<string, unknown>): Asker {
  return {
    protocol: protocol === 'udp' || protocol === 'tcp' ? protocol : invalid('protocol'),
    address: ipAddress(address),
    port: integer(port, 0xffff),
    id: integer(id, 0xffff),
    ...(network !== undefined && { network: integer(network, 0xffff_ffff) }),
  };
}

function searchedName({ name, searchDomains }: Record<string, unknown>) {
  return { name: hostName(name), searchDomains: list(searchDomains, MAX_SEARCH_DOMAINS, hostName) };
}

/** Rebuilds the message from checked fields, and throws if any is wrong. */
export function parseChildMessage(line: string): ChildMessage {
  const message = fields(JSON.parse(line));
  const { kind } = message;
  switch (kind) {
    case 'listening':
      return { kind, port: integer(message.port, 0xffff) };
    case 'admit':
      return {
        kind,
        query: integer(message.query),
        asker: asker(fields(message.asker)),
        ...searchedName(message),
      };
    case 'resolved':
      return { kind, query: integer(message.query), addresses: addresses(message.addresses) };
    case 'decoded': {
      if (message.answer === undefined) return { kind };
      const answer = fields(message.answer);
      return { kind, answer: { ...searchedName(answer), addresses: addresses(answer.addresses) } };
    }
    case 'relayed': {
      const { base64 } = message;
      const isReply =
        base64 === undefined ||
        (typeof base64 === 'string' && Buffer.byteLength(base64, 'base64') <= MAX_MESSAGE_BYTES);
      return isReply ? { kind, relay: integer(message.relay), base64 } : invalid('reply');
    }
    default:
      return invalid('kind of message');
  }
}

export function toLine(message: DaemonMessage | ChildMessage): string {
  return `${JSON.stringify(message)}\n`;
}

/** Destroys the stream with an error if a line is too long or `onLine` throws. */
export function readLines(stream: Readable, onLine: (line: string) => void): void {
  let unfinished = '';
  stream.setEncoding('latin1').on('data', (chunk: string) => {
    const lines = (unfinished + chunk).split('\n');
    unfinished = lines.pop() ?? '';
    try {
      for (const line of lines) onLine(line);
      if (unfinished.length > MAX_LINE_LENGTH) invalid('length of line');
    } catch (error) {
      stream.destroy(error as Error);
    }
  });
}
