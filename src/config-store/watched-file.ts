/** One config file over time: each look at it, what changed since the last, and the undoing of that. */
import type { Notice, Stamp } from '../kernel/config-files.js';
import type { Bytes } from '../policy/model.js';
import type { Reversal } from './entries.js';
import { type Change, changesBetween, type Entry, entryOf, type KnownEntry, keyOf } from './entry.js';
import type { Answered, Examiners } from './examiner/examiners.js';
import type { Look, Questions } from './examiner/protocol.js';
import type { Role } from './places.js';
import type { RecordedChange, Records, StoredFile } from './records.js';
import { type Author, UNKNOWN, Writes } from './writes.js';

/** How long a writer may hold a file open with no further change before the change is undone. */
const HELD_NS = 400e6;
const RETRY_MS = { first: 10, prompt: 160, slowest: 5000 };
const PROMPT_RETRIES = 12;
/** By then a second has gone. */
const RETRIES_BEFORE_REPORT = 10;
const MAX_RETRIES = 30;
const KEYS_NAMED = 5;

export interface Surroundings {
  examiners: Examiners;
  records: Records;
  /** Hands on every notice that the kernel has sent so far. */
  catchUp(): void;
  /** `earlier` is the inode that it had before. */
  looked(file: WatchedFile, earlier: string | undefined): void;
  failed(error: Error): void;
}

export function lookQuestion(
  path: Bytes,
  { readings, maxBytes, mixed, chief }: Role,
  stamp: boolean,
): Questions['look']['send'] {
  return {
    path,
    readings,
    maxBytes,
    mixed: mixed && stamp,
    stamp,
    followIn: chief.place.links === 'follow' ? chief.directory : undefined,
  };
}

/** After a restart, only the stored value is left, and it serves if nothing in it was masked. */
function originalOf({ original, exact, path, value }: Entry): Entry['original'] {
  return original ?? (exact ? { path, value } : undefined);
}

function nameKeys(changes: Change[]): string {
  const keys = changes.map((change) => keyOf(entryOf(change)).slice(0, 100));
  return (
    keys.slice(0, KEYS_NAMED).join(', ') +
    (keys.length > KEYS_NAMED ? ` and ${keys.length - KEYS_NAMED} more` : '')
  );
}

export class WatchedFile {
  /** The latest. */
  look?: Look;
  stamp?: Stamp;
  /** As they were last accepted. Absent until the first look. */
  entries?: KnownEntry[];
  inode?: string;
  private readonly writes = new Writes();
  /** The serial that the next notice bears, unless something has changed the file unseen. */
  private expected?: string;
  /** Changes that only a guarded writer can have made, by entry, with the digest that it left. */
  private readonly condemned = new Map<string, string | undefined>();
  private unchangedSince = 0;
  private retries = 0;
  private reported?: string;
  private stored?: string;
  private timer?: NodeJS.Timeout;
  private running?: Promise<void>;
  private queued?: Promise<void>;

  constructor(
    readonly path: Bytes,
    readonly role: Role,
    public uid: number,
    private readonly around: Surroundings,
    stored?: StoredFile,
  ) {
    this.entries = stored?.entries;
    this.inode = stored?.inode;
    this.expected = stored && (stored.serial ?? '');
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
    this.running = this.examine(urgent)
      .catch((error: Error) => this.around.failed(error))
      .finally(() => {
        this.running = undefined;
      });
    return this.running;
  }

  notice({ kind, time, inode, serial, arriving, owner }: Notice, author: Author): void {
    this.offerExaminer(owner);
    if (kind !== 'wanted') {
      const isFirst = this.writes.isQuiet && this.writes.authors.length === 0;
      if (isFirst && !inode && kind !== 'touched') this.entries = [];
      else if (this.expected !== undefined && serial !== this.expected) this.writes.count(UNKNOWN);
      this.expected = undefined;
      this.writes.add({ kind, time, inode, arriving, author });
      this.retries = Math.min(this.retries, this.condemned.size > 0 ? RETRIES_BEFORE_REPORT : 0);
    }
    void this.refresh(this.role.mixed || kind === 'wanted');
  }

