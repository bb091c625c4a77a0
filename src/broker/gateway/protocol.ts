/** What the daemon and the gateway's process say to each other. */
import type { SecretGrant } from '../../policy/model.js';

export const MAX_RECORDED_LENGTH = 512;

export type Route = Pick<SecretGrant, 'name' | 'upstream' | 'header' | 'allow' | 'ttlSeconds'>;

/** A lease as the gateway knows it. It lapses unless it is sent again within `lifeMs`. */
export interface Pass {
  lease: number;
  handle: string;
  secret: string;
  neighbourhood: number;
  lifeMs: number;
}

/** Applied in the order of its fields. */
export interface Update {
  /** Replaces all routes, and makes the gateway forget the values that it holds. */
  routes?: Route[];
  passes?: Pass[];
  endedHandles?: string[];
}

export interface Credential {
  value: string;
  /** PEM, in place of the system's authorities. */
  authorities?: string;
}

/** A request that bore a handle. It is noted before anything is sent on. */
export interface Use {
  /** Absent for a handle that is not known. */
  lease?: number;
  secret?: string;
  /** The caller's, or 0. */
  neighbourhood: number;
  pid: number;
  /** The method and the path, without the query. */
  request: string;
  refusal?: string;
}

export type DaemonMessage =
  | { kind: 'start'; ports: number[]; uid: number; update: Update }
  | { kind: 'update'; update: Update }
  /** Answered once all that came before has taken effect, and all uses so far are reported. */
  | { kind: 'sync'; id: number }
  | { kind: 'credential'; id: number; credential?: Credential; error?: string };

export type GatewayMessage =
  | { kind: 'listening'; port: number }
  | { kind: 'failed'; error: string }
  | { kind: 'synced'; id: number }
  | { kind: 'need'; id: number; secret: string }
  | { kind: 'uses'; uses: Use[] };

function isUse(value: unknown): value is Use {
  const { lease = 0, neighbourhood, pid, secret = '', request, refusal = '' } = (value ?? {}) as Partial<Use>;
  return (
    [lease, neighbourhood, pid].every(Number.isSafeInteger) &&
    [secret, request, refusal].every((text) => typeof text === 'string' && text.length <= MAX_RECORDED_LENGTH)
  );
}

/** The gateway parses what agents send, so the daemon does not take its word for a message's shape. */
export function isGatewayMessage(value: unknown): value is GatewayMessage {
  const message = value as GatewayMessage | null;
  switch (message?.kind) {
    case 'listening':
      return Number.isInteger(message.port);
    case 'failed':
      return typeof message.error === 'string';
    case 'synced':
      return Number.isInteger(message.id);
    case 'need':
      return Number.isInteger(message.id) && typeof message.secret === 'string';
    case 'uses':
      return Array.isArray(message.uses) && message.uses.every(isUse);
    default:
      return false;
  }
}
