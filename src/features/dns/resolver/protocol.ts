/** What the daemon and the resolver's process ask of each other. */
import { isIP } from 'node:net';
import * as v from 'valibot';
import { isHostName, isSpelledName } from './host-name.js';
import { MAX_MESSAGE_BYTES, MAX_RECORDS, MAX_SEARCH_DOMAINS, MAX_TTL } from './limits.js';

const upTo = (most: number) => v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(most));
const QUERY_ID = upTo(Number.MAX_SAFE_INTEGER);
const HOST_NAME = v.custom<string>(isHostName);
const SPELLED_NAME = v.custom<string>(isSpelledName);
const SEARCH_DOMAINS = v.pipe(v.array(HOST_NAME), v.maxLength(MAX_SEARCH_DOMAINS));
const IP_ADDRESS = v.custom<string>(
  (text) => typeof text === 'string' && isIP(text) > 0 && !text.includes('%'),
);
/** `ttl` is in seconds: the least along the CNAME chain. It may be 0. */
const ADDRESSES = v.pipe(
  v.array(v.object({ address: IP_ADDRESS, ttl: upTo(MAX_TTL) })),
  v.maxLength(MAX_RECORDS),
);

/** A query's source, and its DNS id. */
const ASKER = v.object({
  protocol: v.picklist(['udp', 'tcp']),
  address: IP_ADDRESS,
  port: upTo(0xffff),
  id: upTo(0xffff),
  /** The inode number of its network namespace, unless that is the host's. */
  network: v.optional(upTo(0xffff_ffff)),
});

export const ADMIT = v.object({
  query: QUERY_ID,
  asker: ASKER,
  name: HOST_NAME,
  searchDomains: SEARCH_DOMAINS,
});
/** A query that the resolver refuses by itself, for a `fault` in its name or its type. */
export const UNSERVED = v.object({
  asker: ASKER,
  name: SPELLED_NAME,
  fault: v.picklist(['name', 'type']),
  searchDomains: SEARCH_DOMAINS,
});
/** Ends an admitted query. It carries no name or tree: the daemon uses those that it admitted. */
export const RESOLVED = v.object({ query: QUERY_ID, addresses: ADDRESSES });

const fitsMessage = (base64: string): boolean => Buffer.byteLength(base64, 'base64') <= MAX_MESSAGE_BYTES;
/** Passes an admitted query on to Docker's server. */
export const ASK_DOCKER = v.object({ query: QUERY_ID, base64: v.pipe(v.string(), v.check(fitsMessage)) });
export const REPLIES = {
  decode: v.optional(v.object({ name: SPELLED_NAME, addresses: ADDRESSES, searchDomains: SEARCH_DOMAINS })),
  relay: v.optional(v.pipe(v.string(), v.check(fitsMessage))),
};

export type Asker = v.InferOutput<typeof ASKER>;
export type UnservedQuery = v.InferOutput<typeof UNSERVED>;
export type Unserved = Pick<UnservedQuery, 'name' | 'fault'>;
export type Protocol = Asker['protocol'];
export type Address = v.InferOutput<typeof ADDRESSES>[number];

export interface Resolution {
  /** As asked, in lower case and with no final dot. */
  name: string;
  /** Only the addresses that the name's CNAME chain leads to. */
  addresses: Address[];
}

export type ObservedAnswer = Resolution & { searchDomains: string[] };

export interface ResolverSettings {
  /** The resolver uses the first port that is free for UDP and TCP on every loopback. */
  ports: number[];
  /** The uid, and gid, to switch to after binding. */
  uid?: number;
  resolvConf?: string;
  upstreamPort?: number;
  tcpIdleMs?: number;
}

export type Verdict = 'proceed' | 'refuse' | 'fail';
/** An intercepted name is answered with this address. It is still looked up, for its other ports. */
export type StandIn = { address: string };
export type Route = { network: number[]; prefixLength: number; gateway: number[] };
/** A query may go on: with a stand-in, to other servers than the host's, or, given its `routes`, first to Docker's. */
export type Leave = { standIn?: StandIn; upstreams?: string[]; routes?: Route[] };

export type ResolverCalls = {
  decode(copy: { base64: string; protocol: Protocol }): ObservedAnswer | undefined;
  /** Answers a query that came to one of the daemon's sockets, in another network namespace. */
  relay(query: { base64: string; source: Omit<Asker, 'id'> }): Promise<string | undefined>;
};

export type DaemonCalls = {
  admit(query: v.InferOutput<typeof ADMIT>): Verdict | Leave;
  unserved(query: UnservedQuery): void;
  askDocker(question: v.InferOutput<typeof ASK_DOCKER>): Promise<string | undefined>;
  resolved(answer: v.InferOutput<typeof RESOLVED>): Verdict;
};
