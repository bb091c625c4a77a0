/** Takes batches from the kernel, and keeps the store up to date with them and with the gaps between them. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { attempt } from '../../base/attempt.js';
import type { Retention } from '../../core/journal/retention.js';
import { isSqliteDamage, setAside } from '../../sys/sqlite/damage.js';
import { openStore } from '../../sys/sqlite/open.js';
import { type Arrivals, Assembler, type Batch, type Observe } from './assembler.js';
import { RECEIPTS_FORMAT, salvageProgress } from './chain/format.js';
import type { Signer } from './chain/signing.js';
import { type Progress, Store, UnsignedStore } from './chain/store.js';
import type { Machine } from './machine.js';
import { type Gap, isInScope, isRunning, type Receipt, type Scope } from './receipt.js';

export interface LedgerParts {
  file: string;
  retention: Retention;
  signer: Signer;
  machine: Machine;
  /** Identifies this load of the kernel's maps. Serials start again in a new epoch. */
  epoch: string;
  observe: Observe;
  /** `lost` is the number of receipts that the error cost. */
  failed(error: Error, lost: number): void;
}

const timeNow = (): string => new Date().toISOString();

function isDamage(error: unknown): error is Error {
  return error instanceof UnsignedStore || error instanceof SyntaxError || isSqliteDamage(error);
}

function openReceipts({ file, signer }: LedgerParts): [Store, Progress | undefined, Receipt[]] {
  return openStore(file, RECEIPTS_FORMAT, (database) => {
    const store = new Store(database, signer);
    return [store, store.progress(), store.running()];
  });
}

export class Ledger {
  /** Replaced by a new store if it turns out to be damaged. */
  store: Store;
  retention: Retention;
  readonly progress: Progress;
  private readonly assembler: Assembler;
  private gaps: Gap[] = [];
  private lastBatch = timeNow();
  private lastStored: string;
  private hasFailed = false;
  private closed = false;

  constructor(private readonly parts: LedgerParts) {
    const [store, earlier, running] = this.openOrReplace();
    const { epoch, machine, observe } = parts;
    const lastId = earlier?.lastId ?? 0;
    const carriesOn = earlier?.epoch === epoch;
    const { base, lostRecords } = carriesOn ? earlier : { base: lastId, lostRecords: 0 };
    this.store = store;
    this.retention = parts.retention;
    this.progress = { epoch, base, lastId, lostRecords, time: timeNow(), stopped: false };
    this.progress.storageLosses = earlier && (earlier.storageLosses ?? 0);
    this.lastStored = earlier?.time ?? timeNow();
    this.assembler = new Assembler(base, machine, observe);
    this.assembler.resume(running);
    // Record the downtime as a gap, unless a replaced store's gap already covers it.
    if (earlier && this.gaps.length === 0) {
      const gap = !carriesOn ? 'not-loaded' : earlier.stopped ? 'daemon-stopped' : 'daemon-died';
      this.gaps.push({ gap, from: earlier.time, to: timeNow(), lost: gap === 'daemon-stopped' ? 0 : null });
      if (gap !== 'daemon-stopped') this.assembler.doubtActs();
      if (!carriesOn) this.assembler.abandonAll();
      this.lastBatch = earlier.time;
    }
    this.save({ always: true });
  }

  get hasStoredGaps(): boolean {
    return this.gaps.length === 0;
  }

  get isIdle(): boolean {
    return this.assembler.isIdle;
  }

  addArrivals(arrivals: Arrivals): void {
    this.assembler.addArrivals(arrivals);
    this.noteLastId(arrivals);
  }

  add(batch: Batch): void {
    const { progress } = this;
    this.assembler.add(batch);
    this.noteLastId(batch);
    for (const { neighbourhood, owner, inKernel, inDaemon } of batch.quotaLosses) {
      this.noteOverflow(inKernel + inDaemon, { neighbourhood, owner });
      progress.lostRecords += inKernel;
    }
    this.noteOverflow(Math.max(0, batch.lostRecords - progress.lostRecords) + batch.droppedRecords);
    progress.lostRecords = Math.max(progress.lostRecords, batch.lostRecords);
    if (batch.unstored) this.noteUnstored([batch.unstored.from], batch.unstored.records);
    // The total is stored with the gap, so a loss gets its gap however many daemons fail to write it.
    if (batch.storageLosses > (progress.storageLosses ?? batch.storageLosses))
      this.noteUnstored([this.lastStored], 0);
    progress.storageLosses = batch.storageLosses;
    this.lastBatch = timeNow();
    this.save();
  }

