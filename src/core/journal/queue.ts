import { type Circumstances, type Profile, profileOf } from './act.js';
import { isActivity, type JournalEvent } from './event.js';
import { MAX_ACT_LENGTH, MAX_QUEUED_CHARACTERS, MAX_QUEUED_EVENTS, MAX_TEXT_LENGTH } from './limits.js';

export interface Entry {
  event: JournalEvent;
  timeMs: number;
  /** As JSON. */
  act?: string;
}

export interface Batch {
  entries: Entry[];
  profiles: Map<number, Profile>;
}

/** Keeps both ends, since the end of a path says the most. */
function shorten(text: string, most: number): string {
  if (text.length <= most) return text;
  const half = most / 2;
  return `${text.slice(0, half)}…${text.slice(1 - half)}`;
}

/** A copy, in which no text is longer than `most`. */
export function shortened(event: JournalEvent, most = MAX_TEXT_LENGTH): JournalEvent {
  return {
    ...event,
    action: shorten(event.action, most),
    target: shorten(event.target, most),
    rule: shorten(event.rule, most),
    because: event.because && shorten(event.because, most),
    detail: event.detail && shorten(event.detail, most),
    exe: shorten(event.exe, most),
  };
}

/** One event that the database refuses would take its whole batch with it. */
function isStorable({ event, timeMs }: Entry): boolean {
  const { count, pid, parentPid = 0, neighbourhood, uid, lineage } = event;
  return [timeMs, count, pid, parentPid, neighbourhood, uid, ...lineage].every(Number.isSafeInteger);
}

function entryFor(event: JournalEvent, { act }: Circumstances): Entry {
  const written = act && JSON.stringify(act);
  const fits = written && written.length <= MAX_ACT_LENGTH && event.target.length <= MAX_TEXT_LENGTH;
  return { event: shortened(event), timeMs: Date.parse(event.time), act: fits ? written : undefined };
}

class Quota {
  private events = 0;
  private characters = 0;

  take({ event: { target, exe, rule, because = '', detail = '' }, act = '' }: Entry): boolean {
    const characters = target.length + exe.length + rule.length + because.length + detail.length + act.length;
    if (this.events >= MAX_QUEUED_EVENTS || this.characters + characters > MAX_QUEUED_CHARACTERS)
      return false;
    this.events++;
    this.characters += characters;
    return true;
  }
}

/**
 * Events that wait to be written. Denials that differ only in time fold into the first, and add their
 * counts. Allowed acts arrive already folded, and have a quota separate from the denials'.
 */
export class EventQueue {
  private batch: Batch = { entries: [], profiles: new Map() };
  private readonly denials = new Map<string, JournalEvent>();
  private forDenials = new Quota();
  private forActivity = new Quota();

  get size(): number {
    return this.batch.entries.length;
  }

  /** False if the event was dropped. */
  add(event: JournalEvent, circumstances: Circumstances): boolean {
    const entry = entryFor(event, circumstances);
    if (!isStorable(entry)) return false;
    if (isActivity(event)) {
      if (!this.forActivity.take(entry)) return false;
    } else {
      const { time, count, ...identity } = entry.event;
      const key = JSON.stringify([identity, entry.act]);
      const earlier = this.denials.get(key);
      if (earlier) {
        earlier.count += count;
        return true;
      }
      if (!this.forDenials.take(entry)) return false;
      this.denials.set(key, entry.event);
    }
    const { entries, profiles } = this.batch;
    entries.push(entry);
    for (const around of circumstances.lineage ?? [])
      if (!profiles.has(around.id)) profiles.set(around.id, profileOf(around));
    return true;
  }

  takeAll(): Batch {
    const { batch } = this;
    this.batch = { entries: [], profiles: new Map() };
    this.denials.clear();
    this.forDenials = new Quota();
    this.forActivity = new Quota();
    return batch;
  }
}
