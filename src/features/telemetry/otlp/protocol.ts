/** The messages between the daemon and the exporter's process. */
import * as v from 'valibot';
import type { Batch } from '../sender.js';
import type { Source } from './logs.js';

export interface Posting {
  url: string;
  headers: Record<string, string>;
  /** CA certificates, in PEM. */
  ca?: string;
  source: Source;
  batch: Batch;
}

const COUNT = v.fallback(v.pipe(v.number(), v.safeInteger(), v.minValue(0)), 0);

/** Holds no text from the collector, which could echo a secret header. */
export const ANSWER = v.object({
  /** The HTTP status, or 0 if no response came. */
  status: COUNT,
  /** Node's error code if no response came, such as ECONNREFUSED. */
  code: v.fallback(v.pipe(v.string(), v.regex(/^[A-Z][A-Z\d_]{0,63}$/)), 'no reason given'),
  retryAfterMs: COUNT,
  /** The records that the collector rejected in a partial success. */
  rejected: COUNT,
  isWebPage: v.fallback(v.boolean(), false),
});
export type Answer = v.InferOutput<typeof ANSWER>;

export type ExporterCalls = { post(posting: Posting): Answer };
