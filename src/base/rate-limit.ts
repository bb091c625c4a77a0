import { setTimeout } from 'node:timers/promises';
import { BoundedMap } from './bounded-map.js';

const REMEMBERED_KEYS = 4096;

/** A token bucket for each key. Work that is over the limit waits, and is not refused. */
export class RateLimit<Key> {
  private readonly buckets = new BoundedMap<Key, { tokens: number; at: number }>(REMEMBERED_KEYS);

  constructor(private readonly limit: { burst: number; perSecond: number }) {}

  /** Resolves once the key is out of debt. */
  async wait(key: Key): Promise<void> {
    const debt = -this.tokensOf(key);
    if (debt > 0) await setTimeout((1000 * debt) / this.limit.perSecond, undefined, { ref: false });
  }

  /** A debt never passes one token, so that waiting work cannot lock its key out for long. */
  spend(key: Key, tokens = 1): void {
    this.buckets.set(key, { tokens: Math.max(-1, this.tokensOf(key) - tokens), at: performance.now() });
  }

  private tokensOf(key: Key): number {
    const { burst, perSecond } = this.limit;
    const { tokens = burst, at = 0 } = this.buckets.get(key) ?? {};
    return Math.min(burst, tokens + ((performance.now() - at) / 1000) * perSecond);
  }
}
