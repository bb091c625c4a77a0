/** The control socket's requests to the broker. None carries a secret's value. */
import type { Ending, StreamName } from '../broker/action/runner.js';
import type { Policy } from '../policy/model.js';
import type { Receipt } from '../receipts/receipt.js';
import type { Empty } from './protocol.js';

export interface Granted {
  leases: { id: number; secret: string; variables: [string, string][] }[];
  /** Why something that is meant for the caller will not work. */
  notes: string[];
}

export interface LeaseSummary {
  id: number;
  secret: string;
  neighbourhood: number;
  user: string;
  issuedAt: string;
  revoked: boolean;
}

export interface ActionSummary {
  name: string;
  /** Each with its JSON Schema. */
  args: Record<string, object>;
  user: string;
}

export interface SecretUse {
  secret: string;
  /** "gateway", or "action NAME". */
  by: string;
}

export interface BrokerRequests {
  /** With no names, all that is granted. */
  lease: { send: { secrets: string[] }; result: Granted };
  leases: { send: Empty; result: LeaseSummary[] };
  revoke: { send: { id: number }; result: LeaseSummary };
  actions: { send: Empty; result: ActionSummary[] };
  do: {
    send: { action: string; args: string[] };
    result: Ending & { receipt: Receipt | null };
    item: { stream: StreamName; base64: string };
  };
  environment: { send: Empty; result: Policy['environment'] };
  secretUses: { send: Empty; result: SecretUse[] };
  secretsChanged: { send: Empty; result: Empty };
}
