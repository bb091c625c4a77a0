import { expect, test } from 'vitest';
import { compilePolicy } from '../../src/compile/compile.js';
import { MAX_STATES } from '../../src/compile/dfa.js';
import { FLOATING_WEIGHT, SURE_BYTES, surelyFits } from '../../src/compile/surely-fits.js';
import { builtInLists, starterPolicy } from '../../src/policy/built-in.js';
import { loadPolicy } from '../../src/policy/load.js';
import { entriesOf } from '../../src/policy/members.js';
import { policyOf } from '../policy/support.js';

const HOST = { homes: ['/home/dev', '/root'], links: [], ownFiles: { readable: ['/a'], private: ['/b'] } };
const own = (entries: string[]) => policyOf({ lists: { own: entries }, rules: ['agents may not read own'] });

test.each([
  ['paths', Array.from({ length: SURE_BYTES / 20 }, (_, index) => `~/.config/${10 ** 10 + index}`)],
  ['floating names', [`**/${'q'.repeat(SURE_BYTES / FLOATING_WEIGHT - 1)}`]],
])('the most %s that are taken on trust fill a small part of the tables', async (_, entries) => {
  const ofPaths = [...builtInLists()].filter(([, list]) =>
    entriesOf([list]).some(({ kind }) => kind === 'path'),
  );
  const policy = await policyOf({
    lists: { own: entries },
    rules: ['own', ...ofPaths.map(([name]) => name)].map((list) => `agents may not read ${list}`),
  });
  expect(surelyFits(policy)).toBe(true);
  expect(compilePolicy(policy, HOST).states).toBeLessThan(MAX_STATES / 4);
});

test('the starter policy is taken on trust, and a wildcard or a long list is not', async () => {
  const { policy } = await loadPolicy(starterPolicy());
  expect(policy && surelyFits(policy)).toBe(true);
  for (const entries of [['/a/*b'], ['/a/**/b'], Array.from({ length: 1000 }, (_, index) => `/srv/${index}`)])
    expect(surelyFits(await own(entries))).toBe(false);
});
