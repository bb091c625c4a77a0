/** Groups denials by rule, for `why` and for the summary of `run`. */
import { BoundedMap } from '../../base/bounded-map.js';
import { isAscii } from '../../base/bytes.js';
import type { StoredEvent } from '../../core/journal/event.js';
import { printable, terminalWidth } from '../../policy/diagnostics.js';

/** Beyond this many distinct acts the oldest are forgotten, though they stay in the total. */
const MAX_KEPT = 1000;

export interface RuleDenials {
  rule: string;
  because?: string;
  /** The latest event for each act, with `count` summed over its repeats. The most recent first. */
  acts: StoredEvent[];
}

export class Denials {
  count = 0;
  /** The neighbourhoods in which something was denied. */
  readonly neighbourhoods = new Set<number>();
  private readonly latest = new BoundedMap<string, StoredEvent>(MAX_KEPT);

  add(event: StoredEvent): void {
    const key = JSON.stringify([event.rule, event.action, event.target]);
    const count = event.count + (this.latest.get(key)?.count ?? 0);
    this.count += event.count;
    this.neighbourhoods.add(event.neighbourhood);
    this.latest.set(key, { ...event, count });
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

/** Returns as many characters from the front as fit in `width` columns. */
function leading(characters: string[], width: number): string[] {
  let used = 0;
  const end = characters.findIndex((character) => {
    used += terminalWidth(character);
    return used > width;
  });
  return end < 0 ? characters : characters.slice(0, end);
}

export function columnsOf(text: string): number {
  return isAscii(text) ? text.length : terminalWidth(text);
}

/** Returns printable text, cut in the middle to fit, since the end of a path says the most. */
export function fitted(text: string, width: number): string {
  const shown = printable(text);
  if (columnsOf(shown) <= width) return shown;
  const characters = [...shown];
  const head = Math.floor((width - 1) / 3);
  const tail = leading(characters.toReversed(), width - 1 - head).reverse();
  return `${leading(characters, head).join('')}…${tail.join('')}`;
}
