import type { JournalRequests, LogRequest, Selection, WhyRequest } from '../control/journal-requests.js';
import type { Empty } from '../control/protocol.js';
import type { JournalFilter } from '../journal/event.js';
import type { Gaps } from '../journal/record.js';
import { treeOf } from '../neighbourhoods/neighbourhood.js';
import { type Exchange, type Handlers, scopeOf } from './exchange.js';
import { type Body, malformed, optional, text } from './request-bodies.js';

/** The last event that each neighbourhood's hook was given. */
const told = new Map<number, number>();

function time(value: unknown, field: string): string {
  const written = text(value, field);
  if (Number.isNaN(Date.parse(written))) throw malformed(field);
  return written;
}

export function readSelection(body: Body): Selection {
  return {
    since: optional(body.since, (value) => time(value, 'since')),
    until: optional(body.until, (value) => time(value, 'until')),
    tag: optional(body.tag, (value) => text(value, 'tag')),
    neighbourhood: optional(body.neighbourhood, (value) => {
      if (!Number.isSafeInteger(value)) throw malformed('neighbourhood');
      return value as number;
    }),
  };
}

export function readLogRequest(body: Body): LogRequest {
  return {
    ...readSelection(body),
    verdict: optional(body.verdict, (value) => text(value, 'verdict')),
    rule: optional(body.rule, (value) => text(value, 'rule')),
    all: body.all === true,
    follow: body.follow === true,
  };
}

export function readWhyRequest(body: Body): WhyRequest {
  return { since: time(body.since, 'since'), untold: body.untold === true };
}

/** Gives the id of the last event that it looked at. */
async function sendEvents({ daemon, send, closed }: Exchange, filter: JournalFilter): Promise<number> {
  const stretch = await daemon.journal.stretch(filter);
  for await (const events of daemon.journal.events(filter, stretch)) {
    if (closed.aborted) break;
    if (events.length > 0) await send(events);
  }
  return Math.max(stretch.after, stretch.last);
}

async function streamLog(exchange: Exchange): Promise<Empty> {
  const { daemon, caller, body, closed } = exchange;
  const { follow, all, ...wanted } = readLogRequest(body);
  const filter = {
    ...wanted,
    ...scopeOf(daemon, caller),
    withoutActivity: !all && wanted.verdict === undefined,
  };
  let wake = (): void => {};
  const stopListening = daemon.journal.onWritten(() => wake());
  closed.addEventListener('abort', () => wake());
  try {
    await daemon.catchUp();
    for (let after = 0; !closed.aborted; ) {
      const written = new Promise<void>((resolve) => {
        wake = resolve;
      });
      after = await sendEvents(exchange, { ...filter, after });
      if (!follow) break;
      await written;
    }
    return {};
  } finally {
    stopListening();
  }
}

/** Inside a neighbourhood, the caller's denials are its tree's, whether or not that is limited. */
async function streamOwnDenials(exchange: Exchange): Promise<Empty> {
  const { daemon, caller, body } = exchange;
  const { since, untold } = readWhyRequest(body);
  await daemon.catchUp();
  const own = daemon.registry.get(caller.neighbourhood);
  const filter = { ...scopeOf(daemon, caller), since, withoutActivity: true };
  if (!untold) {
    await sendEvents(exchange, { ...filter, neighbourhood: own && treeOf(own) });
  } else if (own) {
    for (const id of told.keys()) if (!daemon.registry.has(id)) told.delete(id);
    told.set(
      own.id,
      await sendEvents(exchange, { ...filter, neighbourhood: own.id, after: told.get(own.id) }),
    );
  }
  return {};
}

async function streamRecord({ daemon, caller, body, send, closed }: Exchange): Promise<Gaps> {
  const { journal, pump } = daemon;
  const filter = { ...readSelection(body), ...scopeOf(daemon, caller) };
  await daemon.catchUp();
  for await (const item of journal.record(filter, body.brief === true)) {
    if (closed.aborted) break;
    await send([item]);
  }
  return {
    lostEvents: pump.lost(),
    lostActivity: pump.lostActivity(),
    prunedUntil: await journal.prunedUntil(filter),
  };
}

export const JOURNAL_REQUESTS: Handlers<keyof JournalRequests> = {
  log: { who: 'anyone', answer: streamLog },
  why: { who: 'anyone', answer: streamOwnDenials },
  history: { who: 'anyone', answer: streamRecord },
};
