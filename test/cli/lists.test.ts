import { expect, test } from 'vitest';
import { lists } from '../../src/cli/policy/lists.js';
import { enterScratch, outcomeOf } from './policy-commands.js';

const POLICY = 'lists:\n  mine: {include: [temp files, "/{a,b}"], except: /a/c}\nrules: []';

test('without a policy, names the built-in lists', async () => {
  enterScratch();
  const { code, stdout } = await outcomeOf(() => lists(undefined));
  expect(code).toBe(0);
  expect(stdout).toMatch(/^credential files +Keys, tokens/m);
});

test("shows a policy's list as it was written", async () => {
  enterScratch({ 'policy.yaml': POLICY });
  expect(await outcomeOf(() => lists('Mine'))).toEqual({
    code: 0,
    stdout: 'mine:\n  temp files\n  /{a,b}\nexcept:\n  /a/c\n',
    stderr: '',
  });
});

test('gives one JSON object for each list', async () => {
  enterScratch({ 'other.yaml': POLICY });
  const { stdout } = await outcomeOf(() => lists([], { policy: 'other.yaml', json: true }));
  const objects = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(objects).toHaveLength(21);
  expect(objects.at(-1)).toEqual({
    name: 'mine',
    builtIn: false,
    include: ['temp files', '/{a,b}'],
    except: ['/a/c'],
    unless: [],
  });
});

test('a broken policy does not hide a built-in list', async () => {
  enterScratch({ 'policy.yaml': 'rules: [' });
  expect((await outcomeOf(() => lists(['temp', 'files']))).stdout).toContain('  /var/tmp\n');
});

test.each([
  ['temp file', 'did you mean "temp files"?'],
  ['untrusted', 'untrusted config'],
])('%s is a usage error', async (name, message) => {
  enterScratch();
  expect(await outcomeOf(() => lists(name))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});
