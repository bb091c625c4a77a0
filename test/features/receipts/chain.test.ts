import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type Database from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { nextLink, ORIGIN, type Row } from '../../../src/features/receipts/chain/chain.js';
import { RECEIPTS_FORMAT } from '../../../src/features/receipts/chain/format.js';
import { Signer } from '../../../src/features/receipts/chain/signing.js';
import { readExport } from '../../../src/features/receipts/export-file.js';
import type { Entry, Receipt } from '../../../src/features/receipts/receipt.js';
import { batch, change, exec, exit, newFolder, newSigner, openLedger, runs, signer } from './support.js';

async function storeOfFive() {
  const opened = openLedger();
  opened.ledger.add(batch(runs(5)));
  expect((await opened.query('check')).result).toMatchObject({ problem: null, entries: 5 });
  return opened;
}

const EDIT = `UPDATE entries SET body = replace(body, '"exit":1', '"exit":0') WHERE position = 3`;

function editAndRehash(database: Database.Database): void {
  database.exec(EDIT);
  let link = ORIGIN;
  for (const { body } of database.prepare('SELECT body FROM entries ORDER BY position').all() as Row[]) {
    link = nextLink(link, body);
    database.prepare('UPDATE entries SET hash = @hash WHERE position = @position').run(link);
  }
}

describe("the host's chain", () => {
  test.for<[string, Parameters<typeof change>[1], string]>([
    ['an edit', EDIT, 'entry 3 has been changed'],
    ['an edit with new hashes', editAndRehash, 'do not lead to the signed head'],
    ['a change of owner', 'UPDATE entries SET owner = 0 WHERE position = 2', 'entry 2 has been changed'],
    ['a removal', 'DELETE FROM entries WHERE position = 3', 'entry 3 has been removed'],
    ['removing the first', 'DELETE FROM entries WHERE position = 1', 'entry 1 has been removed'],
    ['removing the last', 'DELETE FROM entries WHERE position = 5', 'entry 5 has been removed'],
    ['removing all', 'DELETE FROM entries', 'entry 1 has been removed'],
    [
      'a swap',
      'UPDATE entries SET position = -position WHERE position IN (2, 3); UPDATE entries SET position = 5 + position WHERE position < 0',
      'entry 2 has been changed or moved',
    ],
    [
      'an addition',
      'INSERT INTO entries SELECT 99, id, ended_ms, owner, hash, body FROM entries LIMIT 1',
      'added',
    ],
  ])('shows %s, also once the next daemon has added to it', async ([, how, problem]) => {
    const first = await storeOfFive();
    change(first.file, how);
    expect((await first.query('check')).result.problem).toContain(problem);
    await expect(first.query('export')).rejects.toThrow(problem);
    first.ledger.close();
    const next = openLedger({ file: first.file });
    next.ledger.add(batch(runs(2, 6)));
    expect((await next.query('check')).result.problem).not.toBeNull();
  });

  test('an older copy of the whole store passes, unless the check is given a later head', async () => {
    const first = await storeOfFive();
    const copy = join(newFolder(), 'copy.db');
    change(first.file, `VACUUM INTO '${copy}'`);
    first.ledger.add(batch(runs(2, 6)));
    const { head } = (await first.query('check')).result;
    expect((await first.query('check', { head })).result.problem).toBeNull();

    const { query } = openLedger({ file: copy });
    expect((await query('check')).result.problem).toBeNull();
    expect((await query('check', { head })).result.problem).toContain('cut off');
  });

  test.for<[string, (file: string) => void]>([
    ['no head', (file) => change(file, "DELETE FROM state WHERE name = 'head'")],
    ['garbage', (file) => writeFileSync(file, 'not a database, and long enough to tell')],
  ])('a store with %s is set aside, and the new one starts with a gap', async ([, damage]) => {
    const first = await storeOfFive();
    first.ledger.close();
    damage(first.file);
    const { query, failed } = openLedger({ file: first.file });
    expect((await query('list')).items).toMatchObject([{ gap: 'store-replaced' }]);
    expect(failed).toHaveBeenCalledOnce();
    expect(readdirSync(dirname(first.file)).join()).toContain('.damaged-');
  });

  test('a full store drops its oldest entries, and stays intact', async () => {
    const { ledger, query, receipts } = openLedger({ retention: { maxBytes: 600_000 } });
    ledger.add(batch(runs(1000)));
    const { result } = await query('check');
    expect(result).toMatchObject({ problem: null, head: { position: 1000 } });
    expect(result.entries).toBeGreaterThan(100);
    expect(result.entries).toBeLessThan(1000);
    expect(await receipts()).toHaveLength(result.entries);
    expect(result.dropped.entries).toBe(1000 - result.entries);
  });

  test.for(Array.from({ length: RECEIPTS_FORMAT.migrations.length }, (_, at) => at + 1))(
    'format %i opens whole',
    async (version) => {
      const file = join(newFolder(), 'receipts.db');
      change(file, readFileSync(new URL(`fixtures/version-${version}.sql`, import.meta.url), 'utf8'));
      const key = readFileSync(new URL('../../storage/fixtures/zero-1.key', import.meta.url));
      const { query, receipts } = openLedger({ file, signer: new Signer(key) });
      expect((await receipts()).map(({ argv, exit }) => [argv.join(' '), exit])).toEqual([
        ['job 1', 1],
        ['job 2', 1],
        ['server', null],
      ]);
      expect((await query('check')).result).toMatchObject({ problem: null, entries: 4 });
    },
  );

  test('a newer format is refused and left as it is', async () => {
    const { ledger, file } = await storeOfFive();
    ledger.close();
    change(file, `PRAGMA user_version = ${RECEIPTS_FORMAT.migrations.length + 1}`);
    const before = readFileSync(file);
    expect(() => openLedger({ file })).toThrow('upgrade agentguard');
    expect(readFileSync(file).equals(before)).toBe(true);
  });
});

