/**
 * The control socket. A client sends one line of JSON. The daemon answers with any number of
 * `item` lines, then one `result` or `error`.
 */
import type { Sighting } from '../classifier/sighting.js';
import type { Shortage } from '../kernel/abi.js';
import type { Declaration } from '../neighbourhoods/registry.js';
import type { Policy } from '../policy/model.js';
import type { BrokerRequests, Granted } from './broker-requests.js';
import type { ConfigRequests } from './config-requests.js';
import type { JournalRequests } from './journal-requests.js';
import type { PolicyRequests } from './policy-requests.js';
import type { ReceiptRequests } from './receipt-requests.js';

export const PROTOCOL_VERSION = 1;

/** What `when` sees of a command line. */
export const MAX_ARGUMENTS = 256;
export const MAX_ARGUMENT_LENGTH = 2048;

export interface PolicySummary {
  source: string;
  appliedAt: string;
  rules: { rule: string; mode: string }[];
}

export interface DaemonStatus {
  daemonPid: number;
  release: string;
  policy?: PolicySummary;
  dryRunPolicy?: PolicySummary;
  neighbourhoods: number;
  denied: number;
  wouldDeny: number;
  lostEvents: number;
  /** Allowed acts that were not recorded. */
  lostActivity: number;
  /** How often the kernel ran out of each thing, and failed closed. */
  shortages: Record<Shortage, number>;
  /** What is not working, in sentences. */
  faults: string[];
}

export interface TagSummary {
  name: string;
  source: string;
  /** These two are a learned tag's. */
  confidence?: number;
  evidence?: string[];
  /** It ends with the dry run. */
  dryRun?: true;
}

export interface NeighbourhoodSummary {
  id: number;
  parent: number | null;
  pid: number;
  exe: string;
  user: string;
  workspace: string | null;
  tags: TagSummary[];
  tasks: number;
  /** An enforced rule applies to it. */
  limited: boolean;
  /** False for a tag that is only shown: the kernel has no neighbourhood for it. */
  bound: boolean;
}

export type RunRequest = Declaration;

export type Empty = Record<string, never>;

export interface Requests
  extends BrokerRequests,
    ConfigRequests,
    JournalRequests,
    PolicyRequests,
    ReceiptRequests {
  status: { send: Empty; result: DaemonStatus };
  ps: { send: Empty; result: NeighbourhoodSummary[] };
  run: {
    send: RunRequest;
    result: { id: number; environment: Policy['environment']; enforced: boolean; granted?: Granted };
  };
  tag: {
    send: { pid: number; tag: string };
    result: { tag: string; neighbourhoods: number[]; limited: boolean };
  };
  untag: { send: { pid: number }; result: { processes: number } };
  record: { send: Empty; result: { cutShort: boolean }; item: 'ready' | Sighting };
  useModel: { send: { text?: string }; result: Empty };
  stop: { send: Empty; result: Empty };
}

export type RequestName = keyof Requests;
export type Item<Name extends RequestName> = Requests[Name] extends { item: infer Each } ? Each : never;

/** `usage` is the caller's mistake; `cannot` is the machine's or the daemon's; `no` is the policy's answer. */
export type RefusalKind = 'usage' | 'cannot' | 'no';

export class Refusal extends Error {
  constructor(
    readonly kind: RefusalKind,
    message: string,
  ) {
    super(message);
  }
}

export type Reply = { item: unknown } | { result: unknown } | { error: string; kind: RefusalKind };
