import type { JournalEvent } from '../../../core/journal/event.js';
import { MAX_EVENT_SERIES } from '../limits.js';
import type { Sample } from './exposition.js';

const OTHER = '(other)';

export type EventKind = Pick<JournalEvent, 'verdict' | 'action' | 'rule'>;

/** Any user can read the metrics, so no label holds a target, a program or a user. */
export class EventCounts {
  private readonly series = new Map<string, Sample>();

  add({ verdict, action, rule, count }: JournalEvent): void {
    const sample = this.sampleFor(verdict, action, rule) ?? this.sampleFor(verdict, OTHER, OTHER);
    if (sample) sample.value += count;
  }

  /** Starts these series at zero. Prometheus's increase() misses the first event of a series that starts at 1. */
  expect(kinds: EventKind[]): void {
    for (const { verdict, action, rule } of kinds) {
      // Half of the room is kept for events that do happen.
      if (this.series.size < MAX_EVENT_SERIES / 2) this.sampleFor(verdict, action, rule);
      else this.sampleFor(verdict, OTHER, OTHER);
    }
  }

  samples(): Sample[] {
    return [...this.series.values()];
  }

  private sampleFor(verdict: string, action: string, rule: string): Sample | undefined {
    const key = `${verdict}\0${action}\0${rule}`;
    if (!this.series.has(key) && (this.series.size < MAX_EVENT_SERIES || action === OTHER))
      this.series.set(key, { labels: { verdict, action, rule }, value: 0 });
    return this.series.get(key);
  }
}
