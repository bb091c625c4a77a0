import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { tableOf } from '../../src/sys/process.js';

test("a process's table is read whole up to its limit, and past that not at all", () => {
  const whole = readFileSync('/proc/self/mountinfo', 'latin1');
  expect(tableOf(process.pid, 'mountinfo', whole.length)).toBe(whole);
  expect(tableOf(process.pid, 'mountinfo', whole.length - 1)).toBe('');
  expect(tableOf(0, 'mountinfo', 100)).toBe('');
});
