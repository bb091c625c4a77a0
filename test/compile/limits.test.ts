import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { CompileError, compilePolicy, lookupGates } from '../../src/compile/compile.js';
import { gatesWhere } from '../../src/compile/gates.js';
import { starterPolicy } from '../../src/policy/built-in.js';
import { PLACES, policyOf } from '../policy/support.js';
import { HOST } from './support.js';
import { TableReader } from './table-reader.js';

const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));
const word = (index: number) => ((index * 2654435761) % 2 ** 32).toString(36);
const closing = (entries: string[]) => ({
  lists: { closed: entries },
  rules: ['agents may not read closed'],
});

async function outcomeOf(source: object) {
  const policy = await policyOf(source);
  try {
    return compilePolicy(policy, HOST);
  } catch (error) {
    return error as Error;
  }
}

const outsideRules = (count: number) => ({
  rules: times(count, (index) => `agents may not write outside /a/${index}`),
});

test('61 gates fit', async () => {
  expect(await outcomeOf(outsideRules(61))).toHaveProperty('table');
});

test.each<[string, object, RegExp]>([
  ['62 gates', outsideRules(62), /more than 61 gates/],
  ['thousands of gates', outsideRules(2000), /more than 61 gates/],
  [
    'nested lists that take too many gates',
    {
      lists: {
        ...Object.fromEntries(
          times(61, (index) => [`part ${index}`, { include: `/a/${index}`, except: '**/b' }]),
        ),
        all: times(61, (index) => `part ${index}`),
      },
      rules: ['agents may not read all'],
    },
    /more than 61 gates/,
  ],
  [
    'many ? after a *',
    closing(['/srv/*.key', `/*a${'?'.repeat(30)}`, '**/b']),
    /^the wildcards of "\/\*a\?{30}" overlap/,
  ],
  [
    'too many long paths',
    closing(times(20_000, (index) => `/${word(index).repeat(8)}`)),
    /more than 400,000 bytes/,
  ],
])('refused: %s', async (_, source, message) => {
  const outcome = await outcomeOf(source);
  expect(outcome).toBeInstanceOf(CompileError);
  expect((outcome as Error).message).toMatch(message);
  expect(outcome).toHaveProperty('culprit.rule.id');
});

test('the refusal points at the first rule that finds no gate', async () => {
  expect(await outcomeOf(outsideRules(70))).toHaveProperty(
    'culprit.rule.id',
    'agents may not write outside /a/61',
  );
});

test('10,000 patterns and 10,000 names compile, and each is found', async () => {
  const forms = [
    ['/srv/%/data', '/srv/%/data/x'],
    ['~/.config/%', '/home/other/.config/%'],
    ['./src/%/*.key', '/home/dev/app/src/%/a.key'],
    ['**/%.pem', '/opt/a/%.pem'],
    ['**/*.%', '/opt/a.%'],
  ];
  const patterns = times(10_000, (index) =>
    forms[index % forms.length].map((form) => form.replace('%', word(index + 1))),
  );
  const names = times(10_000, (index) => `${word(index)}.example`);
  const outcome = await outcomeOf({
    lists: { closed: patterns.map(([pattern]) => pattern), open: names },
    rules: ['agents may not read closed', 'agents may not connect outside open'],
  });
  if (outcome instanceof Error) throw outcome;
  const table = new TableReader(outcome.table);
  const closed = (path: string) =>
    (table.settle(table.path([path], PLACES)).holds & table.verb('read')) !== 0n;
  expect(patterns.filter(([, path]) => !closed(path) || closed(path.replace(/[^/]{3}(\/x)?$/, '_')))).toEqual(
    [],
  );
  expect(names.filter((name) => lookupGates(outcome, name) || !lookupGates(outcome, `a.${name}`))).toEqual(
    [],
  );
});

const SHAPES = [
  ['**/%/**/*.key', '/opt/%/a/b/c.key', '/opt/%/a/b/c.txt'],
  ['**/config%/**/secret/**/*.%', '/a/config%/b/secret/c.%', '/a/secret/b/config%/c.%'],
  ['**/*_%_*', '/opt/a_%_b/c', '/opt/a_%/_b'],
  ['/srv/data%/*.key', '/srv/data%/a.key', '/srv/data%/b/a.txt'],
  ['/srv/*/%/pre*.d/x', '/srv/a/%/pre1.d/x', '/srv/a/%/pr.d/x'],
  ['~/.config/%/**/token?', '/home/other/.config/%/a/token1', '/home/other/.config/%/a/token'],
  ['./src/%*/*.pem%', '/home/dev/app/src/%x/a.pem%', '/home/dev/app/src/x%/a.txt'],
  ['**/*.%', '/opt/a.%', '/opt/a.%_'],
];

test.each([
  ['200 deep globs', 200, SHAPES.slice(0, 2)],
  ['ten globs with a word inside a name', 10, SHAPES.slice(2, 3)],
  ['3,000 globs in a directory each', 3000, SHAPES.slice(3, 4)],
  ['10,000 patterns of mixed shapes', 10_000, SHAPES],
])('%s load beside the starter, and each is found', async (_, count, shapes) => {
  const cases = times(count, (index) =>
    shapes[index % shapes.length].map((form) => form.replaceAll('%', word(index + 1))),
  );
  const starter = load(starterPolicy());
  const outcome = await outcomeOf({
    ...starter,
    lists: { ...starter.lists, closed: cases.map(([pattern]) => pattern) },
    rules: [...starter.rules, 'agents may not read closed'],
  });
  if (outcome instanceof Error) throw outcome;
  const gate = gatesWhere(outcome.gates, ({ id }) => id === 'agents may not read closed');
  const table = new TableReader(outcome.table);
  const closed = (path: string) => (table.settle(table.path([path], PLACES)).holds & gate) !== 0n;
  expect(cases.filter(([, inside, outside]) => !closed(inside) || closed(outside))).toEqual([]);
});

test('50,000 address blocks compile, and each is found', async () => {
  const blocks = times(50_000, (index) => [((index * 40_503) % 65_536) >> 8, (index * 40_503) % 256]);
  const outcome = await outcomeOf({
    lists: {
      open: blocks.map(([high, low], index) =>
        index % 2 ? `10.${high}.${low}.0/24:443` : `2001:db8:${((high << 8) + low).toString(16)}::/48`,
      ),
    },
    rules: ['agents may not connect outside open'],
  });
  if (outcome instanceof Error) throw outcome;
  const table = new TableReader(outcome.table);
  const isOpen = (address: number[], port = 443) =>
    (table.settle(table.endpoint(address, port, false)).holds & table.verb('connect')) === 0n;
  const wrong = blocks.filter(([high, low], index) => {
    const [v4, v6] = [
      [10, high, low, 7],
      [0x20, 1, 0xd, 0xb8, high, low, ...Array(10).fill(7)],
    ];
    return isOpen(v4) !== Boolean(index % 2) || isOpen(v6) === Boolean(index % 2) || isOpen(v4, 80);
  });
  expect(wrong).toEqual([]);
});

test('10,000 rules that are alike share one gate', async () => {
  const outcome = await outcomeOf({
    rules: times(10_000, (index) => `agents may not read /srv/${word(index)}`),
  });
  expect(outcome).toHaveProperty('gates.0.rules.length', 10_000);
});
