/** The thread that owns the database. It answers requests one by one, in order. */
import { parentPort, workerData } from 'node:worker_threads';
import type { JournalFilter, Totals } from './event.js';
import { NewerFormatError } from './format.js';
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
  /** Says that a damaged file was replaced on the way. */
  replaced?: string;
  failure?: string;
}

const { file, totals } = workerData as WorkerSettings;
let replaced: string | undefined;
const store = new RecoveringStore(file, totals, (message) => {
  replaced = message;
});

function perform([name, ...operands]: Request): unknown {
  if (name === 'close') return store.close();
  return store.use((open) => Reflect.apply(OPERATIONS[name], undefined, [open, ...operands]));
}

parentPort?.on('message', (request: Request) => {
  let outcome: Pick<Reply, 'answer' | 'failure'>;
  replaced = undefined;
  try {
    outcome = { answer: perform(request) };
  } catch (error) {
    const { message } = error as Error;
    outcome = { failure: error instanceof NewerFormatError ? message : `cannot use ${file}: ${message}` };
  }
  parentPort?.postMessage({ ...outcome, replaced, totals: store.totals } satisfies Reply);
});
