/** What an administrator can set beside the policy. None of it changes a verdict. docs/fleet.md describes the file. */
import { MAX_JOURNAL_BYTES } from '../journal/limits.js';
import type { Retention } from '../journal/retention.js';
import { MAX_STORE_BYTES } from '../receipts/limits.js';

export const SETTINGS_VERSION = 1;

export interface OtlpSettings {
  /** Where logs are posted. It holds no secret. */
  url: string;
  /** A file of certificates to trust in place of Node's own. */
  ca?: string;
}

export interface ListenAddress {
  host: string;
  port: number;
}

export interface Settings {
  journal: Retention;
  receipts: Retention;
  /** With `allowed`, allowed acts are sent too. */
  events: { allowed: boolean; journald: boolean; otlp?: OtlpSettings };
  metrics?: ListenAddress;
}

/** An upgrade must delete nothing, so no later release may lower a size here, or add an age. */
export const DEFAULT_SETTINGS: Settings = {
  journal: { maxBytes: MAX_JOURNAL_BYTES },
  receipts: { maxBytes: MAX_STORE_BYTES },
  events: { allowed: false, journald: false },
};
