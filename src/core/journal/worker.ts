/** The thread that owns the database. It answers requests one by one, in order. */
import { serveDaemon } from '../../sys/helper/serve.js';
import type { JournalFilter, Totals } from './event.js';
import type { Stretch } from './queries.js';
import type { Batch } from './queue.js';
import { RecoveringStore } from './recovering-store.js';
import type { Retention } from './retention.js';
import type { Store } from './store.js';

export interface WorkerSettings {
  file: string;
  totals: Totals;
}

const OPERATIONS = {
  open: (store: Store) => store.totals(),
  append: (store: Store, batch: Batch, maxBytes: number) => store.append(batch, maxBytes),
  trim: (store: Store, retention: Retention) => store.trim(retention),
  compact: (store: Store) => store.compact(),
  prunedUntil: (store: Store) => store.room().prunedUntil,
  stretch: (store: Store, filter: JournalFilter) => store.queries.stretch(filter, store.totals().lastEvent),
  events: (store: Store, filter: JournalFilter, stretch: Stretch) => store.queries.events(filter, stretch),
  rows: (store: Store, filter: JournalFilter, stretch: Stretch, brief: boolean) =>
    store.queries.rows(filter, stretch, brief),
  neighbourhoods: (store: Store, filter: JournalFilter, after: number) =>
    store.queries.neighbourhoods(filter, after),
};

export type Operation = keyof typeof OPERATIONS;
export type Operands<Name extends Operation> =
  Parameters<(typeof OPERATIONS)[Name]> extends [Store, ...infer Rest] ? Rest : never;
export type Answer<Name extends Operation> = ReturnType<(typeof OPERATIONS)[Name]>;

export type Request = [Operation | 'close', ...unknown[]];

export interface Reply {
  totals: Totals;
  answer?: unknown;
  /** A message, if a damaged file was replaced during this request. */
  replaced?: string;
  failure?: string;
}

export type WorkerCalls = { perform(request: Request): Reply };

serveDaemon<WorkerSettings, WorkerCalls>(({ file, totals }) => {
  let replaced: string | undefined;
  const store = new RecoveringStore(file, totals, (message) => {
    replaced = message;
  });
  return {
    perform([name, ...operands]) {
      replaced = undefined;
      try {
        const answer =
          name === 'close'
            ? store.close()
            : store.use((open) => Reflect.apply(OPERATIONS[name], undefined, [open, ...operands]));
        return { answer, replaced, totals: store.totals };
      } catch (error) {
        return { failure: `cannot use ${file}: ${(error as Error).message}`, replaced, totals: store.totals };
      }
    },
  };
});
