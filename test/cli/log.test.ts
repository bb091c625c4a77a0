import { expect, test } from 'vitest';
import { formatEvent } from '../../src/cli/journal/log.js';
import { TimeOrder } from '../../src/cli/journal/time-order.js';
import type { StoredEvent } from '../../src/core/journal/event.js';
import { terminalWidth } from '../../src/policy/diagnostics.js';

const RULE = 'agents may not read credential files';
const EVENT: StoredEvent = {
  ...{ id: 1, time: '2030-01-01T00:00:00.000Z', verdict: 'denied', dryRun: false, count: 1 },
  ...{ action: 'read', target: '/home/dev/.netrc', rule: RULE, because: 'Keys are private.' },
  ...{ pid: 5, exe: '/usr/bin/cat', neighbourhood: 2, lineage: [2], tags: ['agent'], uid: 1000 },
};
const LONG = {
  ...EVENT,
  target: `/srv/${'deep/資料/\x1b'.repeat(80)}id_rsa`,
  exe: `/${'x'.repeat(200)}`,
  detail: 'a long detail '.repeat(12).trim(),
  count: 3,
};

test.each([60, 80, 120])('every line fits a terminal of %d columns, and the rule is whole', (columns) => {
  const text = formatEvent(LONG, { columns });
  expect(Math.max(...text.split('\n').map(terminalWidth))).toBeLessThanOrEqual(columns);
  expect(text).toContain('(3 times)');
  expect(text.replace(/\s+/g, ' ')).toContain(`rule: ${RULE}; ${LONG.detail}`);
  expect(text).not.toContain('\x1b');
});

test('in a pipe an event is one bounded line, and --wide gives all of it', () => {
  expect(formatEvent(EVENT, 'pipe')).toMatch(
    /denied +read +\/home\/dev\/.netrc +by cat\[5\] in 2 +rule: .* files$/,
  );
  const line = formatEvent(LONG, 'pipe');
  expect(line).toMatch(/^[^\n]*id_rsa \(3 times\) [^\n]*rule: [^\n]*$/);
  expect(terminalWidth(line)).toBeLessThanOrEqual(200);
  expect(formatEvent(LONG, 'wide')).toMatch(/^[^\n]*(deep\/資料\/\\x1b){80}id_rsa[^\n]*Keys are private\.$/);
});

function ordering(window?: number) {
  const printed: string[] = [];
  const order = new TimeOrder((lines) => printed.push(...lines), window);
  const add = (...lines: string[]) => {
    for (const line of lines) order.add(line.charAt(0), line);
  };
  return { printed, order, add };
}

test('events are printed in time order, and a long log is not held whole', () => {
  const { printed, order, add } = ordering(3);
  add('3', '1b', '1a', '2', '6', '4', '7', '5');
  expect(printed).toEqual(['1b', '1a', '2']);
  order.finish();
  expect(printed).toEqual(['1b', '1a', '2', '3', '4', '5', '6', '7']);
});

test('while following, an event waits one tick for earlier ones', () => {
  const { printed, order, add } = ordering();
  add('2');
  order.tick();
  add('1', '3');
  order.tick();
  expect(printed).toEqual(['1', '2']);
  order.tick();
  expect(printed).toEqual(['1', '2', '3']);
});