describe("an export of one user's receipts", () => {
  async function exported(): Promise<string[]> {
    const { items } = await (await storeOfFive()).query('export', { scope: { uid: 1000 } });
    return items.map((envelope) => JSON.stringify(envelope));
  }
  async function read(lines: (string | undefined)[], keys = [signer.publicKey]) {
    const file = join(newFolder(), 'export');
    writeFileSync(file, lines.join('\n'));
    const entries: Entry[] = [];
    return { entries, closing: await readExport(file, keys, (entry) => entries.push(entry)) };
  }
  const edited = (line = '') => {
    const envelope = JSON.parse(line);
    return JSON.stringify({
      ...envelope,
      payload: btoa(atob(envelope.payload).replace('"exit":1', '"exit":0')),
    });
  };

  test('verifies with the public key, and with no other', async () => {
    const lines = await exported();
    const { entries, closing } = await read(lines, [newSigner().publicKey, signer.publicKey]);
    expect((entries as Receipt[]).map(({ id }) => id)).toEqual([1, 3, 5]);
    expect(closing).toMatchObject({ selection: { uid: 1000 }, head: { position: 5 } });
    await expect(read(lines, [newSigner().publicKey])).rejects.toThrow(':1: this key did not sign it');
  });

  test('shows an edit, a removal, a swap, a splice and a cut', async () => {
    const [one, two, three, closing] = await exported();
    const other = await exported();
    await expect(read([one, edited(two), three, closing])).rejects.toThrow(':2: the signature does not hold');
    await expect(read([two, three, closing])).rejects.toThrow(':1: statement 2 stands where 1 belongs');
    await expect(read([one, two, closing])).rejects.toThrow('removed or moved');
    await expect(read([one, three, two, closing])).rejects.toThrow('removed or moved');
    await expect(read([one, other[1], three, closing])).rejects.toThrow('different exports');
    await expect(read([one, two, three])).rejects.toThrow('cut off');
    await expect(read([one, two, three, closing, one])).rejects.toThrow('follows the closing statement');
  });
});

test('an export of one workspace holds what ran in it or for its agents, and verifies', async () => {
  const { ledger, query } = openLedger();
  const places = [
    { neighbourhood: 1, cwd: ['/tmp'] },
    { neighbourhood: 2, cwd: ['/app/src'] },
    { neighbourhood: 2, cwd: ['/app2'] },
  ];
  const origin = (id: number, workspace: string) =>
    [id, { lineage: [id], tags: [], owner: 1000, groups: [], workspace }] as const;
  const records = places.flatMap((place, index) => [exec(index + 1, ['job'], place), exit(index + 1)]);
  ledger.add(batch(records, { origins: new Map([origin(1, '/app'), origin(2, '/app2')]) }));
  const file = join(newFolder(), 'export');
  writeFileSync(
    file,
    (await query('export', { workspace: '/app' })).items.map((each) => JSON.stringify(each)).join('\n'),
  );
  const entries: Entry[] = [];
  const { selection } = await readExport(file, [signer.publicKey], (entry) => entries.push(entry));
  expect(entries).toMatchObject([{ cwd: '/tmp' }, { cwd: '/app/src' }]);
  expect(selection).toEqual({ workspace: '/app' });
  // The last line is the closing statement.
  expect((await query('export', { workspace: '/app', neighbourhood: 2 })).items).toHaveLength(2);
});
