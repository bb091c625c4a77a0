/** Writes what became of one file's changes to the config history and the journal. */
import type { Bytes } from '../../../base/bytes.js';
import { type Change, entryOf, keyOf } from '../entry.js';
import type { ConfigDatabase, RecordedChange } from './records.js';
import type { Author } from './writes.js';

const KEYS_NAMED = 5;

export function nameKeys(changes: Change[]): string {
  const keys = changes.map((change) => keyOf(entryOf(change)).slice(0, 100));
  return (
    keys.slice(0, KEYS_NAMED).join(', ') +
    (keys.length > KEYS_NAMED ? ` and ${keys.length - KEYS_NAMED} more` : '')
  );
}

export class ChangeLog {
  private lastTrouble?: string;

  constructor(
    private readonly file: { path: Bytes; uid: number },
    private readonly store: (write: (records: ConfigDatabase) => void) => void,
  ) {}

  changes(changes: Change[], authors: Author[], how: Partial<RecordedChange>): void {
    this.lastTrouble = undefined;
    this.append(
      authors,
      changes.map((change) => ({
        key: keyOf(entryOf(change)),
        change: change.kind,
        before: change.before?.value,
        after: change.after?.value,
        ...how,
      })),
    );
  }

  /** Logs a problem, unless it repeats the last. `stays` means an agent's change is still in the file. */
  trouble(authors: Author[], trouble: string, stays: boolean): void {
    if (authors.length === 0 || trouble === this.lastTrouble) return;
    this.lastTrouble = trouble;
    if (stays) authors.findLast(({ guard }) => guard)?.guard?.report(false, `not undone: ${trouble}`);
    this.append(authors, [{ key: '', change: 'unreadable', note: trouble }]);
  }

  private append(
    authors: Author[],
    rows: (Pick<RecordedChange, 'key' | 'change'> & Partial<RecordedChange>)[],
  ): void {
    const common = {
      time: new Date().toISOString(),
      writers: authors.map(({ writer }) => writer),
      undone: false,
    };
    const { uid, path } = this.file;
    this.store((records) =>
      records.append(
        uid,
        path,
        rows.map((row) => ({ ...common, ...row })),
      ),
    );
  }
}
