/**
 * Judges the changes found in one file. A person's change is accepted. A change that only an agent can have
 * made is undone, and kept for review. If an agent may have made it, it stays and blocks loading.
 */
import type { Bytes } from '../../../base/bytes.js';
import type { Reversal } from '../entries.js';
import { type Change, changesBetween, entryOf, type KnownEntry } from '../entry.js';
import type { Examiners } from '../examiner/examiners.js';
import type { Look, Questions } from '../examiner/protocol.js';
import type { Mark, Stamp } from '../kernel-files.js';
import type { Role } from '../places.js';
import { ChangeLog, nameKeys } from './change-log.js';
import { afterRedoing, isKept, type KeptChange, originalOf, redoing, withChanges } from './kept.js';
import type { ConfigDatabase, StoredFile } from './records.js';
import { type Author, UNKNOWN, type Writes } from './writes.js';

export interface ReviewParts {
  examiners: Examiners;
  records: ConfigDatabase;
  markOf(inode: string): Mark | undefined;
  failed(error: Error): void;
}

interface Subject {
  path: Bytes;
  role: Role;
  uid: number;
  look?: Look;
  stamp?: Stamp;
}

/** Every result but `settled` calls for another look at the file. */
type ReviewResult = 'settled' | 'unsettled' | 'undone';

export class Review {
  /** The entries as last accepted. Absent until the first look. */
  entries?: KnownEntry[];
  kept: KeptChange[];
  /** The inode and the stamp's serial of the look that was last accepted. */
  private accepted: Pick<StoredFile, 'inode' | 'serial'>;
  /** The stamp serial that the next notice should carry. Another means that a write went unreported. */
  private expected?: string;
  /** The file was deleted and created again, perhaps by another repository. */
  private isNew = false;
  /** The changes to undo: for each entry's id, the digest that the agent left. */
  private readonly condemned = new Map<string, string | undefined>();
  private readonly log: ChangeLog;
  private storedVersion?: string;
  private isUnstored = false;

  constructor(
    private readonly file: Subject,
    private readonly writes: Writes,
    private readonly parts: ReviewParts,
    stored?: StoredFile,
  ) {
    this.entries = stored?.entries;
    this.kept = stored?.kept ?? [];
    this.accepted = { inode: stored?.inode, serial: stored?.serial };
    this.expected = stored && (stored.serial ?? '');
    this.log = new ChangeLog(file, (write) => this.store(write));
  }

  get isUndoing(): boolean {
    return this.condemned.size > 0;
  }

  /** The entries that an agent may have written, and that could not be undone. */
  get planted(): KnownEntry[] {
    return this.entries?.filter(({ planted }) => planted) ?? [];
  }

  /** Whether the look shows nothing but accepted entries that no agent wrote. */
  vouchesFor({ entries, problem }: Look): boolean {
    return !problem && this.planted.length === 0 && changesBetween(this.entries ?? [], entries).length === 0;
  }

  /** Notes a write that the kernel reported. `serial` is that of the stamp which the write broke. */
  notice(isCreation: boolean, serial: string | undefined, { isKnown = true } = {}): void {
    if (isCreation) [this.entries, this.isNew] = [this.entries ?? [], true];
    else if (isKnown && this.expected !== undefined && serial !== this.expected) this.writes.count(UNKNOWN);
    this.expected = undefined;
  }

  /** Takes over the state of the same file under its old name, after its directory was moved. */
  inherit({ entries, kept, expected, accepted }: Review): void {
    Object.assign(this, { entries, kept, expected, accepted });
  }

