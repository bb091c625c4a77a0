/** No layer lifts a limit: neither one of the machine's, nor one that the layer had before an agent edited it. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compilePolicy } from '../../../src/compile/compile.js';
import { Generation } from '../../../src/core/generations/generation.js';
import { hostWithoutUsers } from '../../../src/core/survey/host.js';
import { gatesLifted } from '../../../src/features/approvals/approval.js';
import { allowedAfter, newRecord } from '../../../src/features/layers/record.js';
import { evaluate } from '../../../src/policy/evaluate.js';
import { keptRules, withKeptRules } from '../../../src/policy/layers.js';
import { loadPolicy } from '../../../src/policy/read/load.js';
import { paths, policies } from '../../compile/policies.js';
import { FACTS, file, PLACES, policyOf } from '../../policy/support.js';

const RUNS = { seed: 1, numRuns: 150 };
const VERBS = ['read', 'write'] as const;
const anyPolicy = policies({
  name: 'files',
  verbs: ['read', 'write', 'read or write', 'write outside'],
  entry: paths(['/srv', '~', '.'], ['a', 'b', '*', '**'], 1, 2),
  asks: true,
});
const somePaths = fc.array(paths(['/srv', '/home/dev', '/home/dev/app'], ['a', 'b'], 0, 3), { minLength: 8 });

test('whatever an edit says, the rules that are kept beside it forbid all that the earlier version did, as firmly', async () => {
  let loosened = 0;
  const strength = (policy, verb, path) => {
    const enforced = evaluate(policy, FACTS, PLACES, verb, file(path)).filter(
      ({ mode }) => mode === 'enforce',
    );
    return Math.max(0, ...enforced.map(({ ask }) => (ask ? 1 : 2)));
  };
  const edits = fc
    .tuple(anyPolicy, anyPolicy, fc.nat(3))
    .map(([before, other, kind]) => [
      before,
      [
        other,
        { ...before, lists: other.lists },
        { ...before, rules: before.rules.map((rule) => ({ ...rule, ask: true })) },
        { ...before, rules: before.rules.map((rule) => ({ ...rule, except: other.rules[0].except })) },
      ][kind],
    ]);
  await fc.assert(
    fc.asyncProperty(edits, somePaths, async (sources, targets) => {
      const [before, edited] = await Promise.all(sources.map(policyOf));
      const inForce = withKeptRules([before], edited, keptRules([before], edited));
      for (const verb of VERBS)
        for (const path of targets) {
          if (strength(edited, verb, path) < strength(before, verb, path)) loosened++;
          expect(strength(inForce, verb, path)).toBeGreaterThanOrEqual(strength(before, verb, path));
        }
    }),
    RUNS,
  );
  expect(loosened).toBeGreaterThan(100);
});

test("an item of `allow` lifts only rules that ask the layer's own user", async () => {
  let lifted = 0;
  await fc.assert(
    fc.asyncProperty(anyPolicy, somePaths, fc.boolean(), async (source, targets, asksGroup) => {
      const [first, ...rest] = source.rules;
      const policy = await policyOf({
        ...source,
        rules: [asksGroup ? { ...first, ask: 'admins' } : first, ...rest],
      });
      const host = hostWithoutUsers(policy);
      const generation = new Generation(1, { host }, policy, compilePolicy(policy, host));
      for (const verb of VERBS)
        for (const path of targets) {
          const item = { id: 0, uid: 1000, ...PLACES, act: { verb, target: { kind: 'path', path } } };
          const gates = gatesLifted(item, generation);
          const rules = generation.compiled.gates.flatMap((gate, index) =>
            (gates >> BigInt(index)) & 1n ? gate.rules : [],
          );
          lifted += rules.length;
          expect(rules.filter(({ ask }) => ask !== true)).toEqual([]);
        }
    }),
    RUNS,
  );
  expect(lifted).toBeGreaterThan(100);
});

test.each([
  ["a project's, by the person", '/p', false, []],
  ["a project's, by an agent", '/p', true, []],
  ["a user's, by an agent", undefined, true, []],
  ["a user's, by the person", undefined, false, ['new']],
])('a new item of `allow` in %s', (_, workspace, isTainted, added) => {
  const record = newRecord({ uid: 1000, workspace, file: '/f' }, '/home/dev');
  const before = { ...record, isTainted, written: ['old', 'gone', 'waiting'], allowed: ['old', 'gone'] };
  expect(allowedAfter(before, ['old', 'waiting', 'new'])).toEqual(['old', ...added]);
});

test.each(['tags', 'classifier', 'environment', 'secrets', 'actions'])(
  'a layer cannot have %s',
  async (key) => {
    const layerOf = await policyOf({ rules: [] });
    const { policy, diagnostics } = await loadPolicy(JSON.stringify({ [key]: {} }), { layerOf });
    expect(policy).toBeUndefined();
    expect(diagnostics[0].message).toContain("only the machine's policy");
  },
);
