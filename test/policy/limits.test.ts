import { expect, test } from 'vitest';
import { diffPolicies } from '../../src/policy/changes/diff.js';
import { loadPolicy } from '../../src/policy/read/load.js';
import { policyOf, sourceOf } from './support.js';

const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));
const listing = (...entries: string[]) => ({ lists: { a: entries }, rules: ['agents may not connect to a'] });
const conditional = (...conditions: string[]) => ({
  rules: conditions.map((when) => ({ rule: 'agents may not become root', when })),
});

test.each<[string, string, () => string | object]>([
  ['a large file', 'larger than 2 MiB', () => `rules: []\n${'#'.repeat(3_000_000)}`],
  ['deep YAML', 'levels deep', () => `rules: ${'['.repeat(100_000)}`],
  ['many values', '200,000 values', () => `rules: [${'a,'.repeat(1_000_000)}]`],
  [
    'an alias bomb',
    'aliases',
    () => `a0: &a0 [x]\n${times(30, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n')}`,
  ],
  ['aliases of a long text', 'aliases', () => `a: &a ${'x'.repeat(1e6)}\nrules: [${'*a,'.repeat(1e5)}]`],
  ['many errors', '100 errors', () => ({ rules: times(190_000, () => []) })],
  ['many rules', '10,000 rules', () => ({ rules: times(10_001, () => 'agents may not run /a') })],
  [
    'many tags',
    '1,000 tags',
    () => ({ rules: [], tags: Object.fromEntries(times(1001, (n) => [`t${n}`, {}])) }),
  ],
  [
    'deep lists',
    '16 deep',
    () => ({ rules: [], lists: Object.fromEntries(times(9999, (n) => [`l${n}`, `l${n + 1}`])) }),
  ],
  [
    'deep lists, inner first',
    '16 deep',
    () => ({ rules: [], lists: Object.fromEntries(times(17, (n) => [`l${n}`, n ? `l${n - 1}` : '/a'])) }),
  ],
  ['a long entry', '4,096 characters', () => listing(`/${'a'.repeat(4096)}`)],
  ['a long sentence', '4,096 characters', () => ({ rules: [`agents${' '.repeat(1e6)}x`] })],
  ['a brace bomb', '1,024 entries', () => listing(`/${'{a,b}'.repeat(30)}`)],
  ['a long range', '1,024 entries', () => listing('/{1..999999999}')],
  ['nested braces', 'pairs of braces', () => listing(`/${'{a,'.repeat(999)}${'}'.repeat(999)}`)],
  [
    'many brace bombs',
    '1,024 entries',
    () => listing(...times(400, (n) => `/${n}${'{a,b}'.repeat(30)}${'a'.repeat(3900)}`)),
  ],
  ['many expansions', '100,000 entries', () => listing(...times(5000, (n) => `/${n}/{1..999}`))],
  [
    'long expansions',
    '100,000 characters',
    () => listing(...times(200, () => `/{1..999}${'/?'.repeat(2000)}`)),
  ],
  ['many patterns', 'wildcards', () => listing(...times(400, () => `/${'[a-z]'.repeat(800)}`))],
  ['many slashes', 'slashes', () => listing(...times(900, () => `/{1..20}${'/?'.repeat(999)}`))],
  ['many port ranges', 'port ranges', () => listing('a.example:{1..5}', '*.example:{6..9}')],
  ['a long condition', '4,096 characters', () => conditional(`${'true || '.repeat(999)}true`)],
  ['a deep condition', 'bad condition', () => conditional(`${'('.repeat(999)}true${')'.repeat(999)}`)],
  [
    'nested loops',
    'steps',
    () => conditional(`${'[1,2,3,4,5,6,7,8,9].all(x, '.repeat(9)}true${')'.repeat(9)}`),
  ],
  ['growing text', 'steps', () => conditional(`user${'.split("").join("aaaaaaaa")'.repeat(12)} == ""`)],
  ['a large regular expression', 'too large', () => conditional(`user.matches("${'a{999}'.repeat(99)}")`)],
  [
    'many conditions',
    'too large together',
    () => conditional(...times(4000, (n) => `uid == ${n}${' || true'.repeat(40)}`)),
  ],
])('%s is refused', async (_, message, make) => {
  const source = sourceOf(make());
  const result = await loadPolicy(source);
  expect(result.policy).toBeUndefined();
  expect(result.diagnostics.map((diagnostic) => diagnostic.message).join('\n')).toContain(message);
});

test('10,000 paths and 10,000 names load', async () => {
  const source = sourceOf({
    lists: {
      paths: times(10_000, (n) => `/srv/data/${n}/*.db`),
      names: times(10_000, (n) => `h${n}.example:443`),
    },
    rules: ['agents may not read paths', 'agents may not connect outside names'],
  });
  const result = await policyOf(source);
  expect(result.lists.get('names')?.include).toHaveLength(10_000);
});

test('5,000 rules that share a long list load twice and compare', async () => {
  const source = sourceOf({
    lists: { shared: times(5000, (n) => `/srv/${n}`) },
    rules: times(5000, (n) => ({
      rule: 'agents may not read or connect to shared',
      except: [`/srv/${n}`, 'temp files'],
      when: `uid != ${n}`,
    })),
  });
  const result = diffPolicies(await policyOf(source), await policyOf(source));
  expect(result).toEqual({ lines: [], loosens: false });
});

test('500 costly conditions without facts load', async () => {
  const loops = (n: number) => `${'[1,2,3,4,5,6,7,8,9].all(x, '.repeat(5)}${n} >= 0${')'.repeat(5)}`;
  const result = await policyOf(conditional(...times(500, loops)));
  expect(result.rules).toHaveLength(500);
});
