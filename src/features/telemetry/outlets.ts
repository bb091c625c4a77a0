/** The destinations and the metrics that the settings switch on. */
import { isDeepStrictEqual } from 'node:util';
import { isActivity, type JournalEvent } from '../../core/journal/event.js';
import type { Settings } from '../../core/settings/settings.js';
import { Journald } from './journald.js';
import { metricsOf, type Readings } from './metrics/catalogue.js';
import { MetricsEndpoint } from './metrics/endpoint.js';
import { EventCounts } from './metrics/event-counts.js';
import { exposition } from './metrics/exposition.js';
import { Collector, type CollectorParts } from './otlp/collector.js';
import { type Destination, Sender } from './sender.js';

/** Drops are reported only this often, since each report is a line in the daemon's log. */
const DROPS_REPORTED_EVERY_MS = 10_000;

type DestinationName = 'journald' | 'otlp';

export interface OutletParts extends CollectorParts {
  readings(): Readings;
  /** Called with a problem for as long as it lasts, and then with undefined. */
  state(subject: string, problem: string | undefined): void;
  /** Called with a loss that has happened: the total of dropped events so far, or the metrics server. */
  dropped(subject: string, message: string): void;
}

export class Outlets {
  private events: Settings['events'] = { allowed: false, journald: false };
  private readonly senders = new Map<DestinationName, Sender>();
  private readonly reported = new WeakMap<Sender, { drops: number; at: number }>();
  private readonly counts = new EventCounts();
  private endpoint: MetricsEndpoint | undefined;

  constructor(private readonly parts: OutletParts) {}

  /** Resolves once the destinations that were switched off have sent what they could. */
  async configure({ events, metrics }: Pick<Settings, 'events' | 'metrics'>): Promise<void> {
    const before = this.events;
    this.events = events;
    if (!isDeepStrictEqual(metrics, this.endpoint?.address)) {
      this.endpoint?.close();
      const replaced = ({ message }: Error): void => this.parts.dropped('metrics restart', message);
      this.endpoint = metrics && new MetricsEndpoint(metrics, () => this.render(), replaced);
    }
    await Promise.all([
      events.journald !== before.journald &&
        this.route('journald', events.journald ? new Journald() : undefined),
      !isDeepStrictEqual(events.otlp, before.otlp) &&
        this.route('otlp', events.otlp && new Collector(events.otlp, this.parts)),
    ]);
  }

  add(event: JournalEvent): void {
    if (this.endpoint) this.counts.add(event);
    if (this.events.allowed || !isActivity(event))
      for (const sender of this.senders.values()) sender.add(event);
  }

  report(): void {
    this.parts.state('metrics', this.endpoint?.problem);
    for (const [name, sender] of this.senders) {
      this.parts.state(name, sender.problem);
      const { at = Number.NEGATIVE_INFINITY } = this.reported.get(sender) ?? {};
      if (performance.now() - at >= DROPS_REPORTED_EVERY_MS) this.reportDrops(name, sender);
    }
  }

  close(): Promise<void> {
    return this.configure({ events: { allowed: false, journald: false } });
  }

  private async route(name: DestinationName, destination: Destination | undefined): Promise<void> {
    const sender = this.senders.get(name);
    if (destination && sender) sender.redirect(destination);
    else if (destination) this.senders.set(name, new Sender(destination));
    else if (sender) {
      this.senders.delete(name);
      this.parts.state(name, undefined);
      this.reportDrops(name, sender, await sender.close());
    }
  }

  private reportDrops(name: DestinationName, sender: Sender, unsent = 0): void {
    const { overflowed, refused } = sender.counts;
    const drops = overflowed + refused + unsent;
    if (drops === (this.reported.get(sender)?.drops ?? 0)) return;
    this.reported.set(sender, { drops, at: performance.now() });
    const causes = Object.entries({
      'found the queue full': overflowed,
      refused,
      'left waiting at the end': unsent,
    });
    const parts = causes.flatMap(([cause, count]) => (count > 0 ? `${count} ${cause}` : []));
    this.parts.dropped(`${name} queue`, `events have been dropped: ${parts.join(', ')}`);
  }

  private render(): string {
    const { version } = this.parts;
    const readings = this.parts.readings();
    this.counts.expect(readings.possibleDenials);
    return exposition(
      metricsOf({ ...readings, version, events: this.counts.samples(), senders: [...this.senders] }),
    );
  }
}
