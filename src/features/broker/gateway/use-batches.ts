/** Hands uses to the daemon in batches, with a quota for each user, so that a flood costs others no event. */
import type { Use } from './protocol.js';

const BATCH_MS = 20;
const BATCH_USES = 256;
const WINDOW_MS = 1000;
export const USES_PER_WINDOW = 500;
const UNLISTED = '(too many requests to list)';

export class UseBatches {
  private readonly waiting: Use[] = [];
  /** For each user, the uses in the current window. */
  private readonly counts = new Map<number, number>();
  /** The uses beyond a quota, counted for each lease and verdict until the window ends. */
  private readonly unlisted = new Map<string, Use & { count: number }>();

  constructor(private readonly send: (uses: Use[]) => void) {}

  add(use: Use, user: number): void {
    if (this.counts.size === 0) setTimeout(() => this.endWindow(), WINDOW_MS);
    const count = (this.counts.get(user) ?? 0) + 1;
    this.counts.set(user, count);
    if (count > USES_PER_WINDOW) this.countUnlisted(use);
    else if (this.waiting.push(use) === 1) setTimeout(() => this.sendWaiting(), BATCH_MS);
  }

  /** Sends every use so far. */
  flush(): void {
    this.waiting.push(...this.unlisted.values());
    this.unlisted.clear();
    this.sendWaiting();
  }

  private sendWaiting(): void {
    while (this.waiting.length > 0) this.send(this.waiting.splice(0, BATCH_USES));
  }

  private endWindow(): void {
    this.counts.clear();
    this.flush();
  }

  private countUnlisted({ lease, secret, neighbourhood, pid, exe, upstream, refusal }: Use): void {
    const key = `${lease} ${neighbourhood} ${refusal !== undefined}`;
    const first = { lease, secret, neighbourhood, pid, exe, upstream, refusal, request: UNLISTED, count: 0 };
    const unlisted = this.unlisted.get(key) ?? first;
    unlisted.count++;
    this.unlisted.set(key, unlisted);
  }
}
