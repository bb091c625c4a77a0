/** Sends events to one destination in ordered batches. Each is sent, waiting, or counted as dropped. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JournalEvent } from '../../core/journal/event.js';
import { GATHER_MS, LAST_SEND_MS, MAX_RETRY_AFTER_MS, RETRY_MS } from './limits.js';
import { countOf, Outbox } from './outbox.js';

export interface Batch {
  /** Stays the same when the batch is retried. */
  id: string;
  events: JournalEvent[];
}

export type Delivery =
  /** `refused` of the batch's events were turned down for good. */
  | { kind: 'delivered'; refused: number; problem?: string }
  | { kind: 'try-again'; problem: string; afterMs?: number };

export interface Destination {
  /** The least time between two batches. */
  readonly pauseMs: number;
  /** A rejection means "try again". */
  deliver(batch: Batch): Promise<Delivery>;
  close(): void;
}

export class Sender {
  /** Numbers of events, repeats included. */
  readonly counts = { sent: 0, overflowed: 0, refused: 0 };
  /** What went wrong with the last batch. */
  problem: string | undefined;
  private readonly outbox = new Outbox();
  private batch: Batch | undefined;
  private sending: Promise<void> | undefined;
  private interruption = new AbortController();
  private state: 'open' | 'closing' | 'closed' = 'open';

  constructor(
    private destination: Destination,
    private readonly retryMs = RETRY_MS,
  ) {}

  waiting(): number {
    return this.outbox.count() + countOf(this.batch?.events ?? []);
  }

  add(event: JournalEvent): void {
    if (this.outbox.add(event)) this.sending ??= this.sendAll();
    else this.counts.overflowed += event.count;
  }

  /** Waiting events go to the new destination, so correcting a wrong address loses nothing. */
  redirect(destination: Destination): void {
    this.destination.close();
    this.destination = destination;
    this.interruption.abort();
  }

  /** Goes on sending for up to LAST_SEND_MS, and returns the number of events left unsent. */
  async close(): Promise<number> {
    this.state = 'closing';
    this.interruption.abort();
    await Promise.race([this.sending, sleep(LAST_SEND_MS, undefined, { ref: false })]);
    this.state = 'closed';
    this.destination.close();
    return this.waiting();
  }

  private async sendAll(): Promise<void> {
    await this.pause(GATHER_MS);
    for (let failures = 0; this.state !== 'closed' && (this.batch || !this.outbox.isEmpty); ) {
      this.batch ??= { id: randomUUID(), events: this.outbox.takeBatch() };
      const outcome = await this.destination
        .deliver(this.batch)
        .catch(({ message }: Error): Delivery => ({ kind: 'try-again', problem: message }));
      this.problem = outcome.problem;
      if (outcome.kind === 'delivered') {
        this.settle(this.batch, outcome.refused);
        failures = 0;
        await this.pause(this.destination.pauseMs);
      } else if (this.state === 'open') await this.pause(this.delayAfter(failures++, outcome.afterMs));
      else break;
    }
    this.sending = undefined;
  }

  /** A destination does not say which events it refused, so in a partial refusal each counts as one. */
  private settle({ events }: Batch, refusedEvents: number): void {
    const total = countOf(events);
    const refused = refusedEvents >= events.length ? total : refusedEvents;
    this.counts.refused += refused;
    this.counts.sent += total - refused;
    this.batch = undefined;
  }

  /** Returns a back-off with jitter, so that a fleet's machines do not all retry at once. */
  private delayAfter(failures: number, askedMs = 0): number {
    const { first, most } = this.retryMs;
    const backOff = Math.min(most, first * 2 ** failures) * (0.5 + Math.random() / 2);
    return Math.max(backOff, Math.min(askedMs, MAX_RETRY_AFTER_MS));
  }

  private async pause(ms: number): Promise<void> {
    if (this.state !== 'open') return;
    await sleep(ms, undefined, { signal: this.interruption.signal }).catch(() => {
      this.interruption = new AbortController();
    });
  }
}
