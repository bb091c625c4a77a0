/** The changes that an undo took out of a file, which a person may have put back. */
import type { Reversal } from '../entries.js';
import { type Change, digestOf, type Entry, entryOf, type KnownEntry, type Writers } from '../entry.js';
import { LIMITS } from '../limits.js';

/** The entry as the agent left it. If the agent removed it, the entry as it was. */
export interface KeptChange extends KnownEntry {
  removes?: true;
}

/** Returns the unmasked entry. With no `original` stored, the entry itself serves if nothing was masked. */
export function originalOf({ original, exact, path, value }: Entry): Entry['original'] {
  return original ?? (exact ? { path, value } : undefined);
}

/** Adds changes to `kept`. Each replaces an earlier one to its entry, and the oldest go if room runs out. */
export function withChanges(kept: KeptChange[], changes: Change[], writers: Writers): KeptChange[] {
  const added = changes.map(
    (change): KeptChange => ({
      ...entryOf(change),
      writers,
      removes: change.after ? undefined : true,
    }),
  );
  const ids = new Set(added.map(({ id }) => id));
  let room: number = LIMITS.keptBytes;
  const fits = (change: KeptChange): boolean => {
    room -= JSON.stringify(change).length;
    return room >= 0;
  };
  return [...kept.filter(({ id }) => !ids.has(id)), ...added].reverse().filter(fits).reverse();
}

export function isKept(change: Change, kept: KeptChange[]): boolean {
  const { id, digest } = entryOf(change);
  return kept.some((each) => each.id === id && each.digest === digest && !each.removes === !!change.after);
}

/** Returns the edits that apply the kept changes again. */
export function redoing(kept: KeptChange[]): Reversal[] {
  return kept.map((change) => ({ id: change.id, original: change.removes ? undefined : originalOf(change) }));
}

export function afterRedoing(entries: KnownEntry[], kept: KeptChange[]): KnownEntry[] {
  const ids = new Set(kept.map(({ id }) => id));
  return [...entries.filter(({ id }) => !ids.has(id)), ...kept.filter(({ removes }) => !removes)];
}

/** A digest of the changes that a person is shown, so that no others can be accepted in their place. */
export function digestOfWaiting(waiting: KeptChange[]): string {
  return digestOf(waiting.map(({ id, digest, removes }) => [id, digest, removes]));
}
