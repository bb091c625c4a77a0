/** Carries the kernel's records of execs, and the journal's events, to the thread that makes receipts of them. */

import { accountOf } from '../host/accounts.js';
import { BLANK_GIT_DIRECTORIES, RECEIPTS, RECEIPTS_KEY, RECEIPTS_PUBLIC_KEY } from '../host/locations.js';
import type { Journal } from '../journal/journal.js';
import type { Retention } from '../journal/retention.js';
import type { MountTable } from '../kernel/mount-table.js';
import { RECEIPT_WAKE_MS } from '../kernel/receipt-abi.js';
import { type ProgramRecord, ReceiptRing } from '../kernel/receipt-ring.js';
import { isActionTag } from '../neighbourhoods/neighbourhood.js';
import type { Registry } from '../neighbourhoods/registry.js';
import { actOf, isAct } from '../receipts/acts.js';
import type { Batch } from '../receipts/assembler.js';
import type { Origin } from '../receipts/draft.js';
import { LINGER_BATCHES, MAX_STORE_BYTES, MAX_WAITING_ACTS } from '../receipts/limits.js';
import { ensureKey } from '../receipts/signing.js';
import { ReceiptWorker } from '../receipts/worker-client.js';
import type { Faults } from './faults.js';
import type { Policies } from './policies.js';

/** After a quiet time the first batch goes soon, since HEAD must be read before it moves. */
const FIRST_BATCH_MS = 5;
/** A batch with no exec has nothing that is urgent, and costs nearly as much. */
const QUIET_BATCH_MS = 250;
/** Enough empty batches for the thread to have stored all that it holds. */
const TRAILING_BATCHES = 2 * LINGER_BATCHES + 1;
/** Between so many records the daemon answers look-ups and requests. */
const RECORDS_AT_ONCE = 1024;
/** More than the ring can hold. */
const WHOLE_RING = 400_000;
/** While the thread is busy, so much may wait for it. Beyond that, records are dropped and counted. */
const MAX_HELD_BYTES = 64 << 20;
const BYTES_PER_RECORD = 512;

export interface ReceiptParts {
  faults: Faults;
  journal: Journal;
  mounts: MountTable;
  policies: Policies;
  registry: Registry;
  /** Hands every kernel event so far to the journal. */
  drainEvents(): void;
  /** The same, with other work let in between. */
  catchUpEvents(): Promise<void>;
}

const emptyBatch = (): Batch => ({
  records: [],
  origins: new Map(),
  users: new Map(),
  acts: [],
  actsAreMissing: false,
  lostRecords: 0,
  droppedRecords: 0,
});

export class Receipts {
  private readonly ring: ReceiptRing;
  private readonly worker: ReceiptWorker;
  private readonly users = new Map<number, string>();
  private batch = emptyBatch();
  private heldBytes = 0;
  private timer: NodeJS.Timeout | undefined;
  private batchesToGo = 0;
  private unanswered = 0;
  private sentAt = 0;
  private isStarted = false;
  private lastLoss: { records?: number; events: number };
  private hadLost = false;
  private dropped = 0;

  constructor(private readonly parts: ReceiptParts) {
    const { faults, journal, mounts } = parts;
    this.ring = new ReceiptRing((fs, path) => mounts.namesOf(fs, path));
    this.lastLoss = { events: this.ring.lost().events };
    faults.attempt('signing key', () => {
      ensureKey(RECEIPTS_KEY, RECEIPTS_PUBLIC_KEY);
      this.ring.guardKey(RECEIPTS_KEY);
    });
    this.worker = new ReceiptWorker(
      {
        file: RECEIPTS,
        keyFile: RECEIPTS_KEY,
        blankGit: BLANK_GIT_DIRECTORIES,
        epoch: this.ring.epoch(),
        retention: { maxBytes: MAX_STORE_BYTES },
      },
      (error, lost) => this.fail(error, lost),
    );
    journal.onAppend((event) => {
      if (!isAct(event)) return;
      if (this.batch.acts.length < MAX_WAITING_ACTS) this.batch.acts.push(actOf(event));
      else this.batch.actsAreMissing = true;
      this.sendSoon();
    });
  }

  /** Called once the policies are known again, since it drains the events. */
  start(): void {
    this.isStarted = true;
    this.ring.onReadable(() => this.take(RECORDS_AT_ONCE));
    this.sendSoon();
  }

  /** Called before ended neighbourhoods are forgotten. */
  drain(): void {
    this.take(WHOLE_RING);
  }

  lost(): number {
    return this.ring.lost().records + this.dropped;
  }

  retain(retention: Retention): void {
    this.worker.retain(retention);
  }

  /** Drops all that is beyond the limits. */
  async trim(): Promise<void> {
    if (this.isStarted)
      await this.worker.request({ kind: 'trim' }).catch((error: Error) => this.fail(error, 0));
  }

