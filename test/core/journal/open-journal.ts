import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import type { JournalFilter, Journal as OpenJournal } from '../../../src/core/journal/journal.js';
import {
  decodeRows,
  type RecordedEvent,
  type RecordedNeighbourhood,
} from '../../../src/core/journal/record.js';
import { compileSources } from '../../compiled.js';

export { event } from './event.js';

export const compiled = compileSources();
export const journalModule = join(compiled, 'core/journal/journal.js');
const { Journal }: typeof import('../../../src/core/journal/journal.js') = await import(journalModule);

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
