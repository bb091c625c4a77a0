/** Schedules the looks at one config file, and picks whose examiner reads it. review.ts judges each look. */
import type { Bytes } from '../../base/bytes.js';
import type { Writers } from './entry.js';
import type { Answered } from './examiner/examiners.js';
import type { Look, Questions } from './examiner/protocol.js';
import type { Notice, Stamp } from './kernel-files.js';
import type { Role } from './places.js';
import type { StoredFile } from './review/records.js';
import { Review, type ReviewParts } from './review/review.js';
import { type Author, Writes } from './review/writes.js';

/** How long a writer may hold a file open with no further change before the change is undone. */
const HELD_NS = 400e6;
const RETRY_MS = { first: 10, prompt: 160, slowest: 5000 };
const PROMPT_RETRIES = 12;
/** This many retries take about a second. */
const RETRIES_BEFORE_REPORT = 10;
const MAX_RETRIES = 30;
/** A denied secret file may have been committed since its last look, so it is read again, this often. */
const RELOOK_NS = 2e9;

export interface Dependencies extends ReviewParts {
  /** Processes every notice that the kernel has sent so far. */
  catchUp(): void;
  /** Called after each look. `earlier` is the file's inode before that look. */
  looked(file: WatchedFile, earlier: string | undefined): void;
  /** Called after a look that no write overlapped, with all who may have written since the last such look. */
  settled?(file: WatchedFile, writers: Writers): void;
}

export function lookQuestion(
  path: Bytes,
  { readings, maxBytes, isUndoable, chief }: Role,
  stamp: boolean,
): Questions['look']['send'] {
  return {
    path,
    readings,
    maxBytes,
    originals: isUndoable && stamp,
    stamp,
    followIn: chief.place.links === 'follow' ? chief.directory : undefined,
  };
}

export class WatchedFile {
  /** The result of the latest look. */
  look?: Look;
  stamp?: Stamp;
  inode?: string;
  /** The last neighbourhood that was refused the file, or 0. */
  deniedTo = 0;
  readonly review: Review;
  private readonly writes = new Writes();
  private unchangedSince = 0;
  private lookedAt = 0;
  private retries = 0;
  private timer?: NodeJS.Timeout;
  private running?: Promise<void>;
  private queued?: Promise<void>;

  constructor(
    readonly path: Bytes,
    readonly role: Role,
    public uid: number,
    private readonly dependencies: Dependencies,
    stored?: StoredFile,
  ) {
    this.inode = stored?.inode;
    this.review = new Review(this, this.writes, dependencies, stored);
  }

  /** A look is under way, or an act that the kernel reported has yet to show. */
  get isBusy(): boolean {
    return this.running !== undefined || !this.writes.isQuiet;
  }

  /** Resolves after a look that began after this call. */
  refresh(urgent = false): Promise<void> {
    clearTimeout(this.timer);
    if (this.running) {
      this.queued ??= this.running.then(() => {
        this.queued = undefined;
        return this.refresh(urgent);
      });
      return this.queued;
    }
    return this.occupy(this.examine(urgent).catch((error: Error) => this.dependencies.failed(error)));
  }

  /** Runs `work` while no look is in progress, and then looks again. */
  async betweenLooks(work: () => Promise<void>): Promise<void> {
    while (this.running) await this.running;
    const working = work();
    await this.occupy(working.catch(() => {}));
    await this.refresh(true);
    return working;
  }

  notice({ kind, time, inode, serial, arriving, owner }: Notice, author: Author): void {
    this.offerExaminer(owner);
    if (kind === 'wanted' && serial && serial === this.stamp?.serial && time - this.lookedAt < RELOOK_NS)
      return;
    if (kind !== 'wanted') {
      const isFirst = this.writes.isQuiet && this.writes.authors.length === 0;
      this.review.notice(isFirst && !inode && kind !== 'touched', serial);
      this.writes.add({ kind, time, inode, arriving, author });
      this.retries = Math.min(this.retries, this.review.isUndoing ? RETRIES_BEFORE_REPORT : 0);
    }
    void this.refresh(this.role.isUndoable || kind === 'wanted');
  }

  /** Switches to this user's examiner if the last one could not even reach the file. */
  offerExaminer(uid: number): void {
    if (this.look && this.look.owner === undefined) this.uid = uid;
  }

  /** Counts `author` as a possible writer, after a notice was lost that may have been about this file. */
  suspect(author: Author): void {
    this.writes.count(author);
    this.review.notice(false, undefined, { isKnown: false });
    void this.refresh(this.role.isUndoable);
  }

  /** Retries a store or an undo that failed, as on a full disk. */
  tick(): void {
    this.review.storeAgain();
    if (this.review.isUndoing && this.retries > MAX_RETRIES && !this.isBusy) {
      this.retries = MAX_RETRIES - 1;
      this.retry();
    }
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  private occupy(work: Promise<void>): Promise<void> {
    this.running = work.finally(() => {
      this.running = undefined;
    });
    return this.running;
  }

  private async ask(urgent: boolean): Promise<Answered<'look'>> {
    const question = lookQuestion(this.path, this.role, true);
    const answered = await this.dependencies.examiners.ask(this.uid, 'look', question, { urgent });
    const { owner, problem, target, kind } = answered.answer;
    if (kind === 'file' && target !== undefined) return answered;
    // Switch to the owner's examiner, but to root's only if this user may not read the file.
    if (owner === undefined || owner === this.uid || (owner === 0 && !problem?.includes('EACCES')))
      return answered;
    const again = await this.dependencies.examiners.ask(owner, 'look', question, { urgent });
    if (again.answer.owner === undefined) return answered;
    this.uid = owner;
    return again;
  }

  private async examine(urgent: boolean): Promise<void> {
    const answered = await this.ask(urgent).catch((error: Error) => error);
    this.dependencies.catchUp();
    const earlier = this.inode;
    if (answered instanceof Error) {
      this.look = { kind: 'other', entries: [], problem: `could not be read: ${answered.message}` };
      this.stamp = undefined;
      this.dependencies.looked(this, earlier);
      if (this.retries < 2) this.retry();
      return;
    }
    const { answer: look, stamp, began, ended } = answered;
    if (look.contents !== this.look?.contents) this.unchangedSince = ended;
    [this.look, this.stamp, this.inode, this.lookedAt] = [look, stamp, stamp?.inode, ended];
    this.writes.settle(began, ended, stamp);
    try {
      const writers = this.writes.authors.map(({ writer }) => writer);
      const isStill = ended - this.unchangedSince >= HELD_NS;
      const outcome = await this.review.judge(look, stamp, {
        isStill,
        isLate: this.retries >= RETRIES_BEFORE_REPORT,
      });
      if (outcome === 'settled') this.dependencies.settled?.(this, writers);
      if (outcome !== 'unsettled')
        this.retries = outcome === 'undone' || this.writes.isQuiet ? 0 : this.retries;
      if (outcome !== 'settled' || !this.writes.isQuiet) this.retry();
    } finally {
      this.dependencies.looked(this, earlier);
    }
  }

  private retry(): void {
    const { first, prompt, slowest } = RETRY_MS;
    if (++this.retries > MAX_RETRIES && this.writes.isQuiet) return;
    const delay =
      this.retries > PROMPT_RETRIES
        ? prompt * (this.retries - PROMPT_RETRIES)
        : Math.min(first * 2 ** (this.retries - 1), prompt);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.refresh(this.role.isUndoable), Math.min(delay, slowest)).unref();
  }
}
