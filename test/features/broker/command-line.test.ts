import { expect, test } from 'vitest';
import { commandLineOf } from '../../../src/features/broker/action/command-line.js';
import type { ActionGrant } from '../../../src/policy/model.js';
import { policyOf } from '../../policy/support.js';

const { actions } = await policyOf(`
rules: []
actions:
  deploy:
    for: agents
    users: dev
    user: deployer
    run: [/bin/deploy, "{env}", "--count={count}", "{note}", "{tag}", '\\{env}']
    args:
      env: { enum: [staging, "1.10"] }
      count: { type: integer, minimum: -1, maximum: 5, default: 1 }
      note: { maxLength: 40, default: none }
      tag: { pattern: "^(a+)+$", default: a }
`);
const lineOf = (...words: string[]) => commandLineOf(actions.get('deploy') as ActionGrant, words);

test('each value stays within its word, as it was written', () => {
  expect(lineOf('env=staging')).toEqual(['/bin/deploy', 'staging', '--count=1', 'none', 'a', '{env}']);
  const note = "a b; $(id) '{env}' $& =";
  expect(lineOf(`note=${note}`, 'count=-1', 'env=1.10').slice(1, 4)).toEqual(['1.10', '--count=-1', note]);
});

test.each([
  [[], 'needs env=VALUE'],
  [['staging'], 'KEY=VALUE'],
  [['env=production'], '"env" must be one of: staging, 1.10'],
  [['env=staging', 'env=staging'], 'given twice'],
  [['evn=staging'], 'did you mean "env"?'],
  [['env=staging', '__proto__=1'], 'has no argument'],
  [['env=staging', 'count=6'], '"count" must be <= 5'],
  [['env=staging', 'count=0x1'], 'plain integer'],
  [['env=staging', 'note=--force'], 'taken for an option'],
  [['env=staging', 'note=a\nb'], 'control character'],
  [['env=staging', `note=${'x'.repeat(41)}`], 'more than 40 characters'],
  [['env=staging', `tag=${'a'.repeat(4000)}!`], 'must match pattern'],
  [['env=staging', `tag=${'a'.repeat(5000)}`], 'at most 4,096'],
])('bad arguments %# are refused', (words, message) => {
  expect(() => lineOf(...words)).toThrow(message);
});
