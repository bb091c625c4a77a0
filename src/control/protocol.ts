/**
 * The control socket. A client sends one line of JSON. The daemon answers with any number of
 * `item` lines, then one `result` or `error`.
 */

export const PROTOCOL_VERSION = 1;

/** While it works on a request, the daemon sends a space this often, which JSON ignores. */
export const HEARTBEAT_MS = 5000;

/** `usage` is the caller's mistake, `cannot` the machine's or the daemon's, and `no` the policy's answer. */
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
