import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bind, compilePolicy } from '../../src/compile/compile.js';
import { gatesWhere } from '../../src/compile/gates.js';
import { ruleApplies } from '../../src/policy/evaluate.js';
import { FACTS, PLACES, policyOf } from '../policy/support.js';
import { policies } from './policies.js';
import { HOST, holds } from './support.js';
import { TableReader } from './table-reader.js';

const compile = async (...rules: unknown[]) => compilePolicy(await policyOf({ rules }), HOST);

test('a neighbourhood gets the rules that apply to it, and the guards on its strictest channel', () =>
  holds(
    fc.tuple(
      policies({ name: 'some', verbs: ['read', 'write outside'], entry: fc.constantFrom('/a', '~/b') }),
      fc.constantFrom('agent', 'browser', 'dev tool'),
      fc.constantFrom({ user: 'dev', uid: 1000 }, { user: 'root', uid: 0 }),
      fc.boolean(),
    ),
    async ([source, tag, user, dryRun], saw) => {
      const policy = await policyOf(source);
      const compiled = compilePolicy(policy, HOST);
      const facts = { ...FACTS, ...user, tags: [tag] };
      const applying = policy.rules.filter((rule) => ruleApplies(rule, facts));
      const blocking = applying.filter(({ mode }) => mode === 'enforce' && !dryRun);
      const enforced = gatesWhere(compiled.gates, (rule) => blocking.includes(rule));
      const audited = gatesWhere(
        compiled.gates,
        (rule) => applying.includes(rule) && !blocking.includes(rule),
      );
      expect(bind(compiled, tag, facts, dryRun)).toEqual({
        enforced: enforced && enforced | compiled.guards,
        audited: audited && !enforced ? audited | compiled.guards : audited,
      });
      saw(blocking.length > 0);
    },
  ));

test.each([
  ['agents may not connect outside 10.0.0.0/8', true],
  ['agents may not connect to evil.example', true],
  ['agents may not connect to 10.0.0.0/8', false],
  [{ rule: 'agents may not connect outside a.example', mode: 'audit' }, false],
  ['browsers may not connect outside a.example', false],
])("other resolvers' sockets close only where look-ups are steered: %j", async (rule, closed) => {
  const compiled = await compile(rule);
  expect((bind(compiled, 'agent', FACTS, false).enforced & compiled.otherResolvers) !== 0n).toBe(closed);
  expect(new TableReader(compiled.table).gates('silent')).toBe(compiled.otherResolvers);
});

test('a rule on unix sockets alone does not limit IP', async () => {
  const table = new TableReader((await compile('agents may not connect to /run/docker.sock')).table);
  expect([table.verb('connect'), table.gates('by_name')]).toEqual([0n, 0n]);
});

test("the guards cover agentguard's own files", async () => {
  const compiled = await compile('agents may not become root');
  const table = new TableReader(compiled.table);
  const { enforced } = bind(compiled, 'agent', FACTS, false);
  const denied = (path: string) =>
    (['read', 'write'] as const).filter(
      (verb) => table.settle(table.path([path], PLACES)).holds & table.verb(verb) & enforced,
    );
  expect(denied('/etc/agentguard/applied.yaml')).toEqual(['write']);
  expect(denied('/var/lib/agentguard/journal.db')).toEqual(['read', 'write']);
  expect(denied('/etc/agentguard-notes')).toEqual([]);
  expect(table.verb('become-root') & enforced).not.toBe(0n);
});
