/** Takes batches from the kernel, and keeps the store up to date with them and with the gaps between them. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { attempt } from '../host/attempt.js';
import { isSqliteDamage, setAside } from '../journal/damage.js';
import type { Retention } from '../journal/retention.js';
import { Assembler, type Batch, type Observe } from './assembler.js';
import { openDatabase, salvageProgress } from './format.js';
import type { Machine } from './machine.js';
import { type Gap, isInScope, isRunning, type Receipt, type Scope } from './receipt.js';
import type { Signer } from './signing.js';
import { type Progress, Store, UnsignedStore } from './store.js';

export interface LedgerParts {
  file: string;
  retention: Retention;
  signer: Signer;
  machine: Machine;
  /** Of the kernel's maps. */
  epoch: string;
  observe: Observe;
  /** `lost` counts the receipts that went with it. */
  failed(error: Error, lost: number): void;
}

const timeNow = (): string => new Date().toISOString();

function isDamage(error: unknown): error is Error {
  return error instanceof UnsignedStore || error instanceof SyntaxError || isSqliteDamage(error);
}

function openStore({ file, signer }: LedgerParts): [Store, Progress | undefined, Receipt[]] {
  const database = openDatabase(file);
  try {
    const store = new Store(database, signer);
    return [store, store.progress(), store.running()];
  } catch (error) {
    database.close();
    throw error;
  }
}

export class Ledger {
  /** A damaged one is replaced. */
  store: Store;
  retention: Retention;
  readonly progress: Progress;
  private readonly assembler: Assembler;
  private gaps: Gap[] = [];
  private lastBatch = timeNow();
  private saving: NodeJS.Immediate | undefined;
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
    this.assembler = new Assembler(base, machine, observe, () => this.saveSoon());
    this.assembler.resume(running);
    // Where the store was replaced, its gap stands for this one too.
    if (earlier && this.gaps.length === 0) {
      const gap = !carriesOn ? 'not-loaded' : earlier.stopped ? 'daemon-stopped' : 'daemon-died';
      this.gaps.push({ gap, from: earlier.time, to: timeNow(), lost: gap === 'daemon-stopped' ? 0 : null });
      if (gap !== 'daemon-stopped') this.assembler.doubtActs();
      if (!carriesOn) this.assembler.abandonAll();
      this.lastBatch = earlier.time;
    }
    this.save({ always: true });
  }

  add(batch: Batch): void {
    const { progress } = this;
    this.assembler.add(batch);
    for (const { serial } of batch.records)
      progress.lastId = Math.max(progress.lastId, progress.base + serial);
    const lost = batch.lostRecords - progress.lostRecords + batch.droppedRecords;
    if (lost > 0) this.gaps.push({ gap: 'overflow', from: this.lastBatch, to: timeNow(), lost });
    if (batch.unstored) this.noteUnstored([batch.unstored.from], batch.unstored.records);
    progress.lostRecords = batch.lostRecords;
    this.lastBatch = timeNow();
    this.save();
  }

  /**
   * Resolves once every such receipt that has ended is in the chain. With `patienceMs` it waits for
   * the facts of running ones too, but for all only so long.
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

  /** Drops all that is beyond `retention`, a step at a time. A write drops only what it needs room for. */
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

  unsealed(): Receipt[] {
    return this.assembler.unsealed();
  }

  close(): void {
    this.progress.stopped = true;
    this.save({ now: true, always: true });
    this.closed = true;
    this.store.close();
  }

  private openOrReplace(): ReturnType<typeof openStore> {
    try {
      return openStore(this.parts);
    } catch (error) {
      if (!isDamage(error)) throw error;
      // So that no id is used again.
      const earlier: Progress | undefined = attempt(() => JSON.parse(salvageProgress(this.parts.file) ?? ''));
      this.setAside(error);
      const isUsable = [earlier?.base, earlier?.lastId, earlier?.lostRecords].every(Number.isSafeInteger);
      return [openStore(this.parts)[0], isUsable ? earlier : undefined, []];
    }
  }

  private setAside(damage: Error): void {
    this.parts.failed(new Error(setAside(this.parts.file, damage)), 0);
    this.gaps.push({ gap: 'store-replaced', from: null, to: timeNow(), lost: null });
  }

  private saveSoon(): void {
    this.saving ??= setImmediate(() => {
      this.saving = undefined;
      this.save();
    });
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
    if (!this.store.isOpen) [this.store] = openStore(this.parts);
    this.store.commit([...this.gaps, ...sealed], running, this.progress, this.retention.maxBytes);
  }

  /** One gap stands for all that happened while the store could not be written. */
  private noteUnstored(times: string[], records: number): void {
    if (records === 0) return;
    const earlier = this.gaps.find(({ gap }) => gap === 'not-stored');
    const from = [...times, earlier?.from ?? timeNow()].sort()[0] ?? null;
    const gap: Gap = { gap: 'not-stored', from, to: timeNow(), lost: (earlier?.lost ?? 0) + records };
    this.gaps = [...this.gaps.filter((each) => each !== earlier), gap];
  }
}
