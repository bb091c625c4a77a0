import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import type { JournalEvent, JournalFilter, Journal as OpenJournal } from '../../src/journal/journal.js';
import { decodeRows, type RecordedEvent, type RecordedNeighbourhood } from '../../src/journal/record.js';
import { compileSources } from '../names/compiled.js';

export const journalModule = join(compileSources(), 'journal/journal.js');
const { Journal }: typeof import('../../src/journal/journal.js') = await import(journalModule);

export function event(changes: Partial<JournalEvent> = {}): JournalEvent {
  return {
    time: '2026-01-01T00:00:00.000Z',
    verdict: 'denied',
    action: 'write',
    target: '/home/dev/.aws/credentials',
    rule: 'agents may not write credential files',
    dryRun: false,
    count: 1,
    pid: 4321,
    exe: '/usr/bin/tee',
    neighbourhood: 5,
    tags: ['agent'],
    uid: 1000,
    lineage: [1, 5],
    ...changes,
  };
}

export function newFile(): string {
  const folder = mkdtempSync(join(tmpdir(), 'journal-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, 'journal.db');
}

export async function openJournal(file = newFile(), options = {}) {
  const failed = vi.fn<(error: Error) => void>();
  const journal = await Journal.open(file, { failed }, options);
  onTestFinished(() => journal.close());
  return { journal, failed, file };
}

export async function recordOf(journal: OpenJournal, filter: JournalFilter = {}) {
  const record = { neighbourhoods: [] as RecordedNeighbourhood[], events: [] as RecordedEvent[] };
  for await (const item of journal.record(filter)) {
    if ('rows' in item) record.events.push(...decodeRows(item.rows));
    else record.neighbourhoods.push(...item.neighbourhoods);
  }
  return record;
}
