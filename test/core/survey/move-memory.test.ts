import { rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MoveMemory, REMEMBERED_DAYS, VALUES_PER_VARIABLE } from '../../../src/core/survey/move-memory.js';
import type { Setting } from '../../../src/core/survey/moves.js';
import { scratch } from '../../sys/scratch.js';

const DAY_MS = 24 * 60 * 60 * 1000;

function setting(source: string, key: string, targets = [key]): Setting {
  return { source, key, moves: targets.map((target) => ({ uid: 1000, path: '/home/dev/a', target })) };
}

function targetsOf(memory: MoveMemory): string[] {
  return memory.moves().map(({ target }) => target);
}

function fresh(): [MoveMemory, string] {
  const file = `${scratch('')}/moves.json`;
  return [new MoveMemory(file), file];
}

test('the next daemon gets the locations and the policy file, until the file is removed', () => {
  const [memory, file] = fresh();
  memory.note(1000, [setting('CODEX_HOME', '/x')]);
  memory.policyFile = '/p.yaml';
  memory.save();
  const next = new MoveMemory(file);
  next.load();
  expect([targetsOf(next), next.policyFile]).toEqual([['/x'], '/p.yaml']);
  rmSync(file);
  next.load();
  expect(targetsOf(next)).toEqual([]);
});

test('a variable that is new at each start displaces only its own values', () => {
  const [memory] = fresh();
  memory.note(1000, [setting('GNUPGHOME', '/keys')]);
  for (let login = 0; login < 50; login++) memory.note(1000, [setting('SSH_AUTH_SOCK', `/s${login}`)]);
  expect(targetsOf(memory)).toHaveLength(VALUES_PER_VARIABLE + 1);
  expect(targetsOf(memory)).toEqual(expect.arrayContaining(['/keys', '/s49']));
});

test('a location outlasts starts without it, for a time', () => {
  const [memory] = fresh();
  memory.note(1000, [setting('GNUPGHOME', '/keys')], 0);
  memory.note(1000, [], REMEMBERED_DAYS * DAY_MS);
  expect(targetsOf(memory)).toEqual(['/keys']);
  memory.note(1000, [], (REMEMBERED_DAYS + 1) * DAY_MS);
  expect(targetsOf(memory)).toEqual([]);
});

test("git's locations are replaced, but not by what a broken config gives", () => {
  const [memory] = fresh();
  memory.note(1000, [setting('git', '/app', ['/app/h'])]);
  memory.note(1000, [{ ...setting('git', '/app', []), partial: true }]);
  expect(targetsOf(memory)).toEqual(['/app/h']);
  memory.note(1000, [setting('git', '/app', [])]);
  expect(targetsOf(memory)).toEqual([]);
});

test.each(['{', '{"version":1,"users":[[1,[{"moves":[{}]}]]]}'])('a damaged file is refused: %s', (text) => {
  const [memory, file] = fresh();
  writeFileSync(file, text);
  expect(() => memory.load()).toThrow('is damaged');
  expect(memory.moves()).toEqual([]);
});