  /** `isStill` says that a writer who holds the file open has stopped changing it. */
  async judge(
    look: Look,
    stamp: Stamp | undefined,
    { isStill = true, isLate = false },
  ): Promise<ReviewResult> {
    const { authors } = this.writes;
    const { role, path } = this.file;
    const isGone = look.kind === 'missing' || look.kind === 'directory';
    // An editor moves a file aside before it writes the new one, and a write in place begins by emptying it.
    if (isGone && !this.writes.isQuiet) return 'unsettled';
    if (isGone && (authors.length === 0 || (role.mixed && this.entries?.length))) {
      this.store((records) => records.markMissing(path));
      this.writes.forget();
      this.condemned.clear();
      this.storedVersion = undefined;
      return 'settled';
    }
    if (stamp?.held && (look.problem || !look.size || !isStill)) return 'unsettled';
    const mark = stamp && this.parts.markOf(stamp.inode);
    const isGuarded = role.mixed || (role.isUndoable && mark !== undefined && !mark.byTool);
    if (look.problem) {
      if (role.isConfig && (look.kind !== 'link' || role.mixed))
        this.log.trouble(authors, `it ${look.problem}`, isGuarded);
      return 'settled';
    }

    const present = new Set(look.entries.map(({ id }) => id));
    const before = this.entries?.filter(({ id }) => !this.isNew || present.has(id));
    const changes = changesBetween(before ?? [], look.entries);
    const undoable = isGuarded && !isGone && before ? this.condemn(changes, mark) : [];
    if (undoable.length > 0) return this.undo(undoable, isLate);
    if (stamp?.held) return 'unsettled';
    this.accept(look, changes, { isGone, isGuarded, isMarked: mark !== undefined });
    return 'settled';
  }

  /** Accepts the planted entries, applies the kept changes again, and returns the file's entries. */
  async putBack(): Promise<KnownEntry[]> {
    const present = (this.file.look?.entries ?? []).map((entry) => ({
      ...entry,
      writers: this.entries?.find(({ id }) => id === entry.id)?.writers ?? [null],
    }));
    const answer = this.kept.length > 0 ? await this.edit(redoing(this.kept)) : undefined;
    if (answer && answer.outcome !== 'done')
      throw new Error(answer.outcome === 'failed' ? answer.reason : 'is being written; try again');
    this.entries = afterRedoing(present, this.kept);
    this.condemned.clear();
    this.discardKept();
    return this.entries;
  }

  discardKept(): void {
    this.kept = [];
    this.keep();
  }

  storeAgain(): void {
    if (this.isUnstored) this.keep();
  }

  /** Returns the changes to undo. If the notices were lost, the mark or a kept change shows who wrote. */
  private condemn(changes: Change[], mark: Mark | undefined): Change[] {
    const { authors } = this.writes;
    const isAgentsAlone =
      (authors.length > 0 && authors.every(({ guard }) => guard?.enforced)) ||
      (mark?.base !== undefined && !mark.shared && mark.base === this.accepted.serial);
    for (const change of changes) {
      if (isAgentsAlone || (authors.length === 0 && isKept(change, this.kept)))
        this.condemned.set(entryOf(change).id, change.after?.digest);
    }
    return changes.filter((change) => {
      const { id } = entryOf(change);
      const isCondemned = this.condemned.has(id) && this.condemned.get(id) === change.after?.digest;
      return isCondemned && (!change.before || originalOf(change.before));
    });
  }

  private async edit(reversals: Reversal[]): Promise<Questions['undo']['answer']> {
    const { path, uid, look, stamp, role } = this.file;
    const { readings, maxBytes } = role;
    const question = {
      path: look?.target ?? path,
      readings,
      maxBytes,
      contents: look?.contents ?? '',
      reversals,
    };
    return this.parts.examiners.ask(uid, 'undo', question, { urgent: true, replaces: stamp }).then(
      ({ answer }) => answer,
      (error: Error) => ({ outcome: 'failed', reason: `was not replaced: ${error.message}` }),
    );
  }

