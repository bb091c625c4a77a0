/** Keeps the resolver running in a process without root, so that the daemon never parses DNS bytes. */
import type { QueryHooks } from './resolver/admissions.js';
import { type ChildOptions, ResolverChild } from './resolver/child.js';
import { MAX_MESSAGE_BYTES, RESTART_DELAY_MS } from './resolver/limits.js';
import type { ObservedAnswer, Protocol } from './resolver/protocol.js';
import type { Responder } from './resolver/serve.js';

export type { Asker, ObservedAnswer, Resolution } from './resolver/protocol.js';
export type ResolverOptions = ChildOptions;

export interface ResolverHooks extends QueryHooks {
  /** Called before `start` resolves, and after each restart, which may change the port. */
  listening(port: number): void;
}

export class ResolverProcess {
  private child: ResolverChild | undefined;
  private restartTimer: NodeJS.Timeout | undefined;
  private restartDelayMs = RESTART_DELAY_MS.first;
  private lastDecode: Promise<unknown> = Promise.resolve();
  private stopped = false;
  /** Where it last listened. */
  port = 0;

  private constructor(
    private readonly options: ResolverOptions,
    private readonly hooks: ResolverHooks,
  ) {}

  /** Rejects, and leaves nothing running, if the first start fails. */
  static async start(options: ResolverOptions, hooks: ResolverHooks): Promise<ResolverProcess> {
    const resolver = new ResolverProcess(options, hooks);
    await resolver.launch();
    return resolver;
  }

  /**
   * Reads a copy of a DNS answer: a UDP payload or one TCP segment. Calls resolve in order and never reject.
   * Undefined for garbage, and while the resolver is down or too far behind.
   */
  decodeAnswer(bytes: Buffer, protocol: Protocol): Promise<ObservedAnswer | undefined> {
    const answer = this.child?.decode(bytes.subarray(0, MAX_MESSAGE_BYTES), protocol);
    const inOrder = this.lastDecode.then(() => answer);
    this.lastDecode = inOrder;
    return inOrder;
  }

  /** Has it answer a query that came to another socket. No reply while it is down or too far behind. */
  readonly relay: Responder = async (bytes, source) => this.child?.relay(bytes, source);

  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.restartTimer);
    this.child?.kill('was stopped');
    await this.child?.ended;
  }

  /** Rejects if the process ends before it listens. From then on, its end leads to a restart. */
  private launch(): Promise<void> {
    return new Promise((resolve, reject) => {
      let listeningSince: number | undefined;
      const child = new ResolverChild(this.options, this.hooks, (port) => {
        try {
          this.hooks.listening(port);
          this.port = port;
          listeningSince = performance.now();
          resolve();
        } catch (error) {
          child.kill(`could not be put to use: ${(error as Error).message}`);
        }
      });
      this.child = child;
      void child.ended.then((reason) => {
        if (listeningSince === undefined) return reject(reason);
        const ranWell = performance.now() - listeningSince > RESTART_DELAY_MS.most;
        if (ranWell) this.restartDelayMs = RESTART_DELAY_MS.first;
        this.restartLater(reason);
      });
    });
  }

  private restartLater(reason: Error): void {
    if (this.stopped) return;
    const restart = () => this.launch().catch((error) => this.restartLater(error));
    this.restartTimer = setTimeout(restart, this.restartDelayMs);
    this.restartDelayMs = Math.min(2 * this.restartDelayMs, RESTART_DELAY_MS.most);
    this.hooks.failed(reason);
  }
}
