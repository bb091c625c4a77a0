/** Restarts a helper that has ended: at the next call or, after `keep`, on its own. */
import type { Calls } from './channel.js';
import type { Helper } from './helper.js';

const LIVENESS_MS = 60_000;
const PINGS_PER_DEADLINE = 4;

export interface SupervisorOptions {
  /** The pause after a failure. It doubles each time, and starts over once a helper has run for `most`. */
  backOffMs?: { first: number; most: number };
  /** How long a kept helper may take to answer a ping. */
  pingDeadlineMs?: number;
  /** Called once each new helper is `running`. */
  launched?(): void;
  failed?(error: Error): void;
}

export class Supervisor<Remote extends Calls> {
  running: Helper<Remote> | undefined;
  private failures = 0;
  private pause: { until: number; cause: Error } | undefined;
  private restart: NodeJS.Timeout | undefined;
  /** Set while the helper is kept running. */
  private liveness: NodeJS.Timeout | undefined;

  constructor(
    private readonly start: () => Helper<Remote>,
    private readonly options: SupervisorOptions = {},
  ) {}

  /** Calls the running helper, or a new one. During a pause, it rejects with the last failure. */
  readonly call: Helper<Remote>['call'] = async (...call): Promise<never> =>
    this.get().call(...call) as never;

  get(): Helper<Remote> {
    if (this.running) return this.running;
    if (this.pause && performance.now() < this.pause.until) throw this.pause.cause;
    return this.launch();
  }

  /** Starts a helper now if none runs, and from then on replaces one that ends or hangs. Never throws. */
  keep(): void {
    clearTimeout(this.restart);
    const { pingDeadlineMs = LIVENESS_MS } = this.options;
    const ping = () => this.running?.checkLiveness(pingDeadlineMs);
    this.liveness ??= setInterval(ping, pingDeadlineMs / PINGS_PER_DEADLINE).unref();
    try {
      if (!this.running) this.launch();
    } catch (error) {
      this.backOff(error as Error, 0);
    }
  }

  async stop(): Promise<void> {
    const { running } = this;
    clearTimeout(this.restart);
    clearInterval(this.liveness);
    this.running = this.liveness = undefined;
    await running?.stop();
  }

  private launch(): Helper<Remote> {
    const [helper, began] = [this.start(), performance.now()];
    this.running = helper;
    helper.onEnd((failure) => {
      if (this.running !== helper) return;
      this.running = undefined;
      this.backOff(failure, performance.now() - began);
    });
    this.options.launched?.();
    return helper;
  }

  private backOff(cause: Error, ranMs: number): void {
    const { first = 0, most = 0 } = this.options.backOffMs ?? {};
    if (ranMs > most) this.failures = 0;
    const pauseMs = Math.min(most, first * 2 ** this.failures++);
    this.pause = { until: performance.now() + pauseMs, cause };
    if (this.liveness) this.restart = setTimeout(() => this.keep(), pauseMs);
    this.options.failed?.(cause);
  }
}
