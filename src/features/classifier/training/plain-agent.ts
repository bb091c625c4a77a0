/**
 * Every agent in the corpus has a long system prompt, and most run git before they ask anything. Neither
 * makes an agent, so each run is also trained on without them.
 */
import type { Recording } from '../recording.js';
import type { SensorEvent } from '../sensor-event.js';

const SHORT_PROMPT_BYTES = 4000;

/** What each event adds to its connection's bytes sent. */
function increments(events: SensorEvent[]): number[] {
  const totals = new Map<number, number>();
  return events.map(({ connection, sent }) => {
    const increment = Math.max(0, sent - (totals.get(connection) ?? 0));
    if (increment > 0) totals.set(connection, sent);
    return increment;
  });
}

function withShortPrompt(events: SensorEvent[]): SensorEvent[] {
  const added = increments(events);
  const prompt = added.reduce(
    (least, each) => (each > SHORT_PROMPT_BYTES ? Math.min(least, each) : least),
    Infinity,
  );
  const removed = new Map<number, number>();
  return events.map((each, index) => {
    const requests = Math.floor((added[index] as number) / prompt);
    const total =
      (removed.get(each.connection) ?? 0) + (requests && requests * (prompt - SHORT_PROMPT_BYTES));
    removed.set(each.connection, total);
    return each.sent > 0 ? { ...each, sent: each.sent - total } : each;
  });
}

/** Returns the processes that the agent started before its first large request, and their descendants. */
function startedBeforehand(events: SensorEvent[]): Set<number> {
  const isLarge = ({ sent }: SensorEvent): boolean => sent > SHORT_PROMPT_BYTES;
  const first = events.findIndex(isLarge);
  const talkers = new Set(events.filter(isLarge).map(({ pid }) => pid));
  const early = new Set<number>();
  for (const [index, { kind, pid, parent }] of events.entries())
    if (kind === 'fork' && ((index < first && talkers.has(parent)) || early.has(parent))) early.add(pid);
  return early;
}

export function asPlainAgent(recording: Recording): Recording {
  const early = startedBeforehand(recording.events);
  const kept = (events: SensorEvent[]): SensorEvent[] => events.filter(({ pid }) => !early.has(pid));
  return {
    ...recording,
    events: kept(withShortPrompt(recording.events)),
    toolResults: recording.toolResults?.map((count) => kept(recording.events.slice(0, count)).length),
  };
}
