import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { readHead } from '../../src/sys/git/head.js';
import { readFromReftables } from '../../src/sys/git/reftable.js';
import { scratch } from './scratch.js';

const FIXTURES = fileURLToPath(new URL('fixtures/reftable', import.meta.url));
const headIn = (own: string) => readHead({ workTree: own, own, common: own, since: 0 }).value;

test.each(['sha1', 'sha256'])('the refs of a %s repository with reftables are what git says', (format) => {
  const own = scratch(`cp -r ${FIXTURES}/${format}/. .`);
  const [head, main, tag] = readFileSync(`${own}/expected`, 'utf8').split('\n');
  const names = ['heads/main', 'heads/branch-40', 'tags/v1', 'heads/branch-11', 'heads/missing'];
  expect(headIn(own)).toBe(head);
  expect(names.map((name) => readFromReftables(own, `refs/${name}`).value)).toEqual([
    main,
    main,
    tag,
    null,
    null,
  ]);
});

test.each(['rm reftable/*.ref', 'truncate -s 30 reftable/*.ref', 'echo ../HEAD >>reftable/tables.list'])(
  'after "%s", HEAD is not guessed',
  (damage) => expect(() => headIn(scratch(`cp -r ${FIXTURES}/sha1/. .; ${damage}`))).toThrow(),
);
