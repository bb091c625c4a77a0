/** The thread that owns the database. It answers requests one by one, in order. */
import { parentPort, workerData } from 'node:worker_threads';
import type { JournalEvent, JournalFilter, StoredEvent, Totals } from './event.js';
import { NewerFormatError } from './format.js';
import { RecoveringStore } from './recovering-store.js';

export interface WorkerSettings {
  file: string;
  maxBytes: number;
  totals: Totals;
}

export type Request =
  | { kind: 'open' }
  | { kind: 'append'; events: JournalEvent[] }
  | { kind: 'read'; filter: JournalFilter }
  | { kind: 'close' };

export interface Reply {
  totals: Totals;
  events?: StoredEvent[];
  /** Says that a damaged file was replaced on the way. */
  replaced?: string;
  failure?: { message: string; newerFormat: boolean };
}

const { file, maxBytes, totals } = workerData as WorkerSettings;
let replaced: string | undefined;
const store = new RecoveringStore(file, maxBytes, totals, (message) => {
  replaced = message;
});

function perform(request: Request): StoredEvent[] | undefined {
  if (request.kind === 'read') return store.use((open) => open.read(request.filter));
  if (request.kind === 'append') store.use((open) => open.append(request.events));
  else if (request.kind === 'open') store.use((open) => open.totals());
  else store.close();
  return undefined;
}

parentPort?.on('message', (request: Request) => {
  let outcome: Pick<Reply, 'events' | 'failure'>;
  replaced = undefined;
  try {
    outcome = { events: perform(request) };
  } catch (error) {
    const newerFormat = error instanceof NewerFormatError;
    const { message } = error as Error;
    outcome = { failure: { message: newerFormat ? message : `cannot use ${file}: ${message}`, newerFormat } };
  }
  parentPort?.postMessage({ ...outcome, replaced, totals: store.totals } satisfies Reply);
});
