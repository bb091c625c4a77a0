/** For a long run: PROPERTY_RUNS=20000 PROPERTY_SEED=2 npx vitest run test/compile */
import fc from 'fast-check';
import { expect, vi } from 'vitest';
import type { Host } from '../../src/compile/compile.js';
import type { Places } from '../../src/policy/model.js';
import { paths } from './policies.js';

const RUNS = Number(process.env.PROPERTY_RUNS ?? 150);
const SEED = Number(process.env.PROPERTY_SEED ?? 1);
vi.setConfig({ testTimeout: 60_000 + RUNS * 200 });

export const HOST: Host = {
  homes: ['/a/b', '/home/dev', '/root'],
  links: [],
  ownFiles: { readable: ['/etc/agentguard'], private: ['/var/lib/agentguard'] },
};

const GLOBS = 'a a a b b ab .git é * ** a* *b *a* ? ?? ?b [ab] [!a] [!a]* {a,b} a\\*'.split(' ');
/** Bytes: é in UTF-8, and two names that are not UTF-8. */
export const NAMES = 'a a a b b b ab ba .git .git a* \xc3\xa9 a\xc3\xa9 \xa9 \xffb'.split(' ');
const DIRECTORIES = ['', '/a/b', '/b/a', '/home', '/home/dev', '/home/dev/a', '/home/other', '/root'];

export const pathEntry = fc.oneof(
  paths(['', '/home', '/home/dev', '~', '~', '.', '.'], GLOBS, 0, 3),
  paths(['', '**', '**'], GLOBS, 1, 2),
);
export const abstractEntry = paths([''], GLOBS, 1, 3).map((path) => `@${path.slice(1)}`);
export const path = paths(DIRECTORIES, NAMES, 0, 3);

export const places: fc.Arbitrary<Places> = fc
  .tuple(
    // The host knows nothing of the last two homes.
    fc.constantFrom('/home/dev', '/root', '/a/b', undefined, '/b/a', '/home/dev/a'),
    fc.constantFrom(
      { workspace: '/home/dev/a' },
      { workspace: '/home/dev/a', gitDirectory: '/b/a' },
      { workspace: '/b/a', gitDirectory: '/home/dev/a/.git' },
      { workspace: '/home/dev' },
      { workspace: '/' },
      {},
    ),
  )
  .map(([ownHome, workspace]) => ({ homes: HOST.homes, ownHome, ...workspace }));

export function several<T>(value: fc.Arbitrary<T>, count = 40): fc.Arbitrary<T[]> {
  return fc.array(value, { minLength: 1, maxLength: count, size: 'max' });
}

/** Checks a property, which says how each of its cases came out. Neither outcome may be rare. */
export async function holds<T>(
  cases: fc.Arbitrary<T>,
  property: (value: T, saw: (outcome: boolean) => void) => Promise<void>,
  share = 1,
): Promise<void> {
  const seen = [0, 0];
  await fc.assert(
    fc.asyncProperty(cases, (value) => property(value, (outcome) => seen[Number(outcome)]++)),
    { numRuns: Math.ceil(RUNS * share), seed: SEED },
  );
  expect(Math.min(...seen) / (seen[0] + seen[1]), `outcomes: ${seen}`).toBeGreaterThan(0.03);
}
