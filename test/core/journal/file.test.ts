import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, it } from 'vitest';
import { event, journalModule, newFile, openJournal, recordOf } from './open-journal.js';

const VERSION_1 = readFileSync(new URL('fixtures/version-1.sql', import.meta.url), 'utf8');
const VERSION_2 = readFileSync(new URL('fixtures/version-2.sql', import.meta.url), 'utf8');

function fileFrom(sql: string): string {
  const file = newFile();
  new Database(file).exec(sql).close();
  return file;
}

function keptAside(file: string): Buffer[] {
  const names = readdirSync(dirname(file)).filter((name) => /\.damaged-\w+$/.test(name));
  return names.map((name) => readFileSync(join(dirname(file), name)));
}

it('opens format 1', async () => {
  const { journal, failed } = await openJournal(fileFrom(VERSION_1));
  journal.append(event());
  expect(await journal.read({ limit: 10 })).toEqual([
    { ...event({ count: 3, because: 'Keys stay put.' }), id: 7 },
    { ...event(), id: 8 },
  ]);
  expect(await journal.counts()).toEqual({ denied: 9, wouldDeny: 2 });
  expect(await journal.lastNeighbourhood()).toBe(9);
  expect(failed).not.toHaveBeenCalled();
});

it("keeps the pod of an event's neighbourhood, in a file of format 2 too", async () => {
  const { journal } = await openJournal(fileFrom(VERSION_2));
  const outer = { id: 1, uid: 1000, lineage: [1], tags: ['agent'], pod: 'shop/web' };
  journal.append(event({ target: 'in a pod' }), { lineage: [outer] });
  const events = await journal.read({ limit: 100 });
  expect(events.filter(({ pod }) => pod)).toMatchObject([{ target: 'in a pod', pod: 'shop/web' }]);
  expect(events.length).toBeGreaterThan(1);
});

it('finds the events of format 1 by each filter, and gives them with nothing to judge them by', async () => {
  const { journal } = await openJournal(fileFrom(VERSION_1));
  const filter = { uid: 1000, within: 1, tag: 'agent', since: '2026-01-01T00:00:00Z' };
  expect(await recordOf(journal, filter)).toMatchObject({
    neighbourhoods: [{ id: 5, lineage: [1, 5] }],
    events: [{ count: 3, act: null }],
  });
});

it('opens format 2', async () => {
  const { journal, failed } = await openJournal(fileFrom(VERSION_2));
  expect(await recordOf(journal)).toMatchObject({
    neighbourhoods: [{ id: 5, profile: { user: 'dev', places: { workspace: '/home/dev/app' } } }],
    events: [
      { verdict: 'allowed', parentPid: 4000, act: { kind: 'path', verbs: ['run'], traits: ['exec'] } },
      { verdict: 'denied', act: { kind: 'lookup', stems: [] } },
    ],
  });
  journal.append(event());
  expect((await journal.read({ limit: 10 })).map(({ id }) => id)).toEqual([1, 2, 3]);
  expect(failed).not.toHaveBeenCalled();
});

it('leaves a newer format untouched, and says so without keeping the daemon from starting', async () => {
  const file = fileFrom('PRAGMA journal_mode = WAL; CREATE TABLE future (x); PRAGMA user_version = 99');
  const before = readFileSync(file);
  const { journal, failed } = await openJournal(file);
  journal.append(event());
  await expect(journal.read({ limit: 1 })).rejects.toThrow(/journal format 99.*upgrade agentguard/);
  expect(failed).toHaveBeenCalledOnce();
  expect(journal.lost).toBe(1);
  expect(readFileSync(file)).toEqual(before);
  expect(keptAside(file)).toEqual([]);
});

it('keeps a file that is no database aside, and starts a new one', async () => {
  const file = newFile();
  const rubbish = Buffer.alloc(5000, 'rubbish');
  writeFileSync(file, rubbish);
  const { journal, failed } = await openJournal(file);
  journal.append(event());
  expect(await journal.read({ limit: 10 })).toHaveLength(1);
  expect(failed.mock.calls).toMatchObject([[{ message: expect.stringContaining('is damaged') }]]);
  expect(keptAside(file)).toEqual([rubbish]);
});

it.each(['read', 'append'])('carries its ids into a new file when %s meets a damaged page', async (first) => {
  const file = fileFrom(VERSION_1);
  const eventsPage = [4096, 8192] as const;
  writeFileSync(file, readFileSync(file).fill(0xff, ...eventsPage));
  const { journal, failed } = await openJournal(file);
  if (first === 'read') expect(await journal.read({ limit: 10 })).toEqual([]);
  journal.append(event());
  expect(await journal.read({ after: 7, limit: 10 })).toMatchObject([{ id: 8 }]);
  expect(await journal.lastNeighbourhood()).toBe(9);
  expect(failed).toHaveBeenCalledOnce();
  expect(keptAside(file)).toHaveLength(1);
});

it('counts events as lost while the file cannot be opened, and says so once', async () => {
  const file = join(newFile(), 'journal.db');
  const { journal, failed } = await openJournal(file);
  journal.append(event({ count: 3 }));
  await expect(journal.read({ limit: 10 })).rejects.toThrow('ENOENT');
  expect(journal.lost).toBe(3);
  mkdirSync(dirname(file));
  journal.append(event());
  expect(await journal.counts()).toEqual({ denied: 1, wouldDeny: 0 });
  expect(failed).toHaveBeenCalledOnce();
});

it('outlives a disk that takes no more, and writes again once it does', () => {
  const file = newFile();
  // A limit on file size stands in for a full disk, since it needs no mount.
  const script = `
    const { execFileSync } = await import('node:child_process');
    const { Journal } = await import(${JSON.stringify(journalModule)});
    const limitFiles = (bytes) => execFileSync('prlimit', ['--pid=' + process.pid, '--fsize=' + bytes + ':']);
    let failures = 0;
    const journal = await Journal.open(${JSON.stringify(file)}, { failed: () => failures++ });
    for (const bytes of ['unlimited', 100000, 100000, 'unlimited']) {
      limitFiles(bytes);
      for (let pid = 0; pid < 1500; pid++) journal.append({ ...${JSON.stringify(event())}, pid });
      await journal.counts();
    }
    console.log(JSON.stringify({ failures, lost: journal.lost, rows: (await journal.read({ limit: 9999 })).length }));
    await journal.close();`;
  const output = execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' });
  expect(JSON.parse(output)).toEqual({ failures: 1, lost: 3000, rows: 3000 });
  expect(keptAside(file)).toEqual([]);
});
