import type { ConfigRow } from '../config-store/inventory.js';
import type { RecordedChange } from '../config-store/records.js';
import type { Bytes } from '../policy/model.js';

/** A file or a directory, by its real name. Only root may act for another user. */
export interface ConfigTarget {
  path: Bytes;
  isDirectory: boolean;
  /** That of an agent which began there. */
  workspace?: Bytes;
  uid?: number;
}

export interface ChangeRow extends Omit<RecordedChange, 'before' | 'after'> {
  file: string;
  before: unknown;
  after: unknown;
  writer: string;
}

export interface ConfigRequests {
  /** `cut` says that a limit left some files out. */
  configList: { send: ConfigTarget; result: { cut: boolean }; item: ConfigRow };
  /** Each digest is of the entries that the person was shown. */
  configTrust: {
    send: { files: { path: Bytes; digest: string }[]; uid?: number };
    result: { files: string[] };
  };
  configUntrust: { send: { path: Bytes }; result: { files: string[] } };
  configHistory: { send: { path?: Bytes; since?: string }; result: Record<string, never>; item: ChangeRow };
}
