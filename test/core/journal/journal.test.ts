import { mkdirSync, readFileSync, rmdirSync, statSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import type { JournalFilter } from '../../../src/core/journal/journal.js';
import { MAX_QUEUED_EVENTS, MAX_TEXT_LENGTH } from '../../../src/core/journal/limits.js';
import { neighbourhood } from '../../analysis/replay/recorded.js';
import { event, newFile, openJournal, recordOf } from './open-journal.js';

it('keeps every field, hostile text included, across a reopening', async () => {
  const { journal, file } = await openJournal();
  const events = [
    event(),
    event({
      target: "'); DROP TABLE events; --\0\n\x1b[2J\xff😀",
      because: '',
      detail: '@id',
      tags: ['a"b', ''],
    }),
    event({ verdict: 'would-deny', dryRun: true, count: 4, neighbourhood: 2 ** 40, lineage: [2 ** 40] }),
  ];
  for (const each of events) journal.append(each);
  await journal.close();
  const reopened = (await openJournal(file)).journal;
  expect(await reopened.read({ limit: 10 })).toStrictEqual(
    events.map((each, index) => ({ ...each, id: index + 1 })),
  );
  expect(await reopened.counts()).toEqual({ denied: 2, wouldDeny: 4 });
  expect(await reopened.lastNeighbourhood()).toBe(2 ** 40);
  for (const suffix of ['', '-wal', '-shm']) expect(statSync(file + suffix).mode & 0o777).toBe(0o600);
});

it('folds events of one batch that differ only in time', async () => {
  const { journal } = await openJournal();
  const first = event();
  for (const each of [first, event({ pid: 1 }), event({ time: '2026-01-01T00:00:01Z', count: 2 })])
    journal.append(each);
  expect(await journal.read({ limit: 10 })).toMatchObject([event({ count: 3 }), event({ pid: 1 })]);
  expect(first.count).toBe(1);
});

it('filters and pages', async () => {
  const { journal } = await openJournal();
  journal.append(event());
  journal.append(event({ verdict: 'allowed', uid: 0, neighbourhood: 15, lineage: [15] }));
  journal.append(event({ time: '2026-01-02T00:00:00Z', neighbourhood: 6, lineage: [1, 5, 6] }));
  const ids = async (filter: JournalFilter & { limit?: number }) =>
    (await journal.read({ limit: 10, ...filter })).map(({ id }) => id);
  expect(await ids({ limit: 2 })).toEqual([1, 2]);
  expect(await ids({ after: 2 })).toEqual([3]);
  expect(await ids({ since: '2026-01-02T02:00:00+02:00' })).toEqual([3]);
  expect(await ids({ verdict: 'allowed' })).toEqual([2]);
  expect(await ids({ verdict: "' OR 1=1 --" })).toEqual([]);
  expect(await ids({ uid: 0 })).toEqual([2]);
  expect(await ids({ within: 5 })).toEqual([1, 3]);
  expect(await ids({ within: 6, uid: 1000 })).toEqual([3]);
  expect(await ids({ within: 5, neighbourhood: 15 })).toEqual([]);
  expect(await ids({ neighbourhood: 6 })).toEqual([3]);
  expect(await ids({ until: '2026-01-01T23:59:59Z' })).toEqual([1, 2]);
  expect(await ids({ withoutActivity: true })).toEqual([1, 3]);
  expect([await ids({ rule: 'credential' }), await ids({ rule: '%' })]).toEqual([[1, 3], []]);
  expect([await ids({ tag: 'agent' }), await ids({ tag: 'age' })]).toEqual([[1, 2, 3], []]);
  for (const bad of [{ uid: Number.NaN }, { limit: -1 }, { since: 'soon' }]) {
    await expect(ids(bad)).rejects.toThrow(RangeError);
  }
});

it('keeps the giving of a tag with the denials, and does not count it as one', async () => {
  const { journal } = await openJournal();
  for (const action of ['tag', 'run']) journal.append(event({ verdict: 'allowed', action }));
  expect(await journal.read({ limit: 10, withoutActivity: true })).toMatchObject([{ action: 'tag' }]);
  expect(await journal.read({ limit: 10, verdict: 'allowed' })).toHaveLength(2);
  expect(await journal.counts()).toEqual({ denied: 0, wouldDeny: 0 });
});

it('writes without being asked, and tells listeners until they leave', async () => {
  const { journal } = await openJournal();
  const gone = vi.fn();
  journal.onWritten(gone)();
  journal.append(event());
  await new Promise<void>((resolve) => journal.onWritten(resolve));
  expect(gone).not.toHaveBeenCalled();
});

it('writes or counts as lost every event of a flood, and allowed acts take no room from denials', async () => {
  const { journal } = await openJournal();
  for (let pid = 0; pid < MAX_QUEUED_EVENTS + 7; pid++) journal.append(event({ pid, verdict: 'allowed' }));
  for (let pid = 0; pid < MAX_QUEUED_EVENTS + 100; pid++) journal.append(event({ pid, count: 2 }));
  expect([journal.lost, journal.lostActivity]).toEqual([200, 7]);
  expect((await journal.counts()).denied).toBe(2 * MAX_QUEUED_EVENTS);
});

it('loses only the event that is invalid or late, and marks text that it shortens', async () => {
  const { journal } = await openJournal();
  journal.append(event({ time: 'never' }));
  journal.append(event({ target: `/${'x'.repeat(100_000)}/.env` }));
  const [stored] = await journal.read({ limit: 10 });
  expect(stored?.target).toMatch(/^\/x+…x+\/\.env$/);
  expect(stored?.target).toHaveLength(MAX_TEXT_LENGTH);
  await journal.close();
  journal.append(event());
  expect(journal.lost).toBe(2);
});

it('drops the oldest events at its size limit, and keeps their totals', async () => {
  const maxBytes = 500_000;
  const { journal, file } = await openJournal(undefined, { maxBytes });
  journal.append(event({ neighbourhood: 99, lineage: [99] }));
  for (let pid = 1; pid < 20_000; pid++) {
    journal.append(event({ pid }));
    if (pid % 500 === 0) await journal.counts();
  }
  const kept = await journal.read({ limit: 20_000 });
  expect(kept.length).toSatisfy((length: number) => length > 2000 && length < 5000);
  expect(kept.at(-1)?.id).toBe(20_000);
  expect(await journal.counts()).toEqual({ denied: 20_000, wouldDeny: 0 });
  expect(await journal.lastNeighbourhood()).toBe(99);
  await journal.close();
  expect(statSync(file).size).toBeLessThan(1.3 * maxBytes);
});

it('drops no denial for any amount of allowed acts, and says how far back those go', async () => {
  const maxBytes = 200_000;
  const { journal, file } = await openJournal(undefined, { maxBytes });
  journal.append(event());
  expect(await journal.prunedUntil({})).toBeUndefined();
  for (let id = 10; id < 12_000; id++) {
    journal.append(event({ verdict: 'allowed', neighbourhood: id >> 4, lineage: [id >> 4] }));
    if (id % 500 === 0) await journal.counts();
  }
  expect(await journal.read({ limit: 10, withoutActivity: true, within: 5 })).toMatchObject([{ id: 1 }]);
  const { neighbourhoods, events } = await recordOf(journal);
  expect(events.length).toSatisfy((length: number) => length > 300 && length < 2000);
  expect(neighbourhoods.map(({ id }) => id)).not.toContain(6);
  expect(await journal.prunedUntil({})).toBe(Date.parse(event().time));
  expect(await journal.prunedUntil({ since: '2026-01-02' })).toBeUndefined();
  await journal.close();
  expect(statSync(file).size).toBeLessThan(2 * maxBytes);
});

it('erases events beyond an age limit, only once it has one, and keeps their totals', async () => {
  const { journal, file } = await openJournal();
  const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000).toISOString();
  const time = daysAgo(31);
  for (const verdict of ['denied', 'allowed'] as const) {
    journal.append(event({ verdict, time: daysAgo(29) }));
    journal.append(event({ verdict, time, target: '/long/ago', neighbourhood: 2, lineage: [2] }));
  }
  await journal.counts();
  await journal.trim();
  expect(await journal.read({ limit: 10 })).toHaveLength(4);
  journal.retention = { ...journal.retention, maxAgeMs: 30 * 86_400_000 };
  await journal.trim();
  expect(await recordOf(journal)).toMatchObject({ neighbourhoods: [{ id: 5 }], events: [{}, {}] });
  expect(await journal.prunedUntil({})).toBe(Date.parse(time));
  expect(await journal.counts()).toEqual({ denied: 2, wouldDeny: 0 });
  expect(readFileSync(file, 'latin1') + readFileSync(`${file}-wal`, 'latin1')).not.toContain('/long/ago');
});

