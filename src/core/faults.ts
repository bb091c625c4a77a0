/** What has gone wrong in the daemon, so that `status` can say so. A fault never stops enforcement. */
import type { Logger } from 'pino';
import { type Remedy, remedyFor } from './fault-remedies.js';

/** How long `status` shows a fault that has not come back. */
const SHOWN_MS = 10 * 60 * 1000;

export interface Fault extends Remedy {
  subject: string;
  message: string;
}

export class Faults {
  private readonly bySubject = new Map<string, { fault: Fault; until: number }>();

  constructor(private readonly log: Logger) {}

  /** A `lasting` fault is shown until it is cleared. A fault that repeats is logged once. */
  report(subject: string, error: Error, { lasting = false } = {}): void {
    if (this.bySubject.get(subject)?.fault.message !== error.message) this.log.error({ err: error }, subject);
    this.bySubject.set(subject, {
      fault: { subject, message: error.message, ...remedyFor(subject, error) },
      until: lasting ? Infinity : performance.now() + SHOWN_MS,
    });
  }

  clear(subject: string): void {
    this.bySubject.delete(subject);
  }

  attempt(subject: string, work: () => void): void {
    try {
      work();
      this.clear(subject);
    } catch (error) {
      this.report(subject, error as Error);
    }
  }

  current(): string[] {
    return this.details().map(({ subject, message }) => `${subject}: ${message}`);
  }

  details(): Fault[] {
    return [...this.bySubject.values()].flatMap(({ fault, until }) =>
      until > performance.now() ? fault : [],
    );
  }
}
