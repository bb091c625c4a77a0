import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { onTestFinished, vi } from 'vitest';
import type { Batch } from '../../../src/features/receipts/assembler.js';
import { Signer } from '../../../src/features/receipts/chain/signing.js';
import { Ledger, type LedgerParts } from '../../../src/features/receipts/ledger.js';
import { QUERIES, type Query, type QueryName } from '../../../src/features/receipts/queries.js';
import { type Entry, isGap, type Receipt } from '../../../src/features/receipts/receipt.js';
import type {
  ExecContext,
  ExecRecord,
  ExitRecord,
  ProgramRecord,
} from '../../../src/features/receipts/ring.js';

export const START = Date.parse('2026-01-01T00:00:00Z');
export const newSigner = () =>
  new Signer(generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }));
export const signer = newSigner();

export const MACHINE = {
  hostname: () => 'host',
  utsNamespace: 1,
  machineId: 'm',
  bootId: 'b',
  kernel: '6.1.0',
};

export function change(file: string, how: string | ((database: Database.Database) => void)): void {
  const database = new Database(file);
  if (typeof how === 'string') database.exec(how);
  else how(database);
  database.close();
}

export function newFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'receipts-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Serial N starts N seconds in, as process 100 + N. Neighbourhood N belongs to uid 999 + N. */
export function exec(
  serial: number,
  argv: string[],
  changes: Partial<ExecRecord & ExecContext> = {},
): ExecRecord {
  const {
    time,
    pid,
    forked,
    previous,
    parentPid,
    arguments: strings,
    ...context
  } = {
    time: START + 1000 * serial,
    pid: 100 + serial,
    neighbourhood: 1,
    parentPid: 1,
    uid: 1000,
    euid: 1000,
    utsNamespace: 1,
    hostname: 'host',
    exe: [`/usr/bin/${argv[0]}`],
    cwd: ['/project'],
    cwdInode: 2n,
    exeIdentity: { inode: 3n, size: 4n, changed: 5n },
    invoked: `/usr/bin/${argv[0]}`,
    arguments: `${argv.join('\0')}\0`,
    environment: 'PATH=/usr/bin\0',
    ...changes,
  };
  return { kind: 'exec', serial, time, pid, forked, previous, parentPid, arguments: strings, context };
}

export function exit(serial: number, code = 0, changes: Partial<ExitRecord> = {}): ExitRecord {
  return {
    kind: 'exit',
    serial,
    time: START + 1000 * serial + 500,
    pid: 100 + serial,
    status: code << 8,
    ...changes,
  };
}

export function batch(records: ProgramRecord[], changes: Partial<Batch> = {}): Batch {
  const origins = new Map(
    [1, 2].map((id) => [id, { lineage: [id], tags: ['agent'], owner: 999 + id, groups: [] }]),
  );
  const users = new Map([[1000, 'dev']]);
  return {
    records,
    origins,
    users,
    acts: [],
    actsAreMissing: false,
    lostRecords: 0,
    droppedRecords: 0,
    quotaLosses: [],
    storageLosses: 0,
    ...changes,
  };
}

export function openLedger(changes: Partial<LedgerParts> = {}) {
  const failed = vi.fn<LedgerParts['failed']>();
  const parts: LedgerParts = {
    file: changes.file ?? join(newFolder(), 'receipts.db'),
    retention: { maxBytes: 1 << 26 },
    signer,
    machine: MACHINE,
    epoch: 'first',
    observe: async () => undefined,
    failed,
    ...changes,
  };
  const ledger = new Ledger(parts);
  onTestFinished(() => ledger.store.close());

  // biome-ignore lint/suspicious/noExplicitAny: each query has items and a result of its own
  async function query(name: QueryName, asked: Partial<Query> = {}): Promise<{ items: any[]; result: any }> {
    await ledger.settle({});
    const pages = QUERIES[name](ledger, { scope: {}, ...asked }, ledger.signer);
    const items: unknown[] = [];
    for (let page = await pages.next(); ; page = await pages.next()) {
      if (page.done) return { items, result: page.value };
      items.push(...page.value);
    }
  }
  const receipts = async (): Promise<Receipt[]> =>
    (await query('list')).items.filter((entry: Entry) => !isGap(entry));
  return { ledger, file: parts.file, failed, query, receipts };
}

/** Runs 1 to `count`, which alternate between the two neighbourhoods. */
export function runs(count: number, first = 1): ProgramRecord[] {
  return Array.from({ length: count }, (_, index) => first + index).flatMap((serial) => [
    exec(serial, ['job', String(serial)], { neighbourhood: 2 - (serial % 2) }),
    exit(serial, 1),
  ]);
}
