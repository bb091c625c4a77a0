import type { JournalEvent } from '../../../src/core/journal/event.js';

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
