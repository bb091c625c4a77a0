import { rmSync, writeFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { faultLines, policyLines } from '../../src/cli/lifecycle/status.js';
import { adviceLines, adviseOnAppliedPolicy } from '../../src/cli/policy/advice.js';
import { explain } from '../../src/cli/policy/explain.js';
import { Faults } from '../../src/core/faults.js';
import { APPLIED_POLICY, JOURNAL } from '../../src/sys/locations.js';
import { enterScratch, outcomeOf } from './policy-commands.js';

vi.mock('../../src/sys/locations.js', async (original) => ({
  ...(await original<object>()),
  APPLIED_POLICY: `${(await import('node:os')).tmpdir()}/agentguard-test-applied-${process.pid}.yaml`,
}));
afterEach(() => rmSync(APPLIED_POLICY, { force: true }));

const STORED = 'rules:\n  - agents may not read /srv/applied\n  - agents may not run /usr/bin/git push\n';

test('`explain` uses the applied policy unless one is named, and ./policy.yaml if none is applied', async () => {
  enterScratch({ 'policy.yaml': 'rules: [agents may not read /srv/draft]' });
  const ask = (path: string, policy?: string) =>
    outcomeOf(() => explain('read', path, { policy, workspace: '.' }));
  expect(await ask('/srv/draft')).toMatchObject({ code: 1, stderr: '' });

  writeFileSync(APPLIED_POLICY, STORED);
  expect(await ask('/srv/applied')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`${APPLIED_POLICY}:2`),
  });
  expect(await ask('/srv/draft')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('--policy ./policy.yaml'),
  });
  expect(await ask('/srv/draft', 'policy.yaml')).toMatchObject({ code: 1, stderr: '' });
});

test('`status` warns of a stored rule that protects nothing', async () => {
  writeFileSync(APPLIED_POLICY, STORED);
  const advice = await adviseOnAppliedPolicy({ applied: true, callerTagged: false } as never);
  expect(adviceLines(advice)).toEqual([
    expect.stringMatching(/^Warning: line 3 of .* protects nothing: arguments are not judged/),
    expect.stringContaining('a grant'),
  ]);
});

test("`status` shows a rule's condition", () => {
  const rules = [
    { rule: 'first', mode: 'enforce', when: 'user != "ci"\n  && uid > 0' },
    { rule: 'second', mode: 'audit' },
  ];
  const lines = policyLines('Policy', { source: 'policy.yaml', appliedAt: 'today', rules });
  expect(lines.slice(1).map((line) => line.trim())).toEqual([
    'enforce  first',
    'only when user != "ci" && uid > 0',
    'audit    second',
  ]);
});

test.each<[subject: string, error: object, file: string | undefined, remedy: string]>([
  ['journal', {}, JOURNAL, 'owner and mode'],
  ['journal', { message: 'database or disk is full' }, JOURNAL, 'free some room'],
  ['applied policy', {}, APPLIED_POLICY, 'agentguard check'],
  ['config sweep', { code: 'EIO', path: '/home/ann' }, '/home/ann', 'journalctl'],
  ['anything else', {}, undefined, 'journalctl'],
])('a fault in %s, %j, has its file and a remedy', (subject, fields, file, remedy) => {
  const faults = new Faults({ error: () => {} } as never);
  const error = Object.assign(new Error('it failed'), fields);
  faults.report(subject, error);
  expect(faults.current()).toEqual([`${subject}: ${error.message}`]);
  expect(faults.details().flatMap(faultLines)).toEqual([
    `Fault in ${subject}: ${error.message}`,
    ...(file ? [`  file: ${file}`] : []),
    expect.stringMatching(new RegExp(`^ {2}help: .*${remedy}`)),
  ]);
});
