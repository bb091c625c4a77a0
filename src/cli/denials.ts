/** Denials by rule, as `why` and the summary of `run` tell them. */
import type { StoredEvent } from '../journal/event.js';
import { printable } from '../policy/diagnostics.js';

/** Beyond this the oldest are forgotten, though they stay in the counts. */
const MAX_KEPT = 1000;

export interface RuleDenials {
  rule: string;
  because?: string;
  /** The latest event for each act, with the count of all. The most recent first. */
  acts: StoredEvent[];
}

export class Denials {
  count = 0;
  private readonly latest = new Map<string, StoredEvent>();

  add(event: StoredEvent): void {
    const key = JSON.stringify([event.rule, event.action, event.target]);
    const count = event.count + (this.latest.get(key)?.count ?? 0);
    this.count += event.count;
    this.latest.delete(key);
    this.latest.set(key, { ...event, count });
    if (this.latest.size > MAX_KEPT) this.latest.delete(this.latest.keys().next().value as string);
  }

  /** The most recent first. */
  byRule(): RuleDenials[] {
    const rules = new Map<string, RuleDenials>();
    for (const event of [...this.latest.values()].reverse()) {
      const { rule, because } = event;
      // The guards share one rule, and each has its own reason.
      const key = JSON.stringify([rule, because]);
      const group = rules.get(key) ?? { rule, because, acts: [] };
      rules.set(key, group);
      group.acts.push(event);
    }
    return [...rules.values()];
  }
}

/** Printable, and cut in the middle, since the end of a path says the most. */
export function fitted(text: string, width: number): string {
  const characters = [...printable(text)];
  if (characters.length <= width) return characters.join('');
  const head = Math.floor((width - 1) / 3);
  return `${characters.slice(0, head).join('')}…${characters.slice(head + 1 - width).join('')}`;
}
