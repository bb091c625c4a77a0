import { execFileSync } from 'node:child_process';
import { readdirSync, symlinkSync, truncateSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { check } from '../../src/cli/policy/check.js';
import { readPolicyFile } from '../../src/cli/policy/file.js';
import { enterScratch, outcomeOf } from './policy-commands.js';

const POLICIES = fileURLToPath(new URL('../../policies/', import.meta.url));

test.each(['starter.yaml', ...readdirSync(`${POLICIES}examples`).map((name) => `examples/${name}`)])(
  '%s fits the kernel',
  async (name) => {
    expect(await outcomeOf(() => check(POLICIES + name))).toMatchObject({ code: 0, stderr: '' });
  },
);

test('warnings go to standard error and leave the policy valid', async () => {
  enterScratch({ 'policy.yaml': 'rules:\n  - agents may not connect outside model apis\n' });
  expect(await outcomeOf(() => check())).toEqual({
    code: 0,
    stdout: './policy.yaml is valid: 1 rule, 1 warning\n',
    stderr: expect.stringContaining('./policy.yaml:2:5: warning: egress is limited'),
  });
});

test('errors give exit 2, in text and in JSON', async () => {
  enterScratch({ 'a.yaml': 'rules:\n  - agents may not read nothing\n  - robots may not run /a\n' });
  const stderr = expect.stringMatching(/a.yaml:2:25: error.*a.yaml:3:5: error.*a.yaml has 2 errors/s);
  expect(await outcomeOf(() => check('a.yaml'))).toEqual({ code: 2, stdout: '', stderr });
  expect(await outcomeOf(() => readPolicyFile('a.yaml').then(() => 0))).toEqual({
    code: 2,
    stdout: '',
    stderr,
  });
  const { code, stdout } = await outcomeOf(() => check('a.yaml', { json: true }));
  expect(code).toBe(2);
  expect(JSON.parse(stdout)).toMatchObject({
    valid: false,
    diagnostics: [{ file: 'a.yaml', line: 2 }, { line: 3 }],
  });
});

test('refuses a policy that the tables cannot hold', async () => {
  enterScratch({ 'policy.yaml': `rules:\n  - agents may not read /*a${'?'.repeat(30)}\n` });
  expect(await outcomeOf(() => check())).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('overlap in more ways'),
  });
});

test.each([
  ['missing', 'agentguard init'],
  ['.', 'it is a directory'],
  ['fifo', 'pipe, socket or device'],
  ['/dev/zero', 'pipe, socket or device'],
  ['huge', 'larger than 2 MiB'],
  ['loop', 'too many symbolic links'],
])('says why it cannot read %s', async (path, reason) => {
  enterScratch({ huge: '' });
  truncateSync('huge', 2 ** 32);
  symlinkSync('loop', 'loop');
  execFileSync('mkfifo', ['fifo']);
  expect(await outcomeOf(() => check(path))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(reason),
  });
});

test('a failed test gives exit 1, and names its line', async () => {
  const tests = 'tests:\n  - agents may not read /a/b\n  - agents may read /a/c\n';
  enterScratch({ 'policy.yaml': `rules: [agents may not read /a]\n${tests}` });
  expect(await outcomeOf(() => check())).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/policy.yaml:4:5: error: this test fails.*fails 1 of its tests/s),
  });
  const { code, stdout } = await outcomeOf(() => check(undefined, { json: true }));
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { valid: true, tests: 2, failedTests: 1 }]);
});

test("a layer's file is checked as a layer, and any other as the machine's policy", async () => {
  const text = 'allow: [connect localhost:5432]\n';
  enterScratch({ '.agentguard.yaml': text, 'policy.yaml': `rules: []\n${text}` });
  expect(await outcomeOf(() => check('.agentguard.yaml'))).toMatchObject({ code: 0 });
  expect(await outcomeOf(() => check())).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"allow" belongs in'),
  });
});

test('warns of a program that is not on PATH', async () => {
  enterScratch({ 'policy.yaml': 'rules: [agents may not run sh or dokcer]\n' });
  const { code, stderr } = await outcomeOf(() => check());
  expect([code, stderr.match(/no program named .*/g)]).toEqual([0, ['no program named "dokcer" on PATH']]);
});
