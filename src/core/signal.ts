import type { Faults } from './faults.js';

/** An event with any number of listeners. A listener that throws becomes a fault under its subject. */
export class Signal<Values extends unknown[] = []> {
  private readonly listeners: ((...values: Values) => void)[] = [];

  constructor(private readonly faults: Faults) {}

  on(subject: string, listener: (...values: Values) => void): void {
    this.listeners.push((...values) => this.faults.attempt(subject, () => listener(...values)));
  }

  emit(...values: Values): void {
    for (const listener of this.listeners) listener(...values);
  }
}
