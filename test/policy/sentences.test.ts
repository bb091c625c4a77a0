import { describe, expect, test } from 'vitest';
import { runTests } from '../../src/policy/run-tests.js';
import { denies, diagnosticsOf, endpoint, FACTS, file, PLACES, policyOf } from './support.js';

async function meaningOf(rule: string | object) {
  const { rules } = await policyOf({ lists: { allowlist: ['a.example'] }, rules: [rule] });
  return rules.map(({ id, sentence, line, column, ...meaning }) => meaning);
}

test.each([
  ['agents cannot read /a', 'agents may not read /a'],
  ['agents must not read /a', 'agents may not read /a'],
  ["agents can't read /a", 'agents may not read /a'],
  ['agents can\u2019t read /a.', 'agents may not read /a'],
  ['agents may only write to the workspace', 'agents may not write outside the workspace'],
  [
    'agents must ask to connect outside allowlist',
    { rule: 'agents may not connect outside allowlist', ask: true },
  ],
  ['agents may not use sudo', 'agents may not become root'],
  ['agents may not modify /a', 'agents may not write /a'],
  ['agents may not access /a', 'agents may not read or write /a'],
])('"%s" is another way to write a rule', async (plain, rule) => {
  expect(await meaningOf(plain)).toEqual(await meaningOf(rule));
});

test.each([
  ['read ~/Documents or ~/Downloads', 'read', file('/home/dev/Downloads/a'), file('/home/dev/Music')],
  ['read "/R and D", /b and /c', 'read', file('/R and D/a'), file('/R')],
  ['connect to the internet', 'connect', endpoint('198.51.100.1', 443), endpoint('192.168.1.1', 443)],
  ['connect to the internet', 'connect', endpoint('2001:db8::1', 22), endpoint('::1', 22)],
  ['run docker', 'run', file('/opt/x/docker'), file('/opt/docker/compose')],
  ['listen on port 3000', 'listen', endpoint('::1', 3000), endpoint('127.0.0.1', 3001)],
] as const)('"may not %s" forbids that and no more', async (predicate, verb, forbidden, allowed) => {
  const policy = await policyOf({ rules: [`agents may not ${predicate}`] });
  expect([forbidden, allowed].map((target) => denies(policy, verb, target))).toEqual([true, false]);
});

test("a harness's rule holds for that harness alone", async () => {
  const policy = await policyOf({ rules: ['claude may not read /a'] });
  const verdicts = [['agent', 'claude'], ['agent', 'codex'], ['agent']].map((tags) =>
    denies(policy, 'read', file('/a'), PLACES, { ...FACTS, tags }),
  );
  expect(verdicts).toEqual([true, false, false]);
});

test.each([
  ['agents may not run git push', /arguments/],
  ['agents may read /a', /rules only forbid/],
  ['agents may not read /a or write /b', /all its verbs before/],
  ['agents may only become root', /"may only" takes verbs/],
])('"%s" is an error', async (rule, message) => {
  expect(await diagnosticsOf({ rules: [rule] })).toMatchObject([
    { severity: 'error', message: expect.stringMatching(message) },
  ]);
});

describe("a policy's own tests", () => {
  const rules = [
    'agents may not read ~/.ssh',
    'agents must ask to write outside the workspace',
    { rule: 'agents may not run /bin/nc', mode: 'audit' },
  ];
  const faultsOf = async (line: string) =>
    runTests(await policyOf({ rules, tests: [line] })).map(({ message }) => message);

  test.each([
    'agents may read ./src/index.ts',
    'agents may not read ~/.ssh/id_rsa',
    'claude may not read ~/.ssh/id_rsa',
    'browsers may read ~/.ssh/id_rsa',
    'agents must ask to write /etc/hosts',
    'agents may not write /etc/hosts',
    'agents may use sudo',
  ])('"%s" passes', async (line) => expect(await faultsOf(line)).toEqual([]));

  test.each([
    ['agents may read ./a or ~/.ssh/config', 'forbids "read ~/.ssh/config"'],
    ['agents may write /etc/hosts', 'asks about'],
    ['agents must ask to read ~/.ssh', 'forbids'],
    ['agents may not connect to paste.example', 'no rule forbids "connect paste.example:443"'],
    ['agents may not run /bin/nc', 'only audits'],
  ])('"%s" fails', async (line, fault) =>
    expect(await faultsOf(line)).toEqual([expect.stringContaining(fault)]),
  );
});
