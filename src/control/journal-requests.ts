/** The control socket's requests that read the journal. */
import type { StoredEvent } from '../journal/event.js';
import type { Gaps, RecordedNeighbourhood } from '../journal/record.js';
import type { Empty } from './protocol.js';

/** Times are ISO 8601. */
export interface Selection {
  since?: string;
  until?: string;
  tag?: string;
  /** That one, or one nested in it. */
  neighbourhood?: number;
}

export interface LogRequest extends Selection {
  /** Without this or `all`, allowed acts are left out. */
  verdict?: string;
  all?: boolean;
  rule?: string;
  follow: boolean;
}

export interface WhyRequest {
  since: string;
  /** Only what no such request from the caller's neighbourhood has been given yet. */
  untold: boolean;
}

export type RecordItem = { neighbourhoods: RecordedNeighbourhood[] } | { rows: string };

export interface JournalRequests {
  log: { send: LogRequest; result: Empty; item: StoredEvent };
  why: { send: WhyRequest; result: Empty; item: StoredEvent };
  history: { send: Selection & { brief?: boolean }; result: Gaps; item: RecordItem };
}
