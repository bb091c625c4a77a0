import type { Empty } from './protocol.js';

export interface PolicyRequest {
  text: string;
  /** The file's name, for `status`. */
  source: string;
  dryRun: boolean;
}

export interface PolicyRequests {
  preview: { send: PolicyRequest; result: { lines: string[]; loosens: boolean } };
  apply: { send: PolicyRequest; result: { endedDryRun: boolean; changed: boolean } };
  /** Loads what is stored again. `loaded` is false if nothing is. */
  reload: { send: Empty; result: { loaded: boolean } };
  endDryRun: { send: Empty; result: Empty };
}
