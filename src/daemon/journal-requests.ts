import type { JournalRequests, LogRequest } from '../control/journal-requests.js';
import { type Exchange, type Handlers, scopeOf } from './exchange.js';
import { type Body, malformed, optional, text } from './request-bodies.js';

const LOG_PAGE = 500;

export function readLogRequest(body: Body): LogRequest {
  const since = optional(body.since, (value) => text(value, 'since'));
  if (since !== undefined && Number.isNaN(Date.parse(since))) throw malformed('since');
  return {
    since,
    verdict: optional(body.verdict, (value) => text(value, 'verdict')),
    follow: body.follow === true,
  };
}

async function streamLog({ daemon, caller, body, send, closed }: Exchange): Promise<Record<string, never>> {
  const { since, verdict, follow } = readLogRequest(body);
  const scope = scopeOf(daemon, caller);
  let wake = (): void => {};
  const stopListening = daemon.journal.onWritten(() => wake());
  closed.addEventListener('abort', () => wake());
  try {
    await daemon.catchUp();
    for (let after = 0; !closed.aborted; ) {
      const written = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const events = await daemon.journal.read({ ...scope, since, verdict, after, limit: LOG_PAGE });
      await send(events);
      after = events.at(-1)?.id ?? after;
      if (events.length === LOG_PAGE) continue;
      if (!follow) break;
      await written;
    }
    return {};
  } finally {
    stopListening();
  }
}

export const JOURNAL_REQUESTS: Handlers<keyof JournalRequests> = {
  log: { who: 'anyone', answer: streamLog },
};
