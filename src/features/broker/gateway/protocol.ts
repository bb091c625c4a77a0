/** What the daemon and the gateway's process say to each other. */
import * as v from 'valibot';
import type { SecretGrant } from '../../../policy/model.js';
import type { Authority } from '../intercept/certificates.js';

export const MAX_RECORDED_LENGTH = 512;
/** One HTTP request leaves at most this many requests for approval. */
export const MAX_ASKED = 4;

/** The gateway's copy of a lease. It expires unless the daemon sends it again within `lifeMs`. */
export interface Pass {
  lease: number;
  handle: string;
  secret: string;
  neighbourhood: number;
  /** The user whose quotas the holder's connections and events count against. */
  uid: number;
  lifeMs: number;
}

/** The gateway applies these fields in the order listed. */
export interface Update {
  /** Replaces all grants, and makes the gateway forget its values. With none, every pass ends. */
  grants?: SecretGrant[];
  authorities?: Authority[];
  /** The user whose own values have changed. */
  forgetFor?: number;
  passes?: Pass[];
  endedHandles?: string[];
}

export interface Credential {
  /** Absent if it was fetched for no user, to pass on requests that carry no handle. */
  value?: string;
  /** The proxy's `user:password`. */
  proxyLogin?: string;
  /** CA certificates in PEM, used in place of the system's. */
  authorities?: string;
}

export function cut<Text extends string | undefined>(text: Text): Text {
  return text?.slice(0, MAX_RECORDED_LENGTH) as Text;
}

const ID = v.pipe(v.number(), v.safeInteger());
const TEXT = v.pipe(v.string(), v.maxLength(MAX_RECORDED_LENGTH));

/** A request with a handle or for an intercepted host, or a signature. It is recorded once its status is known, or its client has left. */
export const USE = v.object({
  /** Absent for a handle that is not known, and for a request with none. */
  lease: v.optional(ID),
  secret: v.optional(TEXT),
  /** The caller's neighbourhood, or 0 for none. */
  neighbourhood: ID,
  pid: ID,
  exe: v.optional(TEXT),
  /** The method, the path without its query, and any operations or refs. */
  request: TEXT,
  refusal: v.optional(TEXT),
  upstream: v.optional(TEXT),
  /** The status that the client got. With `failure`, the gateway gave it in the upstream's place. */
  status: v.optional(ID),
  failure: v.optional(TEXT),
  /** How many requests this stands for, if not one. */
  count: v.optional(v.pipe(ID, v.minValue(1))),
});
export type Use = v.InferOutput<typeof USE>;
export type Outcome = Pick<Use, 'status' | 'failure'>;

export const WANTED_SECRET = v.object({ secret: TEXT, uid: v.optional(ID) });
export const CONNECTION = v.object({ neighbourhood: ID, host: TEXT, port: ID });
/** Requests outside a grant's `allow`, all of which need an approval. */
export const OVERSTEP = v.object({
  secret: TEXT,
  neighbourhood: ID,
  pid: ID,
  requests: v.pipe(v.array(TEXT), v.maxLength(MAX_ASKED)),
});
export type Overstep = v.InferOutput<typeof OVERSTEP>;

export interface Ports<Port = number> {
  plain: Port;
  tls: Port;
}

export interface GatewaySettings {
  /** Each server listens on the first of its ports that is free. */
  ports: Ports<number[]>;
  /** The path of the key agent's socket. */
  agentSocket: string;
  update: Update;
}

export type GatewayCalls = {
  update(update: Update): void;
  /** Answered once all that came before has taken effect, and all uses so far are reported. */
  sync(): void;
};

export type DaemonCalls = {
  credential(wanted: v.InferOutput<typeof WANTED_SECRET>): Credential;
  /** For each target of an ssh grant, the host's public keys in base64. */
  hostKeys(wanted: v.InferOutput<typeof WANTED_SECRET>): string[][];
  /** Whether the rules let the neighbourhood connect there itself. */
  mayConnect(connection: v.InferOutput<typeof CONNECTION>): boolean;
  /** Returns what to tell the client, or undefined if all is approved. */
  ask(overstep: Overstep): string | undefined;
  program(pid: number): string | undefined;
  uses(uses: Use[]): void;
};
