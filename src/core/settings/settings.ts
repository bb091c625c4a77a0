/** What an administrator can set (docs/reference/settings.md). No setting changes a verdict. */
import { MAX_JOURNAL_BYTES } from '../journal/limits.js';
import type { Retention } from '../journal/retention.js';

export const SETTINGS_VERSION = 1;

export interface OtlpSettings {
  /** Where logs are posted. The URL holds no secret. */
  url: string;
  /** A file of certificates to trust in place of the system's and Node's own. */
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
  receipts: { maxBytes: 512 * 1024 * 1024 },
  events: { allowed: false, journald: false },
};
