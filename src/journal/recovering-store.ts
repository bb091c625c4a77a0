/** Opens the store when it is needed, again after any failure, and replaces a damaged one. */
import { existsSync, renameSync } from 'node:fs';
import { NO_TOTALS, type Totals } from './event.js';
import { DamagedContentError, openDatabase, salvageTotals } from './format.js';
import { Store } from './store.js';

/** With fixed statements, a plain SQLITE_ERROR or a broken constraint means that the tables are not ours. */
const DAMAGE_CODES = /^SQLITE_(CORRUPT|NOTADB|ERROR$|CONSTRAINT_PRIMARYKEY)/;

function isDamage(error: unknown): error is Error {
  return error instanceof DamagedContentError || DAMAGE_CODES.test((error as { code?: string }).code ?? '');
}

export class RecoveringStore {
  private store: Store | undefined;

  constructor(
    private readonly file: string,
    private readonly maxBytes: number,
    /** The last known, whether or not the file can be read now. */
    public totals: Totals,
    private readonly onReplaced: (message: string) => void,
  ) {}

  use<T>(operation: (store: Store) => T): T {
    try {
      return this.attempt(operation);
    } catch (error) {
      if (!isDamage(error)) throw error;
      if (this.totals.lastEvent === 0) this.totals = salvageTotals(this.file) ?? this.totals;
      const keptAs = this.setAside();
      this.onReplaced(
        `${this.file} is damaged (${error.message}): kept it as ${keptAs} and started a new one`,
      );
      return this.attempt(operation);
    }
  }

  close(): void {
    const { store } = this;
    this.store = undefined;
    store?.close();
  }

  private attempt<T>(operation: (store: Store) => T): T {
    try {
      const store = this.store ?? this.open();
      const result = operation(store);
      this.totals = store.totals();
      return result;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  private open(): Store {
    const database = openDatabase(this.file);
    try {
      this.store = new Store(database, this.maxBytes);
    } catch (error) {
      database.close();
      throw error;
    }
    // A new file carries on from the old one's ids, so that followers miss nothing and no id is reused.
    const { lastEvent, lastNeighbourhood } = this.totals;
    if (this.store.totals().lastEvent === 0 && lastEvent > 0) {
      this.store.setTotals({ ...NO_TOTALS, lastEvent, lastNeighbourhood });
    }
    return this.store;
  }

  private setAside(): string {
    const keptAs = `${this.file}.damaged-${new Date().toISOString().replace(/[-:.]/g, '')}`;
    // The main file goes last: a log left beside a new file would be replayed into it.
    for (const suffix of ['-wal', '-shm', '']) {
      if (existsSync(this.file + suffix)) renameSync(this.file + suffix, keptAs + suffix);
    }
    return keptAs;
  }
}
