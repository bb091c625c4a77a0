import { expect, test } from 'vitest';
import { CompileError, compilePolicy, lookupGates } from '../../src/compile/compile.js';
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

/** The lesser of the clock, which a busy machine stretches, and processor time, which counts every thread. */
async function timed(source: object) {
  const policy = await policyOf(source);
  const [cpu, started] = [process.cpuUsage(), performance.now()];
  let outcome: ReturnType<typeof compilePolicy> | Error;
  try {
    outcome = compilePolicy(policy, HOST);
  } catch (error) {
    outcome = error as Error;
  }
  const ms = Math.min(process.cpuUsage(cpu).user / 1000, performance.now() - started);
  return { outcome, ms };
}

const outsideRules = (count: number) => ({
  rules: times(count, (index) => `agents may not write outside /a/${index}`),
});

test('61 gates fit', async () => {
  expect((await timed(outsideRules(61))).outcome).toHaveProperty('table');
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
  ['many ? after a *', closing([`/*a${'?'.repeat(30)}`]), /automaton states.*fewer patterns/],
  [
    'wildcards that multiply',
    closing(times(200, (index) => `**/*${word(index)}*/**/${word(index + 1)}`)),
    /automaton states/,
  ],
  ['too many long paths', closing(times(20_000, (index) => `/${word(index).repeat(8)}`)), /automaton states/],
])('refused in under 2 s: %s', { retry: 2 }, async (_, source, message) => {
  const { outcome, ms } = await timed(source);
  expect(outcome).toBeInstanceOf(CompileError);
  expect((outcome as Error).message).toMatch(message);
  expect(ms).toBeLessThan(2000);
});

test('the refusal points at the first rule that finds no gate', async () => {
  expect((await timed(outsideRules(70))).outcome).toHaveProperty(
    'rule.id',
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
  const { outcome, ms } = await timed({
    lists: { closed: patterns.map(([pattern]) => pattern), open: names },
    rules: ['agents may not read closed', 'agents may not connect outside open'],
  });
  if (outcome instanceof Error) throw outcome;
  expect(ms).toBeLessThan(10_000);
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

test('10,000 rules that are alike share one gate', async () => {
  const { outcome } = await timed({
    rules: times(10_000, (index) => `agents may not read /srv/${word(index)}`),
  });
  expect(outcome).toHaveProperty('gates.0.rules.length', 10_000);
});
