/** Opens the store when it is needed, again after any failure, and replaces a damaged one. */
import { isSqliteDamage, setAside } from '../../sys/sqlite/damage.js';
import { openStore, peek } from '../../sys/sqlite/open.js';
import { NO_TOTALS, type Totals } from './event.js';
import { DamagedContentError, JOURNAL_FORMAT, readTotals } from './format.js';
import { Store } from './store.js';

function isDamage(error: unknown): error is Error {
  return error instanceof DamagedContentError || isSqliteDamage(error);
}

export class RecoveringStore {
  private store: Store | undefined;

  constructor(
    private readonly file: string,
    /** The last known totals, whether or not the file can be read now. */
    public totals: Totals,
    private readonly onReplaced: (message: string) => void,
  ) {}

  use<T>(operation: (store: Store) => T): T {
    try {
      return this.attempt(operation);
    } catch (error) {
      if (this.totals.lastEvent === 0) this.totals = peek(this.file, readTotals) ?? this.totals;
      if (!isDamage(error)) throw error;
      this.onReplaced(setAside(this.file, error));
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
    this.store = openStore(this.file, JOURNAL_FORMAT, (database) => new Store(database));
    // A new file carries on from the old one's ids, so that followers miss nothing and no id is reused.
    const { lastEvent, lastNeighbourhood } = this.totals;
    if (this.store.totals().lastEvent === 0 && lastEvent > 0) {
      this.store.setTotals({ ...NO_TOTALS, lastEvent, lastNeighbourhood });
    }
    return this.store;
  }
}