it('gives room back to the disk when its limit is lowered', async () => {
  const { journal, file, failed } = await openJournal();
  for (let pid = 1; pid <= 8000; pid++)
    journal.append(event({ pid, verdict: pid % 2 ? 'denied' : 'allowed', target: 'x'.repeat(1000) }));
  await journal.counts();
  journal.retention = { maxBytes: 1 << 20 };
  await journal.trim();
  expect(statSync(file).size + statSync(`${file}-wal`).size).toBeLessThan(2.1 * (1 << 20));
  expect((await journal.read({ limit: 8000 })).slice(-2)).toMatchObject([{ pid: 7999 }, { pid: 8000 }]);
  expect(failed).not.toHaveBeenCalled();
});

it("keeps a neighbourhood's facts without its command line, and for those who may see it", async () => {
  const { journal, file } = await openJournal();
  const profiles = [neighbourhood(1), neighbourhood(5, { lineage: [1, 5] })].flatMap(
    ({ profile }) => profile ?? [],
  );
  const act = { kind: 'abstract', name: '\0\xff"' } as const;
  journal.append(event({ target: 'a\0\n"😀' }), {
    act,
    lineage: profiles.map((each) => ({ ...each, argv: ['hunter2'] })),
  });
  const { neighbourhoods, events } = await recordOf(journal, { neighbourhood: 5 });
  expect(neighbourhoods.map(({ profile }) => profile)).toEqual(profiles);
  expect(events).toMatchObject([{ target: 'a\0\n"😀', act }]);
  for (const scope of [{ uid: 1001 }, { within: 2 }])
    expect(await recordOf(journal, scope)).toEqual({ neighbourhoods: [], events: [] });
  await journal.close();
  expect(readFileSync(file).includes('hunter2')).toBe(false);
});

it('still counts events that it could not write after a restart', async () => {
  const file = newFile();
  mkdirSync(file);
  const { journal } = await openJournal(file);
  for (let pid = 0; pid < 300; pid++) journal.append(event({ pid }));
  await journal.close();
  rmdirSync(file);
  const reopened = (await openJournal(file)).journal;
  expect([reopened.lost, reopened.unwritten, await reopened.read({ limit: 1 })]).toEqual([300, 300, []]);
});
