import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffPolicies } from '../../src/policy/changes/diff.js';
import { denies, file, policyOf } from './support.js';

const SECRETS = { rule: 'agents may not read secret', id: 'secret', except: ['/a/open'] };
const EGRESS = 'agents may not connect outside hosts';
const BASE = {
  lists: { hosts: ['a.example', 'b.example'], secret: { include: ['/a', '/b'], except: ['/b/c'] } },
  rules: [EGRESS, SECRETS],
  tags: { agent: { match: ['/opt/a'] } },
  environment: { drop: ['A*'], keep: ['AB'] },
};
const withLists = (lists: object) => ({ lists: { ...BASE.lists, ...lists } });
const withRule = (changes: object) => ({ rules: [EGRESS, { ...SECRETS, ...changes }] });

async function diffTo(changes: object) {
  return diffPolicies(await policyOf(BASE), await policyOf({ ...BASE, ...changes }));
}

test.each<[string, object]>([
  ['nothing', {}],
  ['the order', { rules: [SECRETS, EGRESS] }],
  ['the wording', { rules: ['Agents may not connect outside the hosts.', SECRETS] }],
  ['an added rule', { rules: [EGRESS, SECRETS, 'agents may not become root'] }],
  ['a host removed', withLists({ hosts: ['a.example'] })],
  ['a host narrowed', withLists({ hosts: ['a.example:443'] })],
  [
    'an exception added to the hosts',
    withLists({ hosts: { include: BASE.lists.hosts, except: 'a.example:22' } }),
  ],
  ['a secret added', withLists({ secret: { include: ['/a', '/b', '/c'], except: ['/b/c'] } })],
  ["a list's exception removed", withLists({ secret: ['/a', '/b'] })],
  ["a rule's exception removed", withRule({ except: [] })],
  ['more subjects and verbs', withRule({ rule: 'agents and browsers may not read or run secret' })],
  ['a reason', withRule({ because: 'Private.' })],
  ['more dropped', { environment: { drop: ['A*', 'B*'] } }],
])('does not loosen: %s', async (_, changes) => {
  expect((await diffTo(changes)).loosens).toBe(false);
});

test.each<[string, object]>([
  ['a rule removed', { rules: [EGRESS] }],
  ['audit mode', { mode: 'audit' }],
  ['a host added', withLists({ hosts: ['a.example', 'b.example', 'c.example'] })],
  ['a secret removed', withLists({ secret: { include: ['/a'], except: ['/b/c'] } })],
  ["a list's exception widened", withLists({ secret: { include: ['/a', '/b'], except: ['/b'] } })],
  ["a rule's exception added", withRule({ except: ['/a/open', '/a/b'] })],
  ['a condition', withRule({ when: 'uid == 0' })],
  ['another subject', withRule({ rule: 'browsers may not read secret' })],
  ['another verb', withRule({ rule: 'agents may not run secret' })],
  ['outside', withRule({ rule: 'agents may not read outside secret' })],
  ['a match removed', { tags: {} }],
  ['the classifier off', { classifier: { mode: 'off' } }],
  ['more kept', { environment: { drop: ['A*'], keep: ['AB', 'AC'] } }],
])('loosens, and shows it: %s', async (_, changes) => {
  const { lines, loosens } = await diffTo(changes);
  expect(loosens).toBe(true);
  expect(lines).not.toEqual([]);
});

test('the lines name rules and entries', async () => {
  const rules = [{ ...SECRETS, mode: 'audit', because: '\u001b[2J' }, 'agents may not become root'];
  expect((await diffTo({ ...withLists({ hosts: ['a.example', 'localhost'] }), rules })).lines).toEqual([
    `- rule ${EGRESS}`,
    '~ rule secret',
    '    + mode audit',
    '    + because \\x1b[2J',
    '+ rule agents may not become root',
    '~ list hosts',
    '    - b.example',
    '    + localhost',
  ]);
});

test('a first policy adds everything and loosens nothing', async () => {
  expect(diffPolicies(undefined, await policyOf({ rules: ['agents may not run /a'] }))).toEqual({
    lines: ['+ rule agents may not run /a'],
    loosens: false,
  });
});

test('where it finds no loosening, every denial stays', async () => {
  const entries = ['/', '/a', '/a/b', '**/b', '~', '~/b', './', '/home'];
  const some = (extra: string[], minLength = 0) =>
    fc.subarray([...entries, ...extra], { minLength, maxLength: 2 });
  const list = (extra: string[]) => fc.record({ include: some(extra, 1), except: some(extra) });
  const parts = fc.record({ inner: list([]), outer: list(['inner']), except: some(['inner']) });
  const paths = [
    '/a',
    '/a/b',
    '/c',
    '/c/b',
    '/home/dev/b',
    '/home/dev/c',
    '/home/x/b',
    '/home/x/c',
    '/home/dev/app',
  ];
  let tightened = 0;
  await fc.assert(
    fc.asyncProperty(
      parts,
      parts,
      fc.constantFrom('inner', 'outer', 'except'),
      fc.boolean(),
      async (a, b, key, outside) => {
        const build = ({ except, ...lists }: typeof a) =>
          policyOf({
            lists,
            rules: [{ rule: `agents may not read ${outside ? 'outside' : ''} outer`, except }],
          });
        const [before, after] = [await build(a), await build({ ...a, [key]: b[key] })];
        if (diffPolicies(before, after).loosens) return;
        tightened++;
        expect(
          paths.filter((path) => denies(before, 'read', file(path)) && !denies(after, 'read', file(path))),
        ).toEqual([]);
      },
    ),
    { seed: 1, numRuns: 2000 },
  );
  expect(tightened).toBeGreaterThan(200);
});
