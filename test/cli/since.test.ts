import { expect, test } from 'vitest';
import { parseTime } from '../../src/cli/journal/selection.js';

const NOW = Date.parse('2026-03-10T12:00:00Z');

test.each([
  ['30s', '2026-03-10T11:59:30.000Z'],
  ['10 minutes ago', '2026-03-10T11:50:00.000Z'],
  ['1.5H', '2026-03-10T10:30:00.000Z'],
  ['1w', '2026-03-03T12:00:00.000Z'],
  ['99999999999d', '1970-01-01T00:00:00.000Z'],
  ['2026-01-31T09:00+02:00', '2026-01-31T07:00:00.000Z'],
  ['2026-01-31 09:00', new Date(2026, 0, 31, 9).toISOString()],
  ['2026-01-31', new Date(2026, 0, 31).toISOString()],
])('--since %s', (written, time) => {
  expect(parseTime('--since', written, NOW)).toBe(time);
});

test.each(['', '10', '-5m', '3 months', 'yesterday', '2026-13-01'])('--since "%s" is refused', (written) => {
  expect(() => parseTime('--since', written, NOW)).toThrow(`not "${written}"`);
});
