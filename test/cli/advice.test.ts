import { expect, test } from 'vitest';
import { missingLines, readableTokens } from '../../src/cli/policy/advice.js';
import { check } from '../../src/cli/policy/check.js';
import { starterPolicy } from '../../src/policy/built-in.js';
import { policyOf } from '../policy/support.js';
import { enterScratch, outcomeOf } from './policy-commands.js';

const FIRST_STARTER = [
  'agents may not read credential files',
  'agents may not write credential files',
  'agents may not write startup files',
  'agents may not write agent config',
  'agents may not read untrusted config',
  'agents may not connect to control sockets',
];
const NEW_RULES = ['agents must ask to use sudo', 'agents must ask to write outside the workspace'];

test('`check` prints lines that mend the first starter as they are', async () => {
  const policy = `rules:\n${FIRST_STARTER.map((rule) => `  - ${rule}\n`).join('')}`;
  enterScratch({ 'policy.yaml': policy });
  const { stdout, code } = await outcomeOf(() => check());
  expect(code).toBe(0);
  const mended = await policyOf(policy + stdout.match(/^ {2}- .*\n/gm)?.join(''));
  expect(mended.rules.map(({ id }) => id)).toEqual([...FIRST_STARTER, ...NEW_RULES]);
  expect(missingLines(mended).missingRules).toEqual([]);
  expect(JSON.parse((await outcomeOf(() => check(undefined, { json: true }))).stdout).missingRules).toEqual(
    NEW_RULES.map((rule) => expect.stringContaining(rule)),
  );
});

test.each([
  ['the starter', starterPolicy()],
  ['a policy that is nothing like it', { rules: FIRST_STARTER.slice(0, 2) }],
  ['rules for another tag', { rules: FIRST_STARTER.map((rule) => rule.replace('agents', 'browsers')) }],
  [
    'stricter and audited rules',
    {
      rules: [
        ...FIRST_STARTER,
        'agents may not write outside the workspace',
        { rule: NEW_RULES[0], mode: 'audit' },
      ],
    },
  ],
])('nothing is offered to %s', async (_, source) =>
  expect(missingLines(await policyOf(source)).missingRules).toEqual([]),
);

test('a file is named only if it holds a token and agents can read it', async () => {
  const directory = enterScratch({
    '.npmrc': '//js.example/:_authToken=dummy',
    '.yarnrc.yml': 'npmAuthToken: dummy',
    '.m2/settings.xml': '<settings/>',
    '.gitconfig': '[remote "a"]\nurl = ssh://git@git.example:22/app\n[user]\nsigningkey = ABCD1234',
    'app/.git/config': '[remote "origin"]\nurl = https://me:dummy@git.example/app',
  });
  const places = { homes: [], ownHome: directory, workspace: `${directory}/app` };
  const rule = { rule: FIRST_STARTER[0], except: ['settings'] };
  const lists = { settings: ['~/.npmrc', '~/.m2/settings.xml', '~/.missing'] };
  const git = { file: `${directory}/app/.git/config`, reason: 'git' };
  expect(readableTokens(await policyOf({ lists, rules: [rule] }), places)).toEqual([
    { file: `${directory}/.npmrc`, reason: 'excepted' },
    git,
  ]);
  expect(
    readableTokens(await policyOf({ lists, rules: [rule, 'agents may not read ~/.npmrc'] }), places),
  ).toEqual([git]);
});

test('an allowlist from the first starter lacks the editor link, until its line is added', async () => {
  const rules = [...FIRST_STARTER, 'agents may not connect outside allowlist'];
  const missing = async (allowlist: string[]) =>
    missingLines(await policyOf({ lists: { allowlist }, rules })).missingEntries;
  expect(await missing(['model apis'])).toEqual(['editor link']);
  expect(await missing(['model apis', 'editor link'])).toEqual([]);
});
