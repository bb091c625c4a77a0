/** The daemon's end of the receipts' thread. If the thread dies, a later request starts another. */
import { Worker } from 'node:worker_threads';
import type { Retention } from '../journal/retention.js';
import type { Query, QueryName } from './queries.js';
import type { Reply, Request, WorkerSettings } from './worker.js';

const RESTART_DELAY_MS = 10_000;

export class ReceiptWorker {
  private worker: Worker | undefined;
  private death: { error: Error; at: number } | undefined;
  private readonly waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  private lastNumber = 0;

  constructor(
    private readonly settings: WorkerSettings,
    private readonly failed: (error: Error, lost: number) => void,
  ) {}

  request(request: Request): Promise<unknown> {
    if (this.death && performance.now() - this.death.at < RESTART_DELAY_MS)
      return Promise.reject(this.death.error);
    return new Promise((resolve, reject) => {
      this.worker ??= this.startWorker();
      const call = ++this.lastNumber;
      this.worker.postMessage({ call, request });
      this.waiting.set(call, { resolve, reject });
    });
  }

  /** Asks for each page once `send` has dealt with the one before. Undefined if `closed` cut it short. */
  async query(
    name: QueryName,
    query: Query,
    send: (items: unknown[]) => Promise<void>,
    closed: AbortSignal,
  ): Promise<unknown> {
    const cursor = ++this.lastNumber;
    await this.request({ kind: 'begin', cursor, name, query });
    try {
      while (!closed.aborted) {
        const page = (await this.request({ kind: 'next', cursor })) as IteratorResult<unknown[]> | undefined;
        if (!page) throw new Error("the receipts' thread was restarted; try again");
        if (page.done) return page.value;
        if (page.value.length > 0) await send(page.value);
      }
      return undefined;
    } finally {
      this.request({ kind: 'end', cursor }).catch(() => {});
    }
  }

  retain(retention: Retention): void {
    this.settings.retention = retention;
    // A thread that dies first leaves it to the next, which starts with it.
    if (this.worker) this.request({ kind: 'retain', retention }).catch(() => {});
  }

  async close(): Promise<void> {
    if (!this.worker) return;
    await this.request({ kind: 'close' }).catch(() => {});
    await this.worker?.terminate();
  }

  private startWorker(): Worker {
    let reason = 'its thread ended';
    return new Worker(new URL('./worker.js', import.meta.url), { workerData: this.settings, execArgv: [] })
      .on('message', (reply: Reply) => this.receive(reply))
      .on('error', (error: NodeJS.ErrnoException) => {
        // SQLite's errors cross from the thread with only their code.
        reason = error.message ?? error.code;
      })
      .on('exit', () => {
        const error = new Error(`cannot use ${this.settings.file}: ${reason}`);
        this.worker = undefined;
        this.death = { error, at: performance.now() };
        for (const { reject } of this.waiting.values()) reject(error);
        this.waiting.clear();
      });
  }

  private receive(reply: Reply): void {
    if ('fault' in reply) {
      this.failed(new Error(reply.fault), reply.lost);
      return;
    }
    const call = this.waiting.get(reply.call);
    this.waiting.delete(reply.call);
    if (reply.error === undefined) call?.resolve(reply.value);
    else call?.reject(new Error(reply.error));
  }
}