  /** It is taken if the last one could not even reach the file. */
  offerExaminer(uid: number): void {
    if (this.look && this.look.owner === undefined) this.uid = uid;
  }

  /** For a notice that was lost, which may have been about this file. */
  suspect(author: Author): void {
    this.writes.count(author);
    this.expected = undefined;
    void this.refresh(this.role.mixed);
  }

  /** For the same file under a new name, after its directory was moved. */
  inherit({ entries, expected }: WatchedFile): void {
    this.entries = entries;
    this.expected = expected;
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  private async ask(urgent: boolean): Promise<Answered<'look'>> {
    const question = lookQuestion(this.path, this.role, true);
    const answered = await this.around.examiners.ask(this.uid, 'look', question, { urgent });
    const { owner, problem, target, kind } = answered.answer;
    if (kind === 'file' && target !== undefined) return answered;
    // Any user can read most of root's files, and root's examiner is the last resort.
    if (owner === undefined || owner === this.uid || (owner === 0 && !problem?.includes('EACCES')))
      return answered;
    const again = await this.around.examiners.ask(owner, 'look', question, { urgent });
    if (again.answer.owner === undefined) return answered;
    this.uid = owner;
    return again;
  }

  private async examine(urgent: boolean): Promise<void> {
    const answered = await this.ask(urgent).catch((error: Error) => error);
    this.around.catchUp();
    const earlier = this.inode;
    if (answered instanceof Error) {
      this.look = { kind: 'other', entries: [], problem: `could not be read: ${answered.message}` };
      this.stamp = undefined;
      this.around.looked(this, earlier);
      if (this.retries < 2) this.retry();
      return;
    }
    const { answer: look, stamp, began, ended } = answered;
    if (look.contents !== this.look?.contents) this.unchangedSince = ended;
    [this.look, this.stamp, this.inode] = [look, stamp, stamp?.inode];
    this.writes.settle(began, ended, stamp);
    try {
      const isSettled = await this.review(look, ended);
      if (!isSettled || !this.writes.isQuiet) this.retry();
      else this.retries = 0;
    } finally {
      this.around.looked(this, earlier);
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
    this.timer = setTimeout(() => this.refresh(this.role.mixed), Math.min(delay, slowest)).unref();
  }

  /** False if it needs another look. */
  private async review(look: Look, now: number): Promise<boolean> {
    const { authors } = this.writes;
    const isHeld = this.stamp?.held === true;
    const isGone = look.kind === 'missing' || look.kind === 'directory';
    // An editor moves a file aside before it writes the new one, and a write in place begins by emptying it.
    if (isGone && !this.writes.isQuiet) return false;
    if (isGone && authors.length === 0) {
      this.store((records) => records.markMissing(this.path));
      this.stored = undefined;
      return true;
    }
    if (isHeld && (look.problem || !look.size || now - this.unchangedSince < HELD_NS)) return false;
    if (look.problem) {
      if (look.kind !== 'link' || this.role.mixed) this.reportOnce(authors, `it ${look.problem}`);
      return true;
    }

    const changes = changesBetween(this.entries ?? [], look.entries);
    const canUndo = this.role.mixed && !isGone && this.entries !== undefined && look.target === undefined;
    if (canUndo && authors.length > 0 && authors.every(({ guard }) => guard?.enforced))
      for (const change of changes) this.condemned.set(entryOf(change).id, change.after?.digest);
    const undoable = changes.filter((change) => {
      const { id } = entryOf(change);
      const isCondemned =
        canUndo && this.condemned.has(id) && this.condemned.get(id) === change.after?.digest;
      return isCondemned && (change.after || originalOf(change.before));
    });
    if (undoable.length > 0) await this.undo(look, undoable);
    else if (!isHeld) this.accept(look, changes, isGone);
    return undoable.length === 0 && !isHeld;
  }

  private async undo({ contents = '' }: Look, changes: Change[]): Promise<void> {
    const { readings, maxBytes } = this.role;
    const reversals = changes.map(
      (change): Reversal => ({
        id: entryOf(change).id,
        original: change.before && originalOf(change.before),
      }),
    );
    const question = { path: this.path, readings, maxBytes, contents, reversals };
    const authors = this.writes.authors.filter(({ guard }) => guard?.enforced);
    const { answer } = await this.around.examiners
      .ask(this.uid, 'undo', question, { urgent: true, replaces: this.stamp })
      .catch((error: Error) => ({
        answer: { outcome: 'failed', reason: `was not replaced: ${error.message}` } as const,
      }));
    if (answer.outcome === 'failed')
      this.reportOnce(authors, `${nameKeys(changes)} changed, and the file ${answer.reason}`);
    if (answer.outcome === 'busy' && this.retries >= RETRIES_BEFORE_REPORT)
      this.reportOnce(authors, `${nameKeys(changes)} changed, and the file is still being written`);
    if (answer.outcome !== 'done') return;

    this.condemned.clear();
    this.expected = undefined;
    this.retries = 0;
    authors.at(-1)?.guard?.report(true, `undone: ${nameKeys(changes)}; the rest of the file was kept`);
    this.record(changes, authors, { undone: true });
  }

  private accept(look: Look, changes: Change[], isGone: boolean): void {
    const authors = this.writes.authors.length > 0 ? this.writes.authors : [UNKNOWN];
    const isFirstLook = this.entries === undefined;
    const guarded =
      this.role.mixed && !isGone && changes.length > 0 && authors.findLast(({ guard }) => guard);
    const note = guarded ? this.whyKept(look, authors) : undefined;
    if (guarded) guarded.guard?.report(false, `not undone: ${nameKeys(changes)}; ${note}`);
    if (!isFirstLook) this.record(changes, authors, { note });
    else if (this.writes.authors.length > 0) this.record(changes, authors, { change: 'seen', note });

    const before = new Map(this.entries?.map((entry) => [entry.id, entry]));
    const writers = authors.map(({ writer }) => writer);
    this.entries = look.entries.map((entry) => {
      const known = before.get(entry.id);
      return { ...entry, writers: known?.digest === entry.digest ? known.writers : writers };
    });
    this.writes.forget();
    this.condemned.clear();
    this.reported = undefined;
    this.expected = this.writes.isQuiet ? this.stamp?.serial : undefined;

    const { path, uid, entries, inode, expected: serial } = this;
    const version = `${inode} ${serial} ${look.contents}`;
    if (isGone) this.store((records) => records.drop(path));
    else if (version !== this.stored)
      this.store((records) => records.keep({ path, uid, entries, inode, serial }));
    this.stored = version;
  }

  private whyKept(look: Look, authors: Author[]): string {
    if (!authors.some(({ guard }) => guard?.enforced)) return 'the rule only audits';
    if (this.entries === undefined) return 'what the file held before is not known';
    if (look.target !== undefined) return 'the file is reached through a symbolic link';
    if (authors.every(({ guard }) => guard?.enforced))
      return 'the old value held a secret, which the last daemon did not store';
    return 'somebody else may have written the file at the same time';
  }

  private reportOnce(authors: Author[], trouble: string): void {
    if (authors.length === 0 || trouble === this.reported) return;
    this.reported = trouble;
    if (this.role.mixed)
      authors.findLast(({ guard }) => guard)?.guard?.report(false, `not undone: ${trouble}`);
    const [time, writers] = [new Date().toISOString(), authors.map(({ writer }) => writer)];
    this.store((records) =>
      records.append(this.uid, this.path, [
        { time, key: '', change: 'unreadable', writers, undone: false, note: trouble },
      ]),
    );
  }

  private record(changes: Change[], authors: Author[], how: Partial<RecordedChange>): void {
    const common = {
      time: new Date().toISOString(),
      writers: authors.map(({ writer }) => writer),
      undone: false,
    };
    const rows = changes.map((change): RecordedChange => {
      const { kind, before, after } = change;
      return {
        ...common,
        key: keyOf(entryOf(change)),
        change: kind,
        before: before?.value,
        after: after?.value,
        ...how,
      };
    });
    this.store((records) => records.append(this.uid, this.path, rows));
  }

  /** A full disk costs history, and must not stop the watch. */
  private store(write: (records: Records) => void): void {
    try {
      write(this.around.records);
    } catch (error) {
      this.around.failed(error as Error);
    }
  }
}
