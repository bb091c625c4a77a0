/** Shares the control socket among users: connections, bytes that are being received, and the daemon's time. */
import { BoundedMap } from '../base/bounded-map.js';
import { RateLimit } from '../base/rate-limit.js';
import { Turns } from '../base/turns.js';
import type { Caller } from '../kernel/membership.js';
import { Refusal } from './protocol.js';

export const CONNECTIONS = {
  user: 64,
  /** Once this many are open, each user may have only `fairShare`. */
  crowded: 512,
  fairShare: 4,
  all: 4096,
};
/** Bytes of requests that have not ended. Each connection may have `always`, whatever the others hold. */
export const UNREAD_BYTES = { always: 64 << 10, user: 8 << 20, all: 128 << 20 };
/**
 * A caller floods once it has had a request open for over half of the time, beyond a burst of 10 s. That
 * measures what it asks for. The time that it gets would also count against one whom a flood has slowed.
 */
const DEMAND = { burst: 10, perSecond: 0.5 };
/** While another user is asking too, a flooding caller pauses after each request, for so many times its length. */
const PAUSE = { times: 9, mostMs: 5000 };
const REMEMBERED_CALLERS = 4096;
/** A request that lasts longer is waiting for something, such as an action, and lets the next one start. */
const TURN_MS = 1000;
const RECENT_MS = 30_000;

interface Client {
  connections: number;
  bytes: number;
  turns: Turns;
}

/** One connection's claim on the quotas. */
export interface Claim {
  /** Throws if there is no room for this many more bytes. */
  receive(bytes: number): void;
  inTurn<Result>(work: () => Promise<Result>): Promise<Result>;
  release(): void;
}

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms).unref());

export class Quotas {
  private readonly clients = new Map<string, Client>();
  private readonly total = { connections: 0, bytes: 0 };
  private readonly demand = new RateLimit<string>(DEMAND);
  private readonly pausedUntil = new BoundedMap<string, number>(REMEMBERED_CALLERS);
  /** The last two users who asked, the latest first. */
  private recent: { uid: number; at: number }[] = [];

  /** Throws if the caller may not have another connection. */
  claim({ uid, neighbourhood }: Caller): Claim {
    // Tagged callers are counted separately, so that an agent cannot use up its user's share.
    const key = `${uid} ${neighbourhood !== undefined}`;
    const client = this.clients.get(key) ?? { connections: 0, bytes: 0, turns: new Turns() };
    const { total } = this;
    const most = total.connections < CONNECTIONS.crowded ? CONNECTIONS.user : CONNECTIONS.fairShare;
    if (client.connections >= most)
      throw new Refusal('cannot', `a user may have at most ${most} connections to the daemon`);
    if (total.connections >= CONNECTIONS.all)
      throw new Refusal('cannot', 'the daemon has too many connections');
    this.clients.set(key, client);
    for (const each of [client, total]) each.connections++;

    let held = 0;
    return {
      receive(bytes) {
        held += bytes;
        for (const each of [client, total]) each.bytes += bytes;
        if (
          held > UNREAD_BYTES.always &&
          (client.bytes > UNREAD_BYTES.user || total.bytes > UNREAD_BYTES.all)
        )
          throw new Refusal('cannot', 'too many large requests are waiting');
      },
      inTurn: (work) => this.inTurn(key, uid, client, work),
      release: () => {
        for (const each of [client, total]) {
          each.connections--;
          each.bytes -= held;
        }
        if (client.connections === 0) this.clients.delete(key);
      },
    };
  }

  private inTurn<Result>(
    key: string,
    uid: number,
    { turns }: Client,
    work: () => Promise<Result>,
  ): Promise<Result> {
    this.recent = [{ uid, at: performance.now() }, ...this.recent.filter((each) => each.uid !== uid)].slice(
      0,
      2,
    );
    return new Promise((resolve) => {
      void turns.take(async () => {
        const pauseMs = Math.max(0, (this.pausedUntil.get(key) ?? 0) - performance.now());
        if (pauseMs > 0) await sleep(pauseMs);
        const began = performance.now();
        const result = work();
        resolve(result);
        const charged = result
          .catch(() => {})
          .then(() => this.charge(key, uid, performance.now() - began, pauseMs));
        await Promise.race([charged, sleep(TURN_MS)]);
      });
    });
  }

  private charge(key: string, uid: number, workMs: number, pauseMs: number): void {
    const now = performance.now();
    this.demand.spend(key, (pauseMs + Math.min(workMs, PAUSE.mostMs)) / 1000);
    const isContended = this.recent.some((each) => each.uid !== uid && now - each.at < RECENT_MS);
    if (isContended && this.demand.isInDebt(key))
      this.pausedUntil.set(key, now + Math.min(PAUSE.times * workMs, PAUSE.mostMs));
  }
}
