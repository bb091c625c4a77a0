import { Worker } from 'node:worker_threads';
import { NO_TOTALS } from './event.js';
import type { Reply, Request, WorkerSettings } from './worker.js';

/** The daemon's end of the database thread. If the thread dies, the next request starts another. */
export class WorkerClient {
  /** As of the last reply. */
  totals = NO_TOTALS;
  private worker: Worker | undefined;
  private readonly waiting: ((reply: Reply) => void)[] = [];

  constructor(private readonly settings: Omit<WorkerSettings, 'totals'>) {}

  /** Never rejects: a failure is part of the reply. */
  request(request: Request): Promise<Reply> {
    return new Promise((resolve) => {
      try {
        this.worker ??= this.startWorker();
        this.worker.postMessage(request);
        this.waiting.push(resolve);
      } catch (error) {
        resolve(this.failure((error as Error).message));
      }
    });
  }

  async terminate(): Promise<void> {
    await this.worker?.terminate();
  }

  private startWorker(): Worker {
    const workerData: WorkerSettings = { ...this.settings, totals: this.totals };
    let reason = 'it exited';
    return new Worker(new URL('./worker.js', import.meta.url), { workerData, execArgv: [] })
      .on('message', (reply: Reply) => {
        this.totals = reply.totals;
        this.waiting.shift()?.(reply);
      })
      .on('error', (error: Error) => {
        reason = error.message;
      })
      .on('exit', () => {
        this.worker = undefined;
        for (const resolve of this.waiting.splice(0)) resolve(this.failure(reason));
      });
  }

  private failure(reason: string): Reply {
    return { totals: this.totals, failure: `the journal's thread failed: ${reason}` };
  }
}
