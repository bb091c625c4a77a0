/** For a long run: FUZZ_RUNS=200000 FUZZ_SEED=2 npx vitest run test/policy/fuzz.test.ts */
import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { starterPolicy } from '../../src/policy/built-in.js';
import { diffPolicies } from '../../src/policy/changes/diff.js';
import { formatDiagnostics, LINE_BREAK } from '../../src/policy/diagnostics.js';
import { handsOn } from '../../src/policy/environment.js';
import { evaluate } from '../../src/policy/evaluate.js';
import { loadPolicy } from '../../src/policy/read/load.js';
import { FACTS, file, PLACES, sourceOf } from './support.js';

const SETTINGS = { numRuns: Number(process.env.FUZZ_RUNS ?? 500), seed: Number(process.env.FUZZ_SEED ?? 1) };
const TIMEOUT_MS = 60_000 + SETTINGS.numRuns * 20;
const EXAMPLES = new URL('../../policies/examples/', import.meta.url);
const SAMPLES = [
  starterPolicy(),
  ...readdirSync(EXAMPLES).map((name) => readFileSync(new URL(name, EXAMPLES), 'utf8')),
];

function joined(pieces: string[], separator = '', maxLength = 8) {
  return fc.array(fc.constantFrom(...pieces), { maxLength }).map((chosen) => chosen.join(separator));
}

const YAML_PIECES = [
  ...'\n\r\t -:,[]{}"\'#|>?!%@~\\\0\x1b\ufeff\ud800é',
  '\n  ',
  '- ',
  ': ',
  '&a ',
  '*a',
  '<<: ',
  '\n---\n',
  '!!str ',
];
const ENTRY_PIECES = [
  ...'/~.*?[]{},!^-\\:@$ aZ09é😀',
  '**',
  '..',
  '::',
  'e\u0301',
  '10.0.0.1',
  'a.example',
  'localhost',
  '://',
  'xn--',
];
const WORDS =
  'agents browser the and or , may not read write connect listen run become root to outside a workspace .'.split(
    ' ',
  );
const CEL_PIECES = [
  ...'user uid argv x 1 "a" "(" true null ( ) [ ] { } , : ? . ! - + / == < && || in b"a" 1u 1e999'.split(' '),
  ...[
    '.matches(',
    '.exists(x,',
    '.map(',
    '.size()',
    '.join(',
    '.split(',
    'int(',
    'uid == 1',
    '.all()',
    '.?a',
  ],
];

const entry = fc
  .tuple(fc.constantFrom('', '/', '~/', './', '**/', '@', '*.', '['), joined(ENTRY_PIECES))
  .map((parts) => parts.join(''));
const members = fc.array(fc.oneof(entry, fc.constantFrom('a', 'b', '/a', 'temp files')), { maxLength: 3 });
const ruleWith = (rest: object) => ({ rules: [{ rule: 'agents may not connect to /a', ...rest }] });

const mutated = fc
  .tuple(
    fc.constantFrom(...SAMPLES),
    fc.array(fc.tuple(fc.nat(), fc.nat(12), joined(YAML_PIECES, '', 3)), { maxLength: 4 }),
  )
  .map(([sample, edits]) =>
    edits.reduce((text, [place, removed, inserted]) => {
      const at = place % text.length;
      return text.slice(0, at) + inserted + text.slice(at + removed);
    }, sample),
  );

const KEYS =
  'rules lists tags match exe rule id when except include mode version classifier threshold environment drop __proto__ a';
const { shape } = fc.letrec((tie) => ({
  shape: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, 1, true, '', '/a', 'a', 'audit', 'agents may not read a'),
    fc.array(tie('shape'), { maxLength: 3 }),
    fc.dictionary(fc.constantFrom(...KEYS.split(' ')), tie('shape'), { maxKeys: 4 }),
  ),
}));

async function expectSoundResult(source: string | object) {
  const { policy, text, diagnostics } = await loadPolicy(sourceOf(source));
  expect(policy === undefined).toBe(diagnostics.some(({ severity }) => severity === 'error'));
  const lines = text.split(LINE_BREAK);
  for (const { line, column, message } of diagnostics) {
    expect(column >= 1 && column <= (lines[line - 1]?.length ?? -1) + 1, message).toBe(true);
    expect(message).not.toMatch(/undefined|\[object/);
  }
  expect(formatDiagnostics('a', text, diagnostics)).not.toMatch(/(?!\n)\p{Cc}/u);
  if (!policy) return;
  expect(diffPolicies(policy, policy)).toEqual({ lines: [], loosens: false });
  expect(policy.rules).toEqual(
    expect.arrayContaining(evaluate(policy, FACTS, PLACES, 'connect', file('/a/é'))),
  );
  expect(handsOn(policy.environment)('PATH')).toBeTypeOf('boolean');
}

beforeAll(() => expectSoundResult(ruleWith({ when: 'uid == 0' })));

test.each<[string, fc.Arbitrary<string | object>]>([
  ['bytes', fc.uint8Array({ maxLength: 60 })],
  ['YAML', joined([...YAML_PIECES, 'rules', 'a'], '', 20)],
  ['damaged samples', mutated],
  ['shapes', fc.dictionary(fc.constantFrom('rules', 'lists', 'tags', 'classifier', 'environment'), shape)],
  ['entries', entry.map((text) => ruleWith({ except: text }))],
  [
    'lists',
    fc
      .record({ a: members, b: fc.record({ include: members, except: members }) })
      .map((lists) => ({ lists, ...ruleWith({ except: 'b' }) })),
  ],
  [
    'sentences',
    fc
      .tuple(fc.constantFrom('', 'agents may not '), joined(WORDS, ' ', 5), entry)
      .map((parts) => ({ rules: [parts.join(' ')] })),
  ],
  ['conditions', joined(CEL_PIECES, ' ').map((when) => ruleWith({ when }))],
  ['variables', joined(ENTRY_PIECES).map((drop) => ({ rules: [], environment: { drop } }))],
])(
  'random %s give a policy or placed errors, and never a crash or a hang',
  (_, sources) => fc.assert(fc.asyncProperty(sources, expectSoundResult), SETTINGS),
  TIMEOUT_MS,
);
