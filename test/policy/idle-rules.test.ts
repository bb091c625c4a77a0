import { expect, test } from 'vitest';
import { loadPolicy } from '../../src/policy/read/load.js';
import { denies, diagnosticsOf, file, policyOf, sourceOf } from './support.js';

const ruleOn = (words: string) => ({ rules: [`agents may not ${words}`] });
const listOf = (item: string) => `lists:\n  bad:\n    - ${item}\nrules: [agents may not run bad]`;

/** Each of these loaded under the first release. */
const IDLE: [policy: string | object, message: string, suggestion: string][] = [
  [ruleOn('run /usr/bin/git push'), 'arguments are not judged', 'a grant under "secrets" or "actions"'],
  [ruleOn('run **/rm -rf'), 'arguments are not judged', 'may not write outside the workspace'],
  [ruleOn('run "**/rm -rf"'), 'arguments are not judged', 'may not write outside the workspace'],
  [ruleOn('read or run **/curl evil.example'), 'arguments are not judged', 'may not connect outside'],
  [ruleOn('run {/bin,/usr/bin}/rm -rf'), 'arguments are not judged', 'may not write'],
  [ruleOn('run /opt/deploy production'), 'arguments are not judged', 'put the path in quotes'],
  [listOf('"**/git push"'), 'arguments are not judged', 'a grant'],
  [listOf('/opt/deploy production'), 'arguments are not judged', 'put the path in quotes'],
  [listOf('/usr/bin/nc,'), 'part of the name', 'remove it'],
  [{ rules: [], tags: { bot: { match: '**/node bot.js' } } }, 'sees no arguments', 'of its script'],
  [ruleOn('read /home/$USER/.ssh'), 'not expanded', '~/'],
  [ruleOn('connect to app.localhost:3000'), 'judged by address', '"localhost"'],
  [ruleOn('read outside /'), 'can never match', 'narrow the list'],
  [{ rules: [{ rule: 'agents may not read /a/b', except: '/a' }] }, 'can never match', '"except"'],
  [{ ...ruleOn('read a'), lists: { a: { include: '/a/b', except: '/a' } } }, 'can never match', '"except"'],
  [{ rules: [{ rule: 'agents may not become root', when: '1 > 2' }] }, 'always false', '"when"'],
];

test.each(IDLE)('%j is an error, and a warning once stored', async (source, message, suggestion) => {
  const expected = {
    idle: true,
    message: expect.stringContaining(message),
    suggestion: expect.stringContaining(suggestion),
  };
  expect(await diagnosticsOf(source)).toMatchObject([{ severity: 'error', ...expected }]);
  const { policy, diagnostics } = await loadPolicy(sourceOf(source), { keepIdleRules: true });
  expect(policy).toBeDefined();
  expect(diagnostics.filter(({ idle }) => idle)).toMatchObject([{ severity: 'warning', ...expected }]);
});

test.each(['git push', 'rm -rf', 'rm -rf /', '/bin/rm -rf /', 'git push origin/main', 'deploy --force'])(
  'the help for "run %s" names the effect, and proposes no path',
  async (command) => {
    const [only, ...others] = await diagnosticsOf(ruleOn(`run ${command}`));
    expect(others).toEqual([]);
    expect(only).toMatchObject({ severity: 'error', message: expect.stringContaining('not judged') });
    expect(only?.suggestion).toMatch(/agents may not|forbid the effect/);
    expect(only?.suggestion).not.toMatch(/\*\*\/|in quotes/);
  },
);

test.each<object>([ruleOn('run deploy production'), { rules: [], tags: { bot: { match: 'node bot.js' } } }])(
  'the help for %j proposes no path with a space',
  async (source) => {
    const [only] = await diagnosticsOf(source);
    expect(only?.severity).toBe('error');
    expect(only?.suggestion).not.toContain('**/');
  },
);

test.each<string | object>([
  ruleOn('run "/opt/My App/tool"'),
  ruleOn('run /opt/My\\ App/tool'),
  listOf('"/opt/My App"'),
])('a space that is quoted or escaped is part of the path: %j', async (source) => {
  expect(await diagnosticsOf(source)).toEqual([]);
  expect(denies(await policyOf(source), 'run', file('/opt/My App/tool'))).toBe(true);
});

test.each<[string, object]>([
  ['is read as one path', ruleOn('read ~/.aws files')],
  ['arguments are not judged', { rules: [{ rule: 'agents may not run **/git', except: '**/git status' }] }],
])('a rule that may be meant, or that fails closed, warns that it %s', async (message, source) => {
  expect(await diagnosticsOf(source)).toMatchObject([
    { severity: 'warning', message: expect.stringContaining(message) },
  ]);
});
