import { expect, test } from 'vitest';
import { EVENT_ALLOWED, EVENT_NO_LISTENER } from '../../../src/abi/generated.js';
import type { Naming } from '../../../src/core/events/acts.js';
import { detailOf, targetOf } from '../../../src/core/events/wording.js';
import type { KernelEvent } from '../../../src/kernel/events.js';

const NO_NAMES: Naming = { paths: [], otherPaths: [], names: [], hostNames: [] };
const eventOf = (fields: Partial<KernelEvent>) =>
  ({ flags: 0, number: 0, bytes: '', targetKind: 'none', ...fields }) as KernelEvent;
const connection = (address: number[], flags = 0) =>
  eventOf({ targetKind: 'endpoint', verb: 'connect', reason: 'rule', number: 8080, address, flags });

test.each<[Partial<KernelEvent>, string]>([
  [{ reason: 'signal', targetKind: 'process', number: 7 }, 'pid 7'],
  [{ reason: 'signal' }, 'F_SETOWN'],
  [{ reason: 'signal', targetKind: 'path' }, 'F_SETOWN'],
  [{ reason: 'trace' }, 'perf_event_open'],
  [{ reason: 'bpf' }, 'bpf(2)'],
  [{ reason: 'kernel' }, 'a module'],
])("a guard's denial has a target: %j", (fields, target) => {
  expect(targetOf(eventOf(fields), NO_NAMES)).toContain(target);
});

test('a connection is shown by name only if its own process looked the name up', () => {
  const [event, names] = [connection([192, 0, 2, 20]), ['a.example']];
  expect(targetOf(event, { ...NO_NAMES, names })).toBe('a.example:8080');
  expect(targetOf(event, { ...NO_NAMES, names, byAddress: true })).toBe('192.0.2.20:8080');
});

test('a denied connection to a local server says that the server is up', () => {
  const loopback = [127, 0, 0, 1];
  expect(detailOf(connection(loopback), NO_NAMES)).toContain('the server is up');
  for (const other of [
    connection(loopback, EVENT_NO_LISTENER),
    connection(loopback, EVENT_ALLOWED),
    connection([192, 0, 2, 20]),
  ])
    expect(detailOf(other, NO_NAMES)).toBeUndefined();
});
