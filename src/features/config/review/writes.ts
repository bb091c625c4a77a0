/**
 * Works out who can have made a change. The kernel reports an act before it takes effect, and a look
 * shows the file some time after. So a writer counts from its notice until a look has seen the act end.
 */
import type { Writer } from '../entry.js';
import type { Notice, Stamp } from '../kernel-files.js';

/** A rule against writing agent config that applies to the writer. */
export interface Guard {
  enforced: boolean;
  /** Logs in the journal whether the change was undone. */
  report(undone: boolean, detail: string): void;
}

export interface Author {
  writer: Writer | null;
  guard?: Guard;
}

export const UNKNOWN: Author = { writer: null };

export interface Write extends Pick<Notice, 'kind' | 'time' | 'inode' | 'arriving'> {
  author: Author;
}

/** After this, an act that has left no trace is taken to have failed. */
const SETTLING_NS = 1e9;
const MAX_PENDING = 64;

export class Writes {
  private pending: Write[] = [];
  /** The authors since forget(): one for each neighbourhood, and one for each untagged user and program. */
  private readonly since = new Map<string, Author>();

  get isQuiet(): boolean {
    return this.pending.length === 0;
  }

  /** Everyone who can have written the file between forget() and the latest look. */
  get authors(): Author[] {
    return [...this.since.values()];
  }

  add(write: Write): void {
    if (this.pending.length >= MAX_PENDING) {
      // Drop the oldest tagged write, so that an agent's flood cannot push out a person's.
      const tagged = this.pending.findIndex(({ author }) => author.writer?.neighbourhood);
      for (const dropped of this.pending.splice(Math.max(tagged, 0), 1)) this.countWrite(dropped);
    }
    this.pending.push(write);
  }

  count(author: Author): void {
    const { writer } = author;
    const key = writer ? String(writer.neighbourhood ?? `${writer.uid} ${writer.exe}`) : 'unknown';
    // Once the map is full, a new author matters only if it rules out an undo.
    if (this.since.size < MAX_PENDING || this.since.has(key)) this.since.set(key, author);
    else if (!author.guard?.enforced) this.since.set('unknown', UNKNOWN);
  }

  /** Counts the writes that a look may have seen, and retires those that were over before it began. */
  settle(began: number, ended: number, stamp: Stamp | undefined): void {
    if (stamp?.held && this.isQuiet)
      this.add({ kind: 'opened', time: began - 1, inode: stamp.inode, author: UNKNOWN });
    for (const write of this.pending) if (write.time <= ended) this.countWrite(write);

    const isHere = (inode: string | undefined): boolean => inode === undefined || inode === stamp?.inode;
    // A directory's lock orders its renames, so all before the last one that took effect are over too.
    const lastLanded = this.pending.findLastIndex(
      ({ kind, time, inode, arriving }) =>
        stamp &&
        time < began &&
        (kind === 'arrives' ? arriving === stamp.inode : kind === 'opened' && !inode),
    );
    this.pending = this.pending.filter(({ kind, time, inode, arriving }, index) => {
      if (time >= began) return true;
      if (stamp?.held && (kind === 'opened' ? isHere(inode) : arriving === stamp.inode)) return true;
      const isOver = kind === 'opened' || (index <= lastLanded && kind !== 'truncated');
      return !isOver && began - time < SETTLING_NS;
    });
  }

  forget(): void {
    this.since.clear();
  }

  private countWrite({ kind, author }: Write): void {
    if (kind !== 'touched') this.count(author);
  }
}
