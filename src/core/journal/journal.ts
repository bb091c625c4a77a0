/** The daemon's store of events. SQLite runs in its own thread, so a commit never blocks the caller. */
import { startThread } from '../../sys/helper/start.js';
import { Supervisor } from '../../sys/helper/supervisor.js';
import { builtFile } from '../../sys/locations.js';
import { Tally } from '../../sys/tally.js';
import type { Circumstances } from './act.js';
import { isActivity, type JournalEvent, NO_TOTALS } from './event.js';
import { lossesFileOf } from './format.js';
import { BATCH_MS, FULL_BATCH_EVENTS, MAX_JOURNAL_BYTES } from './limits.js';
import type { Answer, Operands, Operation } from './operations.js';
import { type Batch, EventQueue } from './queue.js';
import { JournalReader } from './reader.js';
import type { Retention } from './retention.js';
import type { Reply, Request, WorkerCalls, WorkerSettings } from './worker.js';

export type { JournalEvent, JournalFilter, StoredEvent } from './event.js';

const REPEAT_FAILURE_MS = 60_000;

export interface JournalHooks {
  /** Called for a damaged file, and once a minute for a recurring fault such as a full disk. */
  failed(error: Error): void;
}

export class Journal extends JournalReader {
  private readonly queue = new EventQueue();
  private readonly listeners = new Set<() => void>();
  private readonly witnesses: ((event: JournalEvent) => void)[] = [];
  private batchTimer: NodeJS.Timeout | undefined;
  private lastWrite: Promise<void> = Promise.resolve();
  private writeIsWaiting = false;
  private reportedFailure: { message: string; at: number } | undefined;
  private readonly losses: Tally<'denials' | 'activity' | 'unwritten'>;
  private closing: Promise<void> | undefined;
  /** As of the thread's last reply. */
  private totals = NO_TOTALS;
  private readonly thread = new Supervisor(() =>
    startThread<WorkerCalls>({
      name: "the journal's thread",
      entry: builtFile('core/journal/worker.js'),
      settings: { file: this.file, totals: this.totals } satisfies WorkerSettings,
    }),
  );

  private constructor(
    private readonly file: string,
    private readonly hooks: JournalHooks,
    /** `maxBytes` applies separately to denials and to allowed acts. */
    public retention: Retention,
  ) {
    super();
    this.losses = new Tally(lossesFileOf(file), ['denials', 'activity', 'unwritten']);
  }

  /** Never rejects: a fault goes to `failed`, and each later use tries the file again. */
  static async open(
    file: string,
    hooks: JournalHooks,
    { maxBytes = MAX_JOURNAL_BYTES } = {},
  ): Promise<Journal> {
    const journal = new Journal(file, hooks, { maxBytes });
    await journal.request(['open']);
    return journal;
  }

  /** The summed counts of denials that were dropped or could not be written, by this daemon or an earlier one. */
  get lost(): number {
    return this.losses.get('denials');
  }

  get lostActivity(): number {
    return this.losses.get('activity');
  }

  /** How many events of either kind were lost because the file could not be written. */
  get unwritten(): number {
    return this.losses.get('unwritten');
  }

  /** Calls `witness` with each event as it arrives, before it is folded or written. */
  onAppend(witness: (event: JournalEvent) => void): void {
    this.witnesses.push(witness);
  }

  append(bare: JournalEvent, circumstances: Circumstances = {}): void {
    const pod = circumstances.lineage?.findLast((each) => each.pod)?.pod;
    const event = pod ? { ...bare, pod } : bare;
    for (const witness of this.witnesses) witness(event);
    if (this.closing || !this.queue.add(event, circumstances)) this.countAsLost(event);
    else if (this.queue.size >= FULL_BATCH_EVENTS) void this.flush();
    else this.batchTimer ??= setTimeout(() => this.flush(), BATCH_MS);
  }

  onWritten(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** The summed counts of all that was ever written to this file, pruned events included. */
  async counts(): Promise<{ denied: number; wouldDeny: number }> {
    await this.flush();
    const { denied, wouldDeny } = this.totals;
    return { denied, wouldDeny };
  }

  /** Returns the highest neighbourhood id ever logged, or 0. */
  async lastNeighbourhood(): Promise<number> {
    await this.flush();
    return this.totals.lastNeighbourhood;
  }

  /** Drops all that is beyond `retention`, a step at a time. A write drops only what it needs room for. */
  async trim(): Promise<void> {
    let steps = 0;
    while (!this.closing && (await this.request(['trim', this.retention])).answer) steps++;
    if (steps > 0 && !this.closing) await this.request(['compact']);
  }

  close(): Promise<void> {
    this.closing ??= this.flush().then(async () => {
      this.losses.save();
      await this.request(['close']);
      await this.thread.stop();
    });
    return this.closing;
  }

  /** One batch is written at a time, so a slow disk fills the bounded queue and not the thread's inbox. */
  protected flush(): Promise<void> {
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

  private countAsLost(event: JournalEvent): void {
    this.losses.add(isActivity(event) ? 'activity' : 'denials', event.count || 1);
  }

  private async write(batch: Batch): Promise<void> {
    if (batch.entries.length === 0) return;
    const { failure } = await this.request(['append', batch, this.retention.maxBytes]);
    if (failure) {
      for (const { event } of batch.entries) this.countAsLost(event);
      this.losses.add('unwritten', batch.entries.length);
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

  protected async query<Name extends Operation>(
    name: Name,
    ...operands: Operands<Name>
  ): Promise<Answer<Name>> {
    if (this.closing) throw new Error('the journal is closed');
    const { answer, failure } = await this.request([name, ...operands]);
    if (failure) throw new Error(failure);
    return answer as Answer<Name>;
  }

  /** Never rejects: a failure is part of the reply. */
  private async request(request: Request): Promise<Reply> {
    const reply = await this.thread
      .call('perform', request)
      .catch(({ message }: Error): Reply => ({ totals: this.totals, failure: message }));
    this.totals = reply.totals;
    this.report(reply);
    return reply;
  }

  private report({ replaced, failure }: Reply): void {
    if (replaced) this.hooks.failed(new Error(replaced));
    if (!failure) return;
    const last = this.reportedFailure;
    if (failure === last?.message && performance.now() - last.at < REPEAT_FAILURE_MS) return;
    this.reportedFailure = { message: failure, at: performance.now() };
    this.hooks.failed(new Error(failure));
  }
}
