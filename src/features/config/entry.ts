/** An execution-bearing entry, and who wrote it. */
import { createHash } from 'node:crypto';
import { isTable } from './formats/format.js';

export interface Entry {
  /** A digest of its key, since a key can hold a secret too. */
  id: string;
  /** `path` and `value` have their secrets masked. */
  path: string[];
  value: unknown;
  /** The digest of the unmasked value. */
  digest: string;
  /** The index of the reading that found this entry. */
  reading: number;
  /** Masking changed nothing. */
  exact: boolean;
  /** The unmasked entry, for an undo. It is stored only encrypted. */
  original?: { path: string[]; value: unknown };
}

/** A process, as the kernel saw it. */
export interface Writer {
  pid: number;
  uid: number;
  exe: string;
  /** Absent for a person's process, which has no tag. */
  neighbourhood?: number;
  lineage?: number[];
  tags?: string[];
}

/** The processes that wrote a file between two reads of it. `null` is a writer that was not reported. */
export type Writers = (Writer | null)[];

export interface KnownEntry extends Entry {
  writers: Writers;
  /** An agent may have written this entry, and no person has accepted it. */
  planted?: true;
}

export type Change =
  | { kind: 'added'; before?: undefined; after: Entry }
  | { kind: 'changed'; before: Entry; after: Entry }
  | { kind: 'removed'; before: Entry; after?: undefined };

/** Returns a SHA-256 that does not depend on the order of a table's keys. */
export function digestOf(value: unknown): string {
  const sorted = (_: string, each: unknown): unknown =>
    isTable(each)
      ? Object.fromEntries(Object.entries(each).sort(([one], [other]) => (one < other ? -1 : 1)))
      : each;
  return createHash('sha256').update(JSON.stringify(value, sorted)).digest('hex');
}

/** What `config trust` records. */
export function digestOfEntries(entries: Entry[]): string {
  return digestOf(Object.fromEntries(entries.map(({ id, digest }) => [id, digest])));
}

export function entryOf(change: Change): Entry {
  return change.after ?? change.before;
}

export function keyOf({ path }: Entry): string {
  return path.join('.');
}

export function changesBetween(earlier: Entry[], later: Entry[]): Change[] {
  const old = new Map(earlier.map((entry) => [entry.id, entry]));
  const changes = later.flatMap((after): Change[] => {
    const before = old.get(after.id);
    old.delete(after.id);
    if (!before) return [{ kind: 'added', after }];
    return before.digest === after.digest ? [] : [{ kind: 'changed', before, after }];
  });
  return [...changes, ...[...old.values()].map((before): Change => ({ kind: 'removed', before }))];
}

export function describeWriters(writers: Writers): string {
  const describe = (writer: Writer | null): string => {
    if (!writer) return 'unknown';
    const { neighbourhood, tags = [], exe, pid, uid } = writer;
    const who = neighbourhood ? `neighbourhood ${neighbourhood}` : 'person';
    return `${who} (${[...tags, exe || 'a program', `pid ${pid}`, `uid ${uid}`].join(', ')})`;
  };
  return writers.map(describe).join(' or ') || 'unknown';
}
