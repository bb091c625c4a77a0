/** The thread that owns the receipts: their assembly, their file and the key. */
import { BoundedMap } from '../../base/bounded-map.js';
import type { Retention } from '../../core/journal/retention.js';
import { type Account, accountOf } from '../../sys/accounts.js';
import { serveDaemon } from '../../sys/helper/serve.js';
import type { Arrivals, Batch } from './assembler.js';
import { loadSigner } from './chain/host-key.js';
import { Ledger } from './ledger.js';
import { thisMachine } from './machine.js';
import { Observations } from './observations.js';
import { makeBlankGitDirectories } from './observer/blank-git.js';
import { QUERIES, type Query, type QueryName } from './queries.js';

/** How long a stopping daemon waits for the observers. */
const LAST_ANSWERS_MS = 1000;
/** How long each query waits for the observers. An export must wait for every hash; a list need not. */
const PATIENCE_MS: Record<QueryName, number | undefined> = { list: 10_000, check: 0, export: undefined };
/** Long enough for a check of a work tree that has to wait for its share of the time. */
const LONG_PATIENCE_MS = 60_000;
const MAX_ACCOUNTS = 4096;

export interface WorkerSettings {
  file: string;
  keyFile: string;
  blankGit: string;
  epoch: string;
  retention: Retention;
}

export type WorkerCalls = {
  arrivals(arrivals: Arrivals): void;
  batch(batch: Batch): Pick<Ledger, 'hasStoredGaps' | 'isIdle'>;
  begin(asked: { cursor: number; name: QueryName; query: Query }): Promise<void>;
  next(cursor: number): Promise<IteratorResult<unknown[]>> | undefined;
  end(cursor: number): void;
  retain(retention: Retention): void;
  trim(): unknown;
  /** Signs the chain with the key that is now on disk, and returns that key's id. */
  signAnew(): string;
  close(): Promise<void>;
};

type DaemonCalls = { failed(fault: { message: string; lost: number }): void };

/** Adds the names and groups that the daemon did not already know. */
function addAccounts({ records, origins, users }: Arrivals, known: Map<number, Account>): void {
  const find = (uid: number): Account => {
    const account = known.get(uid) ?? accountOf(uid);
    known.set(uid, account);
    return account;
  };
  for (const record of records) {
    const uid = record.kind === 'exec' && record.context.uid;
    if (uid !== false && !users.has(uid)) users.set(uid, find(uid).user);
  }
  for (const origin of origins.values())
    if (origin.groups.length === 0) origin.groups = find(origin.owner).groups;
}

serveDaemon<WorkerSettings, WorkerCalls, DaemonCalls>(({ keyFile, blankGit, ...settings }, daemon) => {
  makeBlankGitDirectories(blankGit);
  const observations = new Observations(blankGit);
  const ledger = new Ledger({
    ...settings,
    signer: loadSigner(keyFile),
    machine: thisMachine(),
    observe: (group) => observations.observe(group),
    failed: ({ message }, lost = 0) => daemon.notify('failed', { message, lost }),
  });
  const accounts = new BoundedMap<number, Account>(MAX_ACCOUNTS);
  const cursors = new Map<number, AsyncGenerator<unknown[], unknown>>();
  return {
    arrivals(arrivals) {
      addAccounts(arrivals, accounts);
      ledger.addArrivals(arrivals);
      observations.forgetPlaces();
    },
    batch(batch) {
      addAccounts(batch, accounts);
      ledger.add(batch);
      observations.forgetPlaces();
      return { hasStoredGaps: ledger.hasStoredGaps, isIdle: ledger.isIdle };
    },
    async begin({ cursor, name, query }) {
      const patienceMs = name === 'list' && query.patient ? LONG_PATIENCE_MS : PATIENCE_MS[name];
      await ledger.settle(query.scope, { since: query.since, patienceMs });
      cursors.set(cursor, QUERIES[name](ledger, query, ledger.signer));
    },
    next: (cursor) => cursors.get(cursor)?.next(),
    end: (cursor) => cursors.delete(cursor),
    retain(retention) {
      ledger.retention = retention;
    },
    trim: () => ledger.trim(),
    signAnew() {
      ledger.signWith(loadSigner(keyFile));
      return ledger.signer.keyId;
    },
    async close() {
      await ledger.settle({}, { patienceMs: LAST_ANSWERS_MS });
      observations.stop();
      await ledger.settle({}, { patienceMs: LAST_ANSWERS_MS });
      ledger.close();
    },
  };
});