  /** Answers with all that had ended when it was asked. */
  query(...query: Parameters<ReceiptWorker['query']>): Promise<unknown> {
    this.sendAll();
    return this.worker.query(...query);
  }

  async stop(): Promise<void> {
    this.sendAll();
    this.isStarted = false;
    clearTimeout(this.timer);
    await this.worker.close();
  }

  /** Once it has stopped, records stay in the ring for the next daemon. */
  private take(most: number): void {
    if (!this.isStarted) return;
    const records = this.ring.take(most);
    for (const record of records) this.hold(record);
    if (records.length > 0) this.sendSoon();
  }

  private hold(record: ProgramRecord): void {
    const { batch } = this;
    if (this.heldBytes > MAX_HELD_BYTES) {
      batch.droppedRecords++;
      this.dropped++;
      return;
    }
    batch.records.push(record);
    this.heldBytes += BYTES_PER_RECORD;
    if (record.kind !== 'exec') return;
    const { neighbourhood, uid } = record;
    this.heldBytes += (record.arguments?.length ?? 0) + (record.environment?.length ?? 0);
    if (!batch.origins.has(neighbourhood))
      batch.origins.set(neighbourhood, this.originOf(neighbourhood, uid));
    // An action's first command line is the policy's. Any later one may hold its secrets, in any encoding.
    if (record.previous !== undefined && batch.origins.get(neighbourhood)?.tags.some(isActionTag))
      record.arguments = undefined;
    if (!this.users.has(uid)) this.users.set(uid, accountOf(uid).user);
    batch.users.set(uid, this.users.get(uid) as string);
  }

  private originOf(id: number, uid: number): Origin {
    const neighbourhood = this.parts.registry.get(id);
    if (!neighbourhood) return { lineage: [id], tags: [], owner: uid, groups: accountOf(uid).groups };
    const { lineage, tags, uid: owner, groups } = neighbourhood;
    return { lineage, tags, owner, groups };
  }

  private sendSoon(): void {
    this.batchesToGo = TRAILING_BATCHES;
    if (this.isStarted) this.timer ??= setTimeout(() => this.tick(), FIRST_BATCH_MS);
  }

  /** The kernel does not wake the daemon for a record that follows another closely, so this goes on looking. */
  private async tick(): Promise<void> {
    // So that `send` finds little to drain: in a flood, doing it all at once would keep requests waiting.
    await this.parts.catchUpEvents();
    this.take(RECORDS_AT_ONCE);
    const isDue = this.batch.origins.size > 0 || performance.now() - this.sentAt >= QUIET_BATCH_MS;
    if (isDue && this.unanswered === 0) {
      this.batchesToGo--;
      this.send();
    }
    this.timer =
      this.isStarted && this.batchesToGo > 0 ? setTimeout(() => this.tick(), RECEIPT_WAKE_MS) : undefined;
  }

  /** The second batch has the last events of the processes that end in the first. */
  private sendAll(): void {
    this.send();
    this.send();
  }

  private send(): void {
    if (!this.isStarted) return;
    const loss = this.ring.lost();
    const hasLost = loss.records !== this.lastLoss.records || this.batch.droppedRecords > 0;
    // Twice, since a program whose exec is still in the ring may already have lost its exit.
    const running = hasLost || this.hadLost ? this.ring.running() : undefined;
    this.hadLost = hasLost;
    this.parts.drainEvents();
    this.take(WHOLE_RING);
    const batch = { ...this.batch, lostRecords: loss.records, running };
    batch.actsAreMissing ||= loss.events !== this.lastLoss.events;
    this.lastLoss = loss;
    this.batch = emptyBatch();
    this.heldBytes = 0;

    this.sentAt = performance.now();
    this.unanswered++;
    this.worker
      .request({ kind: 'batch', batch })
      .catch((error: Error) => {
        this.lastLoss.records = undefined;
        this.carryOver(batch);
        this.fail(error, batch.records.length);
      })
      .finally(() => this.unanswered--);
  }

  /** So that the chain gets a gap for a batch that the thread did not take. */
  private carryOver({ records, droppedRecords, unstored }: Batch): void {
    const { batch } = this;
    const lost = records.length + droppedRecords + (unstored?.records ?? 0);
    if (lost === 0) return;
    batch.unstored ??= {
      from: unstored?.from ?? new Date(records[0]?.time ?? Date.now()).toISOString(),
      records: 0,
    };
    batch.unstored.records += lost;
  }

  private fail(error: Error, lost: number): void {
    this.dropped += lost;
    this.parts.faults.report('receipts', error);
  }
}

export async function startReceipts(parts: ReceiptParts): Promise<Receipts> {
  return new Receipts(parts);
}
