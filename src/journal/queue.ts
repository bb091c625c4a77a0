import type { JournalEvent } from './event.js';
import { MAX_QUEUED_CHARACTERS, MAX_QUEUED_EVENTS, MAX_TEXT_LENGTH } from './limits.js';

/** Keeps both ends, since the end of a path says the most. */
function shorten(text: string): string {
  if (text.length <= MAX_TEXT_LENGTH) return text;
  const half = MAX_TEXT_LENGTH / 2;
  return `${text.slice(0, half)}…${text.slice(1 - half)}`;
}

/** One event that the database refuses would take its whole batch with it. */
function isStorable({ time, count, pid, neighbourhood, uid, lineage }: JournalEvent): boolean {
  return [Date.parse(time), count, pid, neighbourhood, uid, ...lineage].every(Number.isSafeInteger);
}

/** Events that wait to be written. Those that differ only in time fold into the first, and add their counts. */
export class EventQueue {
  private readonly events = new Map<string, JournalEvent>();
  private characters = 0;

  get size(): number {
    return this.events.size;
  }

  /** False if the event was dropped. */
  add(event: JournalEvent): boolean {
    if (!isStorable(event)) return false;
    const identity = {
      verdict: event.verdict,
      action: shorten(event.action),
      target: shorten(event.target),
      rule: shorten(event.rule),
      because: event.because && shorten(event.because),
      detail: event.detail && shorten(event.detail),
      dryRun: event.dryRun,
      pid: event.pid,
      exe: shorten(event.exe),
      neighbourhood: event.neighbourhood,
      tags: [...event.tags],
      uid: event.uid,
      lineage: [...event.lineage],
    };
    const key = JSON.stringify(Object.values(identity));
    const earlier = this.events.get(key);
    if (earlier) {
      earlier.count += event.count;
      return true;
    }
    if (this.size >= MAX_QUEUED_EVENTS || this.characters + key.length > MAX_QUEUED_CHARACTERS) return false;
    this.characters += key.length;
    this.events.set(key, { time: event.time, count: event.count, ...identity });
    return true;
  }

  takeAll(): JournalEvent[] {
    const events = [...this.events.values()];
    this.events.clear();
    this.characters = 0;
    return events;
  }
}
