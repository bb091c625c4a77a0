/** The control socket's requests that read the journal. */
import type { StoredEvent } from '../journal/event.js';
import type { Empty } from './protocol.js';

export interface LogRequest {
  since?: string;
  verdict?: string;
  follow: boolean;
}

export interface JournalRequests {
  log: { send: LogRequest; result: Empty; item: StoredEvent };
}
