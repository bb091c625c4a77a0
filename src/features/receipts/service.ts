/** Passes the kernel's exec records, and the journal's events, to the thread that makes receipts. */
import { setTimeout as sleep } from 'node:timers/promises';
import { RECEIPT_WAKE_MS } from '../../abi/generated.js';
import { Turns } from '../../base/turns.js';
import type { Needs } from '../../core/core.js';
import { isActionTag, type Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import type { Service } from '../../core/service.js';
import { DEFAULT_SETTINGS, type Settings } from '../../core/settings/settings.js';
import {
  BLANK_GIT_DIRECTORIES,
  RECEIPTS,
  RECEIPTS_KEY,
  RECEIPTS_LOST,
  RECEIPTS_PUBLIC_KEY,
  RECEIPTS_WITHDRAWN_KEYS,
} from '../../sys/locations.js';
import { Tally } from '../../sys/tally.js';
import { actOf, isAct } from './acts.js';
import type { Arrivals, Batch, QuotaLoss } from './assembler.js';
import { HostKey } from './chain/host-key.js';
import { KeyKeeper } from './chain/key-keeper.js';
import type { Origin } from './draft.js';
import { HeldRecords } from './held-records.js';
import { MAX_WAITING_ACTS } from './limits.js';
import { ProtectedPrograms } from './protected-programs.js';
import { type Entry, isGap, type Receipt } from './receipt.js';
import { type ProgramRecord, ReceiptRing } from './ring.js';
import { ReceiptWorker } from './worker-client.js';

/** An exec waits this long for others, such as a shell's command, to be sent with it. */
const FIRST_POLL_MS = 5;
const BATCH_MS = 500;
/** Records read at once. Between reads the daemon answers look-ups and requests. */
const RECORDS_AT_ONCE = 1024;
/** More records than the ring can hold. */
const WHOLE_RING = 400_000;
/** A batch waits this long for a new neighbourhood's workspace, and then goes by the kernel's guess. */
const READING_MS = 500;
/** How often, in ticks, a gap that could not be stored is tried again. */
const TICKS_BETWEEN_RETRIES = 2;

type Parts = Needs<
  'adoption' | 'faults' | 'journal' | 'mounts' | 'policies' | 'pump' | 'reaper' | 'registry'
>;

const noArrivals = (): Arrivals => ({ records: [], origins: new Map(), users: new Map() });

const emptyBatch = (): Omit<Batch, keyof Arrivals> => ({
  acts: [],
  actsAreMissing: false,
  lostRecords: 0,
  droppedRecords: 0,
  quotaLosses: [],
  storageLosses: 0,
});

export class Receipts implements Service {
  readonly key: KeyKeeper;
  private readonly ring: ReceiptRing;
  private readonly worker: ReceiptWorker;
  private readonly protectedPrograms: ProtectedPrograms;
  private readonly losses = new Tally(RECEIPTS_LOST, ['overflowed', 'unstored']);
  /** The storage losses that the chain is known to have a gap for. */
  private recordedLosses = 0;
  private ticks = 0;
  private arrivals = noArrivals();
  private batch = emptyBatch();
  private held = new HeldRecords();
  private readonly sending = new Turns();
  private nextPoll: NodeJS.Timeout | undefined;
  private nextBatch: NodeJS.Timeout | undefined;
  private wasWoken = false;
  private unanswered = 0;
  private isStarted = false;
  private lastLoss: { records?: number; events: number };
  private hadLost = false;

  constructor(private readonly parts: Parts) {
    const { faults, journal, mounts, reaper } = parts;
    this.ring = new ReceiptRing((fs, path) => mounts.namesOf(fs, path));
    this.protectedPrograms = new ProtectedPrograms(parts);
    this.lastLoss = { events: this.ring.lost().events };
    const hostKey = new HostKey(
      { privateFile: RECEIPTS_KEY, publicFile: RECEIPTS_PUBLIC_KEY, withdrawnFile: RECEIPTS_WITHDRAWN_KEYS },
      (file) => this.ring.guardKey(file),
    );
    this.key = new KeyKeeper(hostKey, faults, () => this.worker.call('signAnew', undefined));
    this.key.claim();
    this.worker = new ReceiptWorker(
      {
        file: RECEIPTS,
        keyFile: RECEIPTS_KEY,
        blankGit: BLANK_GIT_DIRECTORIES,
        epoch: this.ring.epoch(),
        retention: DEFAULT_SETTINGS.receipts,
      },
      (error, lost) => this.fail(error, lost),
    );
    reaper.ending.on('last receipts', () => this.take(WHOLE_RING));
    journal.onAppend((event) => {
      if (!isAct(event)) return;
      if (this.batch.acts.length < MAX_WAITING_ACTS) this.batch.acts.push(actOf(event));
      else this.batch.actsAreMissing = true;
      this.batchSoon();
    });
  }

  /** Must be called after the policies are restored, since it drains the kernel's events. */
  start(): void {
    this.isStarted = true;
    this.ring.onReadable(() => {
      this.wasWoken = true;
      this.take(RECORDS_AT_ONCE);
      this.pollIn(FIRST_POLL_MS);
    });
    this.pollIn(FIRST_POLL_MS);
    this.batchSoon();
  }

  lost(): number {
    return this.ring.lost().records + this.losses.get('overflowed') + this.losses.get('unstored');
  }

  /** Keeps trying to store the gap for a failed write, since no later exec may come to carry it. */
  tick(): void {
    const isOwed = this.storageLosses() > this.recordedLosses;
    if (isOwed && this.unanswered === 0 && this.ticks++ % TICKS_BETWEEN_RETRIES === 0) void this.sendInTurn();
    this.key.tick();
  }

  configure({ receipts }: Settings): void {
    this.worker.retain(receipts);
  }

  /** Drops the receipts that are beyond the retention limits. */
  async trim(): Promise<void> {
    if (this.isStarted)
      await this.worker.call('trim', undefined).catch((error: Error) => this.fail(error, 0));
  }

  /** Flushes pending records first, so that the answer has every program that had already ended. */
  async query(...query: Parameters<ReceiptWorker['query']>): Promise<unknown> {
    await this.sendAll();
    return this.worker.query(...query);
  }

  /** Returns the first receipt of a neighbourhood that began at `since`, or null if it was lost. */
  async firstIn(neighbourhood: number, since: number): Promise<Receipt | null> {
    let first: Receipt | null = null;
    const take = async (entries: unknown[]): Promise<void> => {
      first ??= (entries as Entry[]).find((entry): entry is Receipt => !isGap(entry)) ?? null;
    };
    const asked = { scope: { within: neighbourhood, notBefore: since }, since };
    await this.query('list', asked, take, new AbortController().signal).catch((error: Error) =>
      this.fail(error, 0),
    );
    return first;
  }

  async stop(): Promise<void> {
    await this.sendAll();
    this.isStarted = false;
    clearTimeout(this.nextPoll);
    clearTimeout(this.nextBatch);
    await this.worker.close();
    this.losses.save();
  }

  private storageLosses(): number {
    return this.parts.journal.unwritten + this.losses.get('unstored');
  }

  /** After stop(), records are left in the ring for the next daemon. */
  private take(most: number): void {
    if (!this.isStarted) return;
    const records = this.ring.take(most);
    for (const record of records) this.hold(record);
    if (records.length > 0) this.batchSoon();
  }

  private hold(record: ProgramRecord): void {
    if (record.kind === 'exit') {
      if (this.held.admitExit(record)) this.arrivals.records.push(record);
      else {
        this.batch.droppedRecords++;
        this.losses.add('overflowed', 1);
      }
      return;
    }
    const { neighbourhood, uid } = record.context;
    const origin = this.originOf(neighbourhood, uid);
    if (!this.held.admitExec(record, origin.owner)) {
      this.quotaLossOf(neighbourhood, uid).inDaemon++;
      this.losses.add('overflowed', 1);
      return;
    }
    this.arrivals.records.push(record);
    this.protectedPrograms.note(record.context, origin);
    // An action's first command line is the policy's. Any later one may hold its secrets, in any encoding.
    if (record.previous !== undefined && origin.tags.some(isActionTag)) record.arguments = undefined;
  }

  private quotaLossOf(neighbourhood: number, uid: number): QuotaLoss {
    const { quotaLosses } = this.batch;
    const known = quotaLosses.find((each) => each.neighbourhood === neighbourhood);
    const loss = known ?? {
      neighbourhood,
      owner: this.originOf(neighbourhood, uid).owner,
      inKernel: 0,
      inDaemon: 0,
    };
    if (!known) quotaLosses.push(loss);
    return loss;
  }

  /** Asks nothing of NSS, which can hang. The thread looks up the accounts that the registry lacks. */
  private originOf(id: number, uid: number): Origin {
    const known = this.arrivals.origins.get(id);
    if (known) return known;
    const origin = { lineage: [id], tags: [], owner: uid, groups: [] };
    this.describe(origin, this.parts.adoption.find(id));
    this.arrivals.origins.set(id, origin);
    return origin;
  }

  private describe(origin: Origin, neighbourhood: Neighbourhood | undefined): void {
    if (!neighbourhood) return;
    const { pid, lineage, tags, uid: owner, user, groups, places, unknown } = neighbourhood;
    Object.assign(origin, { pid, lineage, tags, owner, groups, workspace: places.workspace });
    if (!unknown?.includes('user')) this.arrivals.users.set(owner, user);
  }

  private pollIn(ms: number): void {
    if (this.isStarted) this.nextPoll ??= setTimeout(() => this.poll(), ms);
  }

  /** Polls after each wake-up, since the kernel does not wake the daemon for a record that closely follows. */
  private async poll(): Promise<void> {
    this.take(RECORDS_AT_ONCE);
    const hasExecs = this.arrivals.origins.size > 0;
    if (hasExecs) await this.workspacesRead();
    if (hasExecs && this.unanswered === 0 && this.isStarted)
      this.parts.faults.attempt('reading receipts', () => this.sendArrivals());
    this.nextPoll = undefined;
    if (hasExecs || this.wasWoken) this.pollIn(RECEIPT_WAKE_MS);
    this.wasWoken = false;
  }

  private workspacesRead(): Promise<unknown> | undefined {
    const readings = [...this.arrivals.origins.keys()].flatMap(
      (id) => this.parts.registry.reading.get(id) ?? [],
    );
    return readings.length > 0 ? Promise.race([Promise.all(readings), sleep(READING_MS)]) : undefined;
  }

  private batchSoon(): void {
    if (!this.isStarted) return;
    this.nextBatch ??= setTimeout(async () => {
      await this.workspacesRead();
      this.nextBatch = undefined;
      // Until the thread has answered, records wait here, under their quotas.
      if (this.unanswered > 0) this.batchSoon();
      else await this.sendInTurn();
    }, BATCH_MS);
  }

  /** The second batch has the last events of the processes that end in the first. */
  private async sendAll(): Promise<void> {
    await this.sendInTurn();
    await this.sendInTurn();
  }

  /** A batch has every event that came before the last batch was sent. */
  private sendInTurn(): Promise<void> {
    return this.sending.take(async () => {
      await this.parts.pump.catchUp();
      this.parts.faults.attempt('reading receipts', () => this.send());
    });
  }

  private send(): void {
    if (!this.isStarted) return;
    const loss = this.ring.lost();
    if (loss.records !== this.lastLoss.records) {
      for (const { neighbourhood, uid, records } of this.ring.takeQuotaLosses())
        this.quotaLossOf(neighbourhood, uid).inKernel += records;
    }
    const hasLost =
      loss.records !== this.lastLoss.records || this.batch.droppedRecords + this.batch.quotaLosses.length > 0;
    // Do this for two batches, since a program whose exec is still in the ring may have lost its exit.
    const running = hasLost || this.hadLost ? this.ring.running() : undefined;
    this.hadLost = hasLost;
    this.take(WHOLE_RING);
    const totals = { lostRecords: loss.records, storageLosses: this.storageLosses(), running };
    const batch: Batch = { ...this.takeArrivals(), ...this.batch, ...totals };
    batch.actsAreMissing ||= loss.events !== this.lastLoss.events;
    this.lastLoss = loss;
    this.batch = emptyBatch();
    this.awaitAnswer(
      batch,
      this.worker.call('batch', batch).then(({ hasStoredGaps, isIdle }) => {
        if (hasStoredGaps) this.recordedLosses = batch.storageLosses;
        if (!isIdle || hasLost) this.batchSoon();
      }),
    );
  }

  private sendArrivals(): void {
    const arrivals = this.takeArrivals();
    this.awaitAnswer(arrivals, this.worker.call('arrivals', arrivals));
  }

  private takeArrivals(): Arrivals {
    const { arrivals } = this;
    for (const [id, origin] of arrivals.origins) this.describe(origin, this.parts.registry.get(id));
    this.arrivals = noArrivals();
    this.held = new HeldRecords();
    return arrivals;
  }

  private awaitAnswer(sent: Arrivals & Partial<Batch>, answer: Promise<void>): void {
    this.unanswered++;
    answer.then(
      () => this.unanswered--,
      (error: Error) => {
        this.unanswered--;
        this.lastLoss.records = undefined;
        this.carryOver(sent);
        this.fail(error, sent.records.length);
      },
    );
  }

  /** Counts the records that the thread failed to take in the next batch, so that the chain gets a gap for them. */
  private carryOver({
    records,
    droppedRecords = 0,
    quotaLosses = [],
    unstored,
  }: Arrivals & Partial<Batch>): void {
    const { batch } = this;
    batch.quotaLosses.push(...quotaLosses);
    const lost = records.length + droppedRecords + (unstored?.records ?? 0);
    if (lost === 0) return;
    batch.unstored ??= {
      from: unstored?.from ?? new Date(records[0]?.time ?? Date.now()).toISOString(),
      records: 0,
    };
    batch.unstored.records += lost;
  }

  private fail(error: Error, lost: number): void {
    this.losses.add('unstored', lost);
    this.parts.faults.report('receipts', error);
  }
}
