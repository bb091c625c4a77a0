/** Between the daemon and the exporter's process. */
import type { Batch } from '../sender.js';
import type { Source } from './logs.js';

export interface Posting {
  url: string;
  headers: Record<string, string>;
  /** In PEM. */
  ca?: string;
  source: Source;
  batch: Batch;
}

/** It has none of the collector's words, which may repeat a header. */
export interface Answer {
  /** HTTP's, or 0 if none came. */
  status: number;
  /** Node's name for why none came, such as ECONNREFUSED. */
  code?: string;
  retryAfterMs?: number;
  /** Of a partial success. */
  rejected?: number;
}

export function checkedAnswer(message: unknown): Required<Answer> {
  const { status, code, retryAfterMs, rejected } = (message ?? {}) as Partial<Answer>;
  const count = (value: unknown): number => (Number.isSafeInteger(value) ? Math.max(0, value as number) : 0);
  return {
    status: count(status),
    code: typeof code === 'string' && /^[A-Z][A-Z\d_]{0,63}$/.test(code) ? code : 'no reason given',
    retryAfterMs: count(retryAfterMs),
    rejected: count(rejected),
  };
}
