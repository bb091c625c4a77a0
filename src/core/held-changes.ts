/** A change to a file that has no effect until a person trusts it. Each one is shown as a request. */
import type { Bytes } from '../base/bytes.js';
import type { Caller } from '../kernel/membership.js';

export interface HeldChange {
  path: Bytes;
  /** The user who may trust it. */
  uid: number;
  /** Of all that `lines` show. */
  digest: string;
  /** What trusting it would let through. */
  lines: string[];
  /** Why it waits. */
  rule: string;
  /** The neighbourhood that wrote the file or was refused it, and its program, where they are known. */
  neighbourhood?: number;
  exe?: string;
  /** Throws a refusal if the file no longer has this digest. */
  accept(by: Caller): Promise<void>;
  discard(): void;
}

export interface Holder {
  held(): HeldChange[];
}
