/** The record of events. SQLite runs in a thread of its own, so a commit never holds up the caller. */
import type { JournalEvent, JournalFilter, StoredEvent } from './event.js';
import { BATCH_MS, FULL_BATCH_EVENTS, MAX_JOURNAL_BYTES } from './limits.js';
import { EventQueue } from './queue.js';
import type { Reply, Request } from './worker.js';
import { WorkerClient } from './worker-client.js';

export type { JournalEvent, JournalFilter, StoredEvent } from './event.js';

export interface JournalHooks {
  /** Told of a damaged file, and once of each fault that lasts, such as a full disk. */
  failed(error: Error): void;
}

export class Journal {
  private readonly queue = new EventQueue();
  private readonly listeners = new Set<() => void>();
  private readonly witnesses: ((event: JournalEvent) => void)[] = [];
  private batchTimer: NodeJS.Timeout | undefined;
  private lastWrite: Promise<void> = Promise.resolve();
  private writeIsWaiting = false;
  private reportedFailure: string | undefined;
  private lostEvents = 0;
  private closing: Promise<void> | undefined;

  private constructor(
    private readonly client: WorkerClient,
    private readonly hooks: JournalHooks,
  ) {}

  /** Rejects only a newer format. Any other fault goes to `failed`, and each later use tries the file again. */
  static async open(
    file: string,
    hooks: JournalHooks,
    { maxBytes = MAX_JOURNAL_BYTES } = {},
  ): Promise<Journal> {
    const client = new WorkerClient({ file, maxBytes });
    const reply = await client.request({ kind: 'open' });
    if (reply.failure?.newerFormat) {
      await client.terminate();
      throw new Error(reply.failure.message);
    }
    const journal = new Journal(client, hooks);
    journal.report(reply);
    return journal;
  }

  /** The summed counts of events that were dropped or could not be written, since `open`. */
  get lost(): number {
    return this.lostEvents;
  }

  /** Shows `witness` each event as it arrives, before it is folded or written. */
  onAppend(witness: (event: JournalEvent) => void): void {
    this.witnesses.push(witness);
  }

  append(event: JournalEvent): void {
    for (const witness of this.witnesses) witness(event);
    if (this.closing || !this.queue.add(event)) this.lostEvents += event.count || 1;
    else if (this.queue.size >= FULL_BATCH_EVENTS) void this.flush();
    else this.batchTimer ??= setTimeout(() => this.flush(), BATCH_MS);
  }

  /** Flushes first. Oldest first, a page at a time. Rejects a bad filter, or if the file cannot be read. */
  async read(filter: JournalFilter): Promise<StoredEvent[]> {
    checkFilter(filter);
    await this.flush();
    if (this.closing) throw new Error('the journal is closed');
    const { events = [], failure } = await this.request({ kind: 'read', filter });
    if (failure) throw new Error(failure.message);
    return events;
  }

  /** Calls `listener` after each commit, until the returned function is called. */
  onWritten(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** The summed counts of all that was ever written to this file, pruned events included. */
  async counts(): Promise<{ denied: number; wouldDeny: number }> {
    await this.flush();
    const { denied, wouldDeny } = this.client.totals;
    return { denied, wouldDeny };
  }

  /** The highest id ever logged, or 0. */
  async lastNeighbourhood(): Promise<number> {
    await this.flush();
    return this.client.totals.lastNeighbourhood;
  }

  close(): Promise<void> {
    this.closing ??= this.flush().then(async () => {
      await this.request({ kind: 'close' });
      await this.client.terminate();
    });
    return this.closing;
  }

  /** One batch is written at a time, so a slow disk fills the bounded queue and not the thread's inbox. */
  private flush(): Promise<void> {
    clearTimeout(this.batchTimer);
    this.batchTimer = undefined;
    if (!this.writeIsWaiting) {
      this.writeIsWaiting = true;
      this.lastWrite = this.lastWrite.then(() => {
        this.writeIsWaiting = false;
        return this.write(this.queue.takeAll());
      });
    }
    return this.lastWrite;
  }

  private async write(events: JournalEvent[]): Promise<void> {
    if (events.length === 0) return;
    const { failure } = await this.request({ kind: 'append', events });
    if (failure) {
      for (const event of events) this.lostEvents += event.count;
      return;
    }
    this.reportedFailure = undefined;
    for (const listener of [...this.listeners]) {
      try {
        listener();
      } catch (error) {
        this.hooks.failed(error as Error);
      }
    }
  }

  private async request(request: Request): Promise<Reply> {
    const reply = await this.client.request(request);
    this.report(reply);
    return reply;
  }

  private report({ replaced, failure }: Reply): void {
    if (replaced) this.hooks.failed(new Error(replaced));
    if (!failure || failure.message === this.reportedFailure) return;
    this.reportedFailure = failure.message;
    this.hooks.failed(new Error(failure.message));
  }
}

/** SQLite takes NaN for NULL, which would switch a filter off and show one user another's events. */
function checkFilter({ after, since, uid, within, limit }: JournalFilter): void {
  for (const [name, value] of Object.entries({ after, uid, within })) {
    if (value !== undefined && !Number.isSafeInteger(value))
      throw new RangeError(`${name} must be an integer`);
  }
  if (!Number.isSafeInteger(limit) || limit < 1) throw new RangeError('limit must be a positive integer');
  if (since !== undefined && Number.isNaN(Date.parse(since))) throw new RangeError('since must be a time');
}
