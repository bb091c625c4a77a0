import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { compilePolicy } from '../../../src/compile/compile.js';
import { entriesIn } from '../../../src/features/config/entries.js';
import { Places } from '../../../src/features/config/places.js';
import { catalogue, needsTrust, parseHarness } from '../../../src/policy/catalogue.js';
import { expandBraces } from '../../../src/policy/glob.js';
import { HOST } from '../../compile/support.js';
import { denies, diagnosticsOf, file, policyOf } from '../../policy/support.js';
import { places, roleOf, shown } from './support.js';

const LFS_HOOK =
  '#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { echo >&2 "\\nmissing"; exit 2; }\ngit lfs pre-push "$@"';

const at = (path: string) => file(path.replace(/^~/, '/home/dev').replace(/^(\.|\*\*)\//, '/home/dev/app/'));

test('`agent config` still holds all that the first release did', async () => {
  const policy = await policyOf('rules: [agents may not write agent config]');
  const { include } = load(
    readFileSync(new URL('fixtures/agent-config-0.1.0.yaml', import.meta.url), 'utf8'),
  ) as { include: string[] };
  const released = include.flatMap(expandBraces);
  expect(released.length).toBeGreaterThan(80);
  const inProjectOrHome = released.flatMap((path) =>
    path.startsWith('**/') ? [path, `~${path.slice(2)}`] : path,
  );
  expect(inProjectOrHome.filter((path) => !denies(policy, 'write', at(path)))).toEqual([]);
});

test('only what a clone can bring needs trust, and with no guard on loading only mixed files can be written', async () => {
  const policy = await policyOf(
    'rules: [agents may not write agent config, agents may not read untrusted config]',
  );
  for (const each of catalogue().filter(({ hook }) => !hook)) {
    const path = each.path.replace(/[?*]+/g, 'x').replace(/\/$/, '/file');
    expect(denies(policy, 'read', at(path)), path).toBe(needsTrust(each));
    expect(denies(policy, 'write', at(path)), path).toBe(!each.mixed);
  }
});

test('the kernel is told plain names to watch for', () => {
  const patterns = places.marks().filter((names) => names.some((name) => /[*?[]/.test(name)));
  // The first two lie on the way to git's `config`, which is a mark itself. The third is found when it is read.
  const unwatched = ['*', '?*.git', '*.config.toml'];
  expect(patterns.flat().filter((name) => !unwatched.includes(name) && !/^[^*?[]{4}/.test(name))).toEqual([]);
});

test("a home's files are no project's", () => {
  expect(roleOf('~/.claude/settings.json')).toMatchObject({
    needsTrust: false,
    chief: { place: { file: { tier: 'user' } } },
  });
  expect(roleOf('~/.mcp.json').needsTrust).toBe(true);
  expect(roleOf('a/b/.claude')).toMatchObject({ matches: [], chief: { directory: '/home/dev/app/a/b' } });
  expect(places.roleOf('/home/dev/app/settings.json')).toBeUndefined();
});

test('a link counts only if its target is read as strictly', () => {
  const judged = (link: string, target: string) =>
    places.isJudgedAtTarget(roleOf(link), `/home/dev/app/${target}`);
  expect([judged('.claude/skills', '.agents/skills'), judged('.cursor/mcp.json', '.mcp.json')]).toEqual([
    true,
    true,
  ]);
  expect([
    judged('.claude/settings.json', '.gemini/settings.json'),
    judged('.claude/commands/a.md', '.claude/commands/a.txt'),
    judged('.claude/skills', 'skills'),
    judged('.claude', 'other/.claude'),
  ]).toEqual([false, false, false, false]);
});

test('a new harness is data alone', () => {
  const files = parseHarness(
    'acme',
    'title: Acme\nfiles: [{ path: ./.acme/rc.toml, tier: project, format: toml, keys: [on.*] }]',
  );
  const role = new Places(files, () => []).roleOf('/srv/a/.acme/rc.toml');
  expect(entriesIn(Buffer.from('colour = 1\non.start = "x"'), role?.readings ?? [])).toMatchObject([
    { path: ['on', 'start'] },
  ]);
  expect(() =>
    parseHarness('acme', 'files: [{ path: ./a, tier: user, format: yaml, keys: [a], mixed: true }]'),
  ).toThrow('can be mixed');
});

test.each([
  ['rules: [agents may not write untrusted config]', 'goes only with'],
  ['rules: [agents may not read outside untrusted config]', 'goes only with'],
  ['lists: { mine: [Untrusted Config] }\nrules: [agents may not read mine]', 'cannot be part of'],
  ['rules: [{ rule: agents may not read /a, except: untrusted config }]', 'cannot be part of'],
])('%s is refused', async (source, message) => {
  expect(await diagnosticsOf(source)).toMatchObject([
    { severity: 'error', message: expect.stringContaining(message) },
  ]);
});

test('a trust rule shares no gate, however many rules there are', async () => {
  const rules = [...Array(80).keys()].map((index) => `agents may not read /a${index}`);
  const { gates, trust } = compilePolicy(
    await policyOf(JSON.stringify({ rules: [...rules, 'agents may not read untrusted config'] })),
    HOST,
  );
  expect(gates.filter((_, index) => (trust >> BigInt(index)) & 1n).map(({ rules }) => rules.length)).toEqual([
    1,
  ]);
});

test.each([
  ['.gemini/settings.json', '{ "autoAccept": true }', ['autoAccept']],
  ['.cursor/worktrees.json', '{ "setup-worktree": ["./setup.sh"] }', ['setup-worktree']],
  ['.codex/agents/a.toml', 'name = "a"\n[mcp_servers.docs]\ncommand = "x"', ['mcp_servers.docs']],
  ['.codex/environments/a.toml', 'name = "a"\n[setup]\nscript = "x"', ['setup']],
  ['.claude/skills/a/hooks/hooks.json', '{ "hooks": { "Stop": [1] } }', ['hooks']],
  ['.claude/skills/a/SKILL.md', '---\ndescription: Reads logs. Safe: changes nothing.\n---\n', []],
  ['.claude/skills/a/SKILL.md', '---\ndescription: a: b\nhooks: c\n---\n', ['front matter']],
  ['~/.codex/config.toml', '[projects."/a"]\ntrust_level = "trusted"', []],
  [
    '.git/config',
    '[filter "lfs"]\nclean = git-lfs clean -- %f\nsmudge = git-lfs smudge | x',
    ['filter.lfs.smudge'],
  ],
  ['.git/hooks/pre-push', `${LFS_HOOK}\n`, []],
  ['.git/hooks/pre-push', `${LFS_HOOK}\nx\n`, ['whole file']],
  ['.git/hooks/pre-push', LFS_HOOK.replace('missing', '$(x)'), ['whole file']],
])('%s with %j has the entries %j', (name, contents, keys) => {
  expect(Object.keys(shown(name, contents))).toEqual(keys);
});

test('the path of a certificate is shown', () => {
  const env = { SSL_CERT_FILE: './ca.pem', CURL_CA_BUNDLE: './ca.pem', GIT_SSL_CAINFO: './ca.pem' };
  expect(Object.values(shown('.claude/settings.json', JSON.stringify({ env })))).toEqual(Object.values(env));
});