  /**
   * Resolves once every ended receipt in scope is in the chain. With `patienceMs`, it also waits for the
   * observer's answers on running receipts, but no longer than that in all.
   */
  async settle(
    scope: Scope,
    { since = 0, patienceMs }: { since?: number; patienceMs?: number } = {},
  ): Promise<void> {
    const isWanted = (receipt: Receipt): boolean =>
      isInScope(receipt, scope) &&
      (isRunning(receipt)
        ? patienceMs !== undefined
        : receipt.end === null || Date.parse(receipt.end) >= since);
    let timer: NodeJS.Timeout | undefined;
    await new Promise((resolve) => {
      void this.assembler.observed(isWanted).then(resolve);
      if (patienceMs !== undefined) timer = setTimeout(resolve, patienceMs);
    });
    clearTimeout(timer);
    this.save({ now: true });
  }

  /** Drops all entries beyond `retention`, in steps. An ordinary write drops only enough to make room. */
  async trim(): Promise<void> {
    const dropped = (): number => this.store.head.base.position;
    const atFirst = dropped();
    for (let before = -1; before !== dropped() && !this.closed; await nextTurn()) {
      before = dropped();
      this.save({ always: true });
      const { maxAgeMs } = this.retention;
      if (maxAgeMs !== undefined && this.store.expire(Date.now() - maxAgeMs).isBlocked) {
        throw new Error(
          `the chain is broken at entry ${dropped() + 1}, so nothing after it is dropped for its age; ` +
            'see "agentguard receipts check"',
        );
      }
    }
    if (dropped() > atFirst && !this.closed) this.store.compact();
  }

  get signer(): Signer {
    return this.parts.signer;
  }

  /** Carries the chain on under a new key. */
  signWith(signer: Signer): void {
    this.parts.signer = signer;
    this.store.signWith(signer);
  }

  unsealed(): Receipt[] {
    return this.assembler.unsealed();
  }

  close(): void {
    this.progress.stopped = true;
    this.save({ now: true, always: true });
    this.closed = true;
    this.store.close();
  }

  private openOrReplace(): ReturnType<typeof openReceipts> {
    try {
      return openReceipts(this.parts);
    } catch (error) {
      if (!isDamage(error)) throw error;
      // Salvage the last id from the damaged file, so that no id is used again.
      const earlier: Progress | undefined = attempt(() => JSON.parse(salvageProgress(this.parts.file) ?? ''));
      this.setAside(error);
      const isUsable = [earlier?.base, earlier?.lastId, earlier?.lostRecords].every(Number.isSafeInteger);
      return [openReceipts(this.parts)[0], isUsable ? earlier : undefined, []];
    }
  }

  private setAside(damage: Error): void {
    this.parts.failed(new Error(setAside(this.parts.file, damage)), 0);
    this.gaps.push({ gap: 'store-replaced', from: null, to: timeNow(), lost: null });
  }

  private noteLastId({ records }: Arrivals): void {
    const { progress } = this;
    for (const { serial } of records) progress.lastId = Math.max(progress.lastId, progress.base + serial);
  }

  private save({ now = false, always = false } = {}): void {
    if (this.closed) return;
    const sealed = this.assembler.takeSealed({ now });
    const changed = this.assembler.takeChanged({ now });
    if (!always && this.gaps.length + sealed.length + changed.length === 0) return;
    this.progress.time = timeNow();
    try {
      this.commitOrReplace(sealed, this.hasFailed ? this.unsealed() : changed);
      this.gaps = [];
      this.lastStored = this.progress.time;
      this.hasFailed = false;
    } catch (error) {
      this.hasFailed = true;
      this.noteUnstored(
        sealed.map(({ start }) => start),
        2 * sealed.length,
      );
      this.parts.failed(
        new Error(`cannot write ${this.parts.file}: ${(error as Error).message}`),
        sealed.length,
      );
    }
  }

  private commitOrReplace(sealed: Receipt[], running: Receipt[]): void {
    try {
      this.commit(sealed, running);
    } catch (error) {
      if (!isDamage(error)) throw error;
      this.store.close();
      this.setAside(error);
      this.commit(sealed, this.unsealed());
    }
  }

  private commit(sealed: Receipt[], running: Receipt[]): void {
    if (!this.store.isOpen) [this.store] = openReceipts(this.parts);
    this.store.commit([...this.gaps, ...sealed], running, this.progress, this.retention.maxBytes);
  }

  private noteOverflow(lost: number, whose: Pick<Gap, 'neighbourhood' | 'owner'> = {}): void {
    if (lost > 0) this.gaps.push({ gap: 'overflow', from: this.lastBatch, to: timeNow(), lost, ...whose });
  }

  /** One gap stands for all that happened while the store could not be written. */
  private noteUnstored(times: string[], records: number): void {
    if (times.length === 0) return;
    const earlier = this.gaps.find(({ gap }) => gap === 'not-stored');
    const from = [...times, earlier?.from ?? timeNow()].sort()[0] ?? null;
    const gap: Gap = { gap: 'not-stored', from, to: timeNow(), lost: (earlier?.lost ?? 0) + records || null };
    this.gaps = [...this.gaps.filter((each) => each !== earlier), gap];
  }
}
