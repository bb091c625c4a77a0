/** The thread that owns the receipts: their assembly, their file and the key. */
import { readFileSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import type { Retention } from '../journal/retention.js';
import type { Batch } from './assembler.js';
import { Ledger } from './ledger.js';
import { thisMachine } from './machine.js';
import { Observations } from './observations.js';
import { makeBlankGitDirectories } from './observer/blank-git.js';
import { QUERIES, type Query, type QueryName } from './queries.js';
import { Signer } from './signing.js';

/** How long a stopping daemon waits for the observers. */
const LAST_ANSWERS_MS = 1000;
/** A list can show a receipt whose hash is still to come. An export cannot. */
const PATIENCE_MS: Record<QueryName, number | undefined> = { list: 10_000, check: 0, export: undefined };

export interface WorkerSettings {
  file: string;
  keyFile: string;
  blankGit: string;
  epoch: string;
  retention: Retention;
}

export type Request =
  | { kind: 'batch'; batch: Batch }
  | { kind: 'begin'; cursor: number; name: QueryName; query: Query }
  | { kind: 'next' | 'end'; cursor: number }
  | { kind: 'retain'; retention: Retention }
  | { kind: 'trim' | 'close' };

export type Reply = { call: number; value?: unknown; error?: string } | { fault: string; lost: number };

const { file, keyFile, blankGit, epoch, retention } = workerData as WorkerSettings;
const send = (reply: Reply): void => parentPort?.postMessage(reply);
const failed = ({ message }: Error, lost = 0): void => send({ fault: message, lost });

makeBlankGitDirectories(blankGit);
const signer = new Signer(readFileSync(keyFile));
const observations = new Observations(blankGit);
const ledger = new Ledger({
  file,
  retention,
  signer,
  machine: thisMachine(),
  epoch,
  observe: (...exec) => observations.observe(...exec),
  failed,
});
const cursors = new Map<number, AsyncGenerator<unknown[], unknown>>();

async function perform(request: Request): Promise<unknown> {
  switch (request.kind) {
    case 'batch':
      ledger.add(request.batch);
      return observations.endBatch();
    case 'begin':
      await ledger.settle(request.query.scope, {
        since: request.query.since,
        patienceMs: PATIENCE_MS[request.name],
      });
      return void cursors.set(request.cursor, QUERIES[request.name](ledger, request.query, signer));
    case 'next':
      return cursors.get(request.cursor)?.next();
    case 'end':
      return cursors.delete(request.cursor);
    case 'retain':
      ledger.retention = request.retention;
      return;
    case 'trim':
      return ledger.trim();
    case 'close':
      await ledger.settle({}, { patienceMs: LAST_ANSWERS_MS });
      observations.stop();
      await ledger.settle({}, { patienceMs: LAST_ANSWERS_MS });
      return ledger.close();
  }
}

parentPort?.on('message', ({ call, request }: { call: number; request: Request }) =>
  perform(request).then(
    (value) => send({ call, value }),
    (error: Error) => send({ call, error: error.message }),
  ),
);
