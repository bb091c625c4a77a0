/** Takes batches from the kernel, and keeps the store up to date with them and with the gaps between them. */
import { Assembler, type Batch, type Observe } from './assembler.js';
import { openDatabase, setAside } from './format.js';
import type { Machine } from './machine.js';
import { type Entry, type Gap, isInScope, isRunning, type Receipt, type Scope } from './receipt.js';
import type { Signer } from './signing.js';
import { type Progress, Store, UnsignedStore } from './store.js';

/** With fixed statements, a plain SQLITE_ERROR means that the tables are not ours. */
const DAMAGE_CODES = /^SQLITE_(CORRUPT|NOTADB|ERROR$)/;

export interface LedgerParts {
  file: string;
  maxBytes: number;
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
  const isUnreadable = error instanceof UnsignedStore || error instanceof SyntaxError;
  return isUnreadable || DAMAGE_CODES.test((error as { code?: string }).code ?? '');
}

function openStore({ file, signer, maxBytes }: LedgerParts): [Store, Progress | undefined, Receipt[]] {
  const database = openDatabase(file);
  try {
    const store = new Store(database, signer, maxBytes);
    return [store, store.progress(), store.running()];
  } catch (error) {
    database.close();
    throw error;
  }
}

export class Ledger {
  readonly store: Store;
  readonly progress: Progress;
  private readonly assembler: Assembler;
  private gaps: Gap[] = [];
  private lastBatch = timeNow();
  private saving: NodeJS.Immediate | undefined;
  private closed = false;

  constructor(private readonly parts: LedgerParts) {
    const [store, earlier, running] = this.openOrReplace();
    const { epoch, machine, observe } = parts;
    const lastId = earlier?.lastId ?? 0;
    const carriesOn = earlier?.epoch === epoch;
    const { base, lostRecords } = carriesOn ? earlier : { base: lastId, lostRecords: 0 };
    this.store = store;
    this.progress = { epoch, base, lastId, lostRecords, time: timeNow(), stopped: false };
    this.assembler = new Assembler(base, machine, observe, () => this.saveSoon());
    this.assembler.resume(running);
    if (earlier) {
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
    const { file, failed } = this.parts;
    try {
      return openStore(this.parts);
    } catch (error) {
      if (!isDamage(error)) throw error;
      failed(
        new Error(
          `${file} is damaged (${error.message}): kept it as ${setAside(file)} and started a new one`,
        ),
        0,
      );
      this.gaps.push({ gap: 'store-replaced', from: null, to: timeNow(), lost: null });
      return openStore(this.parts);
    }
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
    const running = this.assembler.takeChanged({ now });
    const entries: Entry[] = [...this.gaps, ...sealed];
    if (!always && entries.length + running.length === 0) return;
    this.progress.time = timeNow();
    try {
      this.store.commit(entries, running, this.progress);
      this.gaps = [];
    } catch (error) {
      this.noteUnstored(sealed);
      this.parts.failed(
        new Error(`cannot write ${this.parts.file}: ${(error as Error).message}`),
        sealed.length,
      );
    }
  }

  /** One gap stands for all that happened while the store could not be written. */
  private noteUnstored(receipts: Receipt[]): void {
    if (receipts.length === 0) return;
    const earlier = this.gaps.find(({ gap }) => gap === 'not-stored');
    const starts = [...receipts.map(({ start }) => start), earlier?.from ?? timeNow()];
    const lost = (earlier?.lost ?? 0) + 2 * receipts.length;
    const gap: Gap = { gap: 'not-stored', from: starts.sort()[0] ?? null, to: timeNow(), lost };
    this.gaps = [...this.gaps.filter((each) => each !== earlier), gap];
  }
}
