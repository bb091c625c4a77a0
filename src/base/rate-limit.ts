import { setTimeout } from 'node:timers/promises';
import { BoundedMap } from './bounded-map.js';

const REMEMBERED_KEYS = 4096;

/** A token bucket for each key. */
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

  isInDebt(key: Key): boolean {
    return this.tokensOf(key) < 0;
  }

  /** Spends a token and returns 0, or else returns the seconds until there is one. */
  take(key: Key): number {
    const lacking = 1 - this.tokensOf(key);
    if (lacking > 0) return lacking / this.limit.perSecond;
    this.spend(key);
    return 0;
  }

  private tokensOf(key: Key): number {
    const { burst, perSecond } = this.limit;
    const { tokens = burst, at = 0 } = this.buckets.get(key) ?? {};
    return Math.min(burst, tokens + ((performance.now() - at) / 1000) * perSecond);
  }
}