  private async undo(changes: Change[], isLate: boolean): Promise<ReviewResult> {
    const guarded = this.writes.authors.filter(({ guard }) => guard?.enforced);
    const authors = guarded.length > 0 ? guarded : [UNKNOWN];
    const trouble = (text: string): ReviewResult => {
      this.log.trouble(authors, `${nameKeys(changes)} changed, and ${text}`, true);
      return 'unsettled';
    };
    this.kept = withChanges(
      this.kept,
      changes,
      authors.map(({ writer }) => writer),
    );
    // With no stored copy, wait: the mark blocks harnesses. Nothing blocks git, so its files are undone now.
    if (!this.keep() && this.file.role.isLoadGuarded) return trouble('no copy of the change could be stored');

    const answer = await this.edit(
      changes.map((change) => ({
        id: entryOf(change).id,
        original: change.before && originalOf(change.before),
      })),
    );
    if (answer.outcome === 'failed') return trouble(`the file ${answer.reason}`);
    if (answer.outcome === 'busy') return isLate ? trouble('the file is still being written') : 'unsettled';

    this.condemned.clear();
    this.expected = undefined;
    const detail = `undone: ${nameKeys(changes)}; the rest of the file was kept, and "agentguard config trust" puts this back`;
    authors.at(-1)?.guard?.report(true, detail);
    this.log.changes(changes, authors, { undone: true });
    return 'undone';
  }

  private accept(
    look: Look,
    changes: Change[],
    { isGone, isGuarded, isMarked }: Record<'isGone' | 'isGuarded' | 'isMarked', boolean>,
  ): void {
    const authors = this.writes.authors.length > 0 ? this.writes.authors : [UNKNOWN];
    const guards =
      isGuarded && !isGone && changes.length > 0 ? authors.flatMap(({ guard }) => guard ?? []) : [];
    const note = guards.length > 0 ? this.whyNotUndone(authors) : undefined;
    guards.at(-1)?.report(false, `not undone: ${nameKeys(changes)}; ${note}`);
    if (this.entries !== undefined) this.log.changes(changes, authors, { note });
    else if (this.writes.authors.length > 0) this.log.changes(changes, authors, { change: 'seen', note });

    const before = new Map(this.entries?.map((entry) => [entry.id, entry]));
    const writers = authors.map(({ writer }) => writer);
    const planted = isMarked || guards.some(({ enforced }) => enforced) || undefined;
    this.entries = look.entries.map((entry) => {
      const known = before.get(entry.id);
      return known?.digest === entry.digest
        ? { ...entry, writers: known.writers, planted: known.planted }
        : { ...entry, writers, planted };
    });
    const changed = new Set(changes.map((change) => entryOf(change).id));
    this.kept = this.kept.filter(({ id }) => !changed.has(id));
    this.writes.forget();
    this.condemned.clear();
    this.isNew = false;
    const { stamp, path } = this.file;
    this.expected = this.writes.isQuiet ? stamp?.serial : undefined;
    this.accepted = { inode: stamp?.inode, serial: stamp?.serial };

    const version = `${stamp?.inode} ${stamp?.serial} ${look.contents}`;
    if (isGone) this.store((records) => records.drop(path));
    else if (version !== this.storedVersion) this.keep();
    this.storedVersion = version;
  }

  private whyNotUndone(authors: Author[]): string {
    if (!authors.some(({ guard }) => guard?.enforced)) return 'the rule only audits';
    if (this.entries === undefined) return 'what the file held before is not known';
    if (authors.every(({ guard }) => guard?.enforced)) return 'the old value was not stored';
    return 'somebody else may have written the file at the same time';
  }

  /** Stores the file's state, and returns false if that failed. */
  private keep(): boolean {
    const { path, uid } = this.file;
    const { entries = [], kept, accepted } = this;
    this.isUnstored = !this.store((records) => records.keep({ path, uid, entries, kept, ...accepted }));
    return !this.isUnstored;
  }

  /** Returns false on failure: a full disk may cost history, but must not stop the watch. */
  private store(write: (records: ConfigDatabase) => void): boolean {
    try {
      write(this.parts.records);
      return true;
    } catch (error) {
      this.parts.failed(error as Error);
      return false;
    }
  }
}
