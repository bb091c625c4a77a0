/** What the daemon and the gateway's process say to each other. */
import * as v from 'valibot';
import type { SecretGrant } from '../../../policy/model.js';

export const MAX_RECORDED_LENGTH = 512;

export type Route = Pick<SecretGrant, 'name' | 'upstream' | 'header' | 'allow' | 'ttlSeconds'>;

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
  /** Replaces all routes, and makes the gateway forget its values. With none, every pass ends. */
  routes?: Route[];
  passes?: Pass[];
  endedHandles?: string[];
}

export interface Credential {
  value: string;
  /** CA certificates in PEM, used in place of the system's. */
  authorities?: string;
}

const ID = v.pipe(v.number(), v.safeInteger());
const TEXT = v.pipe(v.string(), v.maxLength(MAX_RECORDED_LENGTH));

/** A request that carried a handle. It is recorded once its status is known, or its client has left. */
export const USE = v.object({
  /** Absent for a handle that is not known. */
  lease: v.optional(ID),
  secret: v.optional(TEXT),
  /** The caller's neighbourhood, or 0 for none. */
  neighbourhood: ID,
  pid: ID,
  exe: v.optional(TEXT),
  /** The method and the path, without the query. */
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

export interface GatewaySettings {
  /** The gateway listens on the first of these ports that is free. */
  ports: number[];
  update: Update;
}

export type GatewayCalls = {
  update(update: Update): void;
  /** Answered once all that came before has taken effect, and all uses so far are reported. */
  sync(): void;
};

export type DaemonCalls = {
  credential(secret: string): Credential;
  program(pid: number): string | undefined;
  uses(uses: Use[]): void;
};
