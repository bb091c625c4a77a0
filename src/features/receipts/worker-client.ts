/** The daemon's end of the receipts' thread. If the thread dies, a later call starts another. */
import * as v from 'valibot';
import type { Retention } from '../../core/journal/retention.js';
import { checked } from '../../sys/helper/helper.js';
import { startThread } from '../../sys/helper/start.js';
import { Supervisor } from '../../sys/helper/supervisor.js';
import { builtFile } from '../../sys/locations.js';
import type { Query, QueryName } from './queries.js';
import type { WorkerCalls, WorkerSettings } from './worker.js';

const BACK_OFF_MS = { first: 10_000, most: 10_000 };
const FAULT = v.object({ message: v.string(), lost: v.number() });

export class ReceiptWorker extends Supervisor<WorkerCalls> {
  private lastCursor = 0;

  constructor(
    private readonly settings: WorkerSettings,
    failed: (error: Error, lost: number) => void,
  ) {
    const options = {
      name: `cannot use ${settings.file}: its thread`,
      entry: builtFile('features/receipts/worker.js'),
      settings,
      handlers: { failed: checked(FAULT, ({ message, lost }) => failed(new Error(message), lost)) },
    };
    super(() => startThread(options), { backOffMs: BACK_OFF_MS });
  }

  /** Fetches each page once `send` has taken the last. Returns undefined if `closed` aborted the query. */
  async query(
    name: QueryName,
    query: Query,
    send: (items: unknown[]) => Promise<void>,
    closed: AbortSignal,
  ): Promise<unknown> {
    const cursor = ++this.lastCursor;
    await this.call('begin', { cursor, name, query });
    try {
      while (!closed.aborted) {
        const page = await this.call('next', cursor);
        if (!page) throw new Error("the receipts' thread was restarted; try again");
        if (page.done) return page.value;
        if (page.value.length > 0) await send(page.value);
      }
      return undefined;
    } finally {
      this.running?.notify('end', cursor);
    }
  }

  retain(retention: Retention): void {
    this.settings.retention = retention;
    // If this thread dies first, the next one gets the retention from `settings`.
    this.running?.notify('retain', retention);
  }

  async close(): Promise<void> {
    await this.running?.call('close', undefined).catch(() => {});
    // Stop the thread, not the supervisor: that begins the back-off, so a late query starts no other.
    await this.running?.stop();
  }
}
