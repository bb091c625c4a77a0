import { expect, test } from 'vitest';
import { run } from '../../src/cli/commands.js';
import { plainRun } from '../../src/cli/run/plain-run.js';

test.each([
  [['--', 'true']],
  [['--from-shell', '--', 'claude', '--from-shell']],
  [['--', '--help', '--', '--as']],
  [['--as', 'dev tool', '--', 'npm', 'test']],
  [['--workspace', '/a', '--as', 'a', '--', '', 'x']],
])('%j is read as the parser reads it', (words) => {
  let parsed: unknown;
  run.action((command, options) => {
    parsed = { command, options: { ...options } };
  });
  run.parse(words, { from: 'user' });
  expect(plainRun(['run', ...words])).toEqual(parsed);
});

test.each([
  'run',
  'run --',
  'run true',
  'run --as',
  'run --as -- true',
  'run --as=a -- true',
  'run --as a --as b -- true',
  'run --help',
  'ps -- a',
])('"%s" is left to the parser', (line) => expect(plainRun(line.split(' '))).toBeUndefined());
