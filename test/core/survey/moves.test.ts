import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { compilePolicy } from '../../../src/compile/compile.js';
import { standsFor, withLinks } from '../../../src/compile/links.js';
import { surveyHost } from '../../../src/core/survey/host.js';
import { LOCATION_VARIABLES } from '../../../src/core/survey/location-variables.js';
import { findSettings, movesOfPolicyFile } from '../../../src/core/survey/moves.js';
import { starterPolicy } from '../../../src/policy/built-in.js';
import { UNTRUSTED_CONFIG } from '../../../src/policy/catalogue.js';
import type { AccessRule, EntryList, Policy, Verb } from '../../../src/policy/model.js';
import { parseEntry } from '../../../src/policy/read/entry.js';
import { workspaceAt } from '../../../src/sys/git/workspace.js';
import { denies, file, policyOf } from '../../policy/support.js';
import { scratch } from '../../sys/scratch.js';

const STARTER = await policyOf(starterPolicy());
const GIT = 'export HOME=$PWD; git init -q app; cd app; git config user.name a; git config user.email a@b';

interface Options {
  variables?: Record<string, string>;
  workspace?: string;
  policy?: Policy;
  uid?: number;
}

/** What an agent meets in a home that the script fills. `~` is that home in every path and value. */
function startIn(
  script: string,
  { variables = {}, workspace = '~/app', policy = STARTER, uid }: Options = {},
) {
  const home = scratch(`chmod 777 .; mkdir app; ${script}`);
  const expand = (text: string): string => text.replaceAll('~', home);
  const start = {
    ...workspaceAt(expand(workspace), home),
    uid: uid ?? process.getuid?.() ?? 0,
    home,
    variables: new Map(Object.entries(variables).map(([name, value]) => [name, expand(value)])),
  };
  const moves = findSettings(start).flatMap((setting) => setting.moves);
  const host = surveyHost(policy, [home], [...movesOfPolicyFile(`${home}/app/policy.yaml`, home), ...moves]);
  const linked = withLinks(policy, host.links);
  return {
    home,
    host,
    moved: host.links.filter(({ moved }) => moved).map(({ target }) => target.replace(home, '~')),
    denies: (verb: Verb, path: string, from = workspace): boolean =>
      denies(linked, verb, file(expand(path)), { homes: host.homes, ownHome: home, workspace: expand(from) }),
  };
}

describe('variables', () => {
  test.each<[string, string, Verb, string, string]>([
    ['XDG_CONFIG_HOME', '~/x', 'read', '~/x/gh/hosts.yml', '~/x/gh/config.yml'],
    ['XDG_DATA_HOME', '~/x/', 'write', '~/x/applications/a.desktop', '~/x/fonts/a'],
    ['CLAUDE_CONFIG_DIR', '~/x', 'write', '~/x/hooks/a.sh', '~/x/todos/a'],
    ['CODEX_HOME', '~/x', 'write', '~/x/rules/a', '~/x/log/a'],
    ['GEMINI_CLI_HOME', '~/x', 'write', '~/x/.gemini/trustedFolders.json', '~/x/trustedFolders.json'],
    ['ZDOTDIR', '~/x', 'write', '~/x/.zshrc', '~/x/.zcompdump'],
    ['CARGO_HOME', '~/x', 'read', '~/x/credentials.toml', '~/x/config.toml'],
    ['KUBECONFIG', '~/a:~/b', 'read', '~/b', '~/c'],
    ['GIT_CONFIG_GLOBAL', '~/x', 'write', '~/x', '~/y'],
    ['SSH_AUTH_SOCK', '~/x/agent', 'connect', '~/x/agent', '~/x/other'],
    ['TMUX_TMPDIR', '~/x', 'connect', `~/x/tmux-${process.getuid?.()}/default`, '~/x/other'],
  ])('%s=%s', (name, value, verb, closed, open) => {
    const agent = startIn('', { variables: { [name]: value } });
    expect([agent.denies(verb, closed), agent.denies(verb, open)]).toEqual([true, false]);
    expect(startIn('').denies(verb, closed)).toBe(false);
  });

  test.each([
    ['the default place', 'XDG_CONFIG_HOME', '~/.config'],
    ['a home', 'GNUPGHOME', '~'],
    ['a device', 'NETRC', '/dev/null'],
    ['a relative path', 'KUBECONFIG', 'kube'],
    ['a place that the list has', 'AWS_SHARED_CREDENTIALS_FILE', '~/.aws/work'],
    ["a login's ssh agent", 'SSH_AUTH_SOCK', '/tmp/ssh-Ab12Cd/agent.77'],
  ])('%s adds nothing to the tables', (_, name, value) => {
    expect(startIn('', { variables: { [name]: value } }).moved).toEqual([]);
  });

  test("somebody else's directory does not count", () => {
    expect(startIn('', { variables: { GNUPGHOME: '~/x' }, uid: 4321 }).moved).toEqual([]);
    expect(startIn('', { variables: { GNUPGHOME: '~/x' } }).moved).toEqual(['~/x']);
  });

  test('symbolic links at and beneath a moved location are followed', () => {
    const script = 'mkdir real; ln -s real x; ln -s ../dots/gh real/gh';
    expect(
      startIn(script, { variables: { XDG_CONFIG_HOME: '~/x' } }).denies('read', '~/dots/gh/hosts.yml'),
    ).toBe(true);
  });

  test('a link at an excepted name lifts nothing from a moved location', () => {
    const script = 'mkdir x .cache .ssh; ln -s ../x .cache/uv; ln -s ../x .ssh/known_hosts2';
    expect(startIn(script, { variables: { GNUPGHOME: '~/x' } }).denies('read', '~/x/secring.gpg')).toBe(true);
  });

  test('a move permits nothing', async () => {
    const policy = await policyOf({ rules: ['agents may not write outside agent state'] });
    expect(startIn('', { variables: { CODEX_HOME: '~/x' }, policy }).denies('write', '~/x/log')).toBe(true);
  });

  test('a path under a moved location stands for the default one', () => {
    const { home, host } = startIn('', { variables: { CLAUDE_CONFIG_DIR: '~/x' } });
    const names = ['x/settings.json', 'x/.claude.json', 'xy'].map((name) =>
      standsFor(`${home}/${name}`, host.links),
    );
    expect(names).toEqual([`${home}/.claude/settings.json`, `${home}/.claude.json`, undefined]);
  });

  test('the docs name each one', () => {
    const page = readFileSync(new URL('../../../docs/reference/locations.md', import.meta.url), 'utf8');
    expect(Object.keys(LOCATION_VARIABLES).filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
  });

  test('all of them at once fit beside the starter', () => {
    const variables = Object.fromEntries(
      Object.keys(LOCATION_VARIABLES).map((name) => [name, `~/to/${name}`]),
    );
    const { host, moved } = startIn('', { variables: { ...variables, PATH: '~/tools' } });
    expect(moved.length).toBeGreaterThan(40);
    const gates = (links: typeof host.links): number =>
      compilePolicy(STARTER, { ...host, links }).gates.length;
    expect(gates(host.links)).toBeLessThanOrEqual(2 * gates([]) + 4);
  });
});

describe('a trust rule', () => {
  const list = (include: string[], more: Partial<EntryList> = {}): EntryList => ({
    kind: 'list',
    include: include.flatMap((entry) => parseEntry(entry)),
    except: [],
    ...more,
  });
  const lapsing = list(['~/.codex/config.toml'], { lapse: 'cleared' });
  const object = list(['~/.codex/config.toml', '**/.mcp.json'], {
    name: UNTRUSTED_CONFIG,
    except: [lapsing],
  });
  const rule = STARTER.rules.find(({ id }) => id.includes(UNTRUSTED_CONFIG)) as AccessRule;
  const policy = { ...STARTER, rules: [{ ...rule, object, except: [] }] };
  const texts = ({ include }: EntryList): string[] => include.map((entry) => JSON.stringify(entry));

  test.each([
    ['a moved location', '', { CODEX_HOME: '~/elsewhere' }],
    ['a link at a `~` entry', 'ln -s elsewhere .codex', {}],
  ])('is repeated at %s, with the lapse of its exception', (_, script, variables) => {
    const [, copy] = withLinks(policy, startIn(script, { variables, policy }).host.links)
      .rules as AccessRule[];
    const repeated = copy?.object as EntryList;
    const exception = repeated.except[0] as EntryList;
    expect([repeated.name, exception.lapse]).toEqual([UNTRUSTED_CONFIG, 'cleared']);
    expect(texts(repeated)).toEqual([expect.stringContaining('elsewhere')]);
    expect(texts(exception)).toEqual([...texts(lapsing), ...texts(repeated)]);
  });

  test("is not repeated at a link with a project's name", () => {
    expect(withLinks(policy, startIn('ln -s elsewhere .mcp.json', { policy }).host.links).rules).toHaveLength(
      1,
    );
  });
});

describe('PATH', () => {
  test("the user's own directories are closed to writing, and those of projects are not", () => {
    const open = ['~/app/bin', '~/envs/a/bin', '~/conda/envs/b/bin', '~/lib/node_modules/.bin', '~/tmp/a'];
    const PATH = ['~/tools', ...open, '/usr/bin', '/tmp/a', '.'].join(':');
    const variables = { PATH, VIRTUAL_ENV: '~/envs/a', CONDA_PREFIX: '~/conda/envs/b', TMPDIR: '~/tmp' };
    const agent = startIn('', { variables });
    expect(agent.moved).toEqual(['~/tools']);
    expect([agent.denies('write', '~/tools/git'), agent.denies('read', '~/tools/git')]).toEqual([
      true,
      false,
    ]);
  });

  test("conda's base environment is the user's own", () => {
    const variables = { PATH: '~/conda/bin', CONDA_PREFIX: '~/conda', CONDA_DEFAULT_ENV: 'base' };
    expect(startIn('', { variables }).moved).toEqual(['~/conda/bin']);
  });

  test('a directory stays open to the agents whose workspace it is in', () => {
    const agent = startIn('', { variables: { PATH: '~/dots/bin' } });
    expect(['~/app', '~/dots'].map((from) => agent.denies('write', '~/dots/bin/a', from))).toEqual([
      true,
      false,
    ]);
  });

  test('only `startup files` follows it', async () => {
    const policy = await policyOf({ rules: ['agents may not read ~/.local'] });
    expect(startIn('', { variables: { PATH: '~/tools' }, policy }).moved).toEqual([]);
  });
});

describe('git', () => {
  test.each([
    ['global hooks', "git config --global core.hooksPath '~/h'", '~/h/pre-commit'],
    ['global hooks at a relative path', 'git config --global core.hooksPath h', '~/app/h/pre-commit'],
    [
      "the workspace's hooks",
      'git config core.hooksPath h; mkdir h; touch h/a hh; git add hh',
      '~/app/h/pre-commit',
    ],
    ['a template', "git config --global init.templateDir '~/t'", '~/t/hooks/pre-commit'],
    ['an include', 'git config include.path ../local.inc', '~/app/local.inc'],
    ['a conditional include', 'git config --global includeIf.gitdir:/w/.path d/work', '~/d/work'],
    [
      'what an include includes, through a loop',
      'git config --global include.path a; git config -f ~/a include.path d/b; mkdir ~/d; git config -f ~/d/b core.hooksPath ~/h; git config -f ~/d/b include.path ../a',
      '~/h/pre-commit',
    ],
  ])('%s', (_, script, path) => {
    expect(startIn(`${GIT}; ${script}`).denies('write', path)).toBe(true);
    expect(startIn(GIT).denies('write', path)).toBe(false);
  });

  test.each([
    ['version 2', 'git init -q .'],
    ['version 3', 'git init -q .; touch .a; git add -N .a'],
    ['version 4', 'git init -q .; git config index.version 4'],
    ['SHA-256', 'git init -q --object-format=sha256 .'],
  ])('tracked hooks and includes stay open, with an index of %s', (_, init) => {
    const agent =
      startIn(`cd app; ${init}; mkdir -p tools/{a,hooks}; touch README tools/{a/${'b'.repeat(200)},hooks/x,inc}
      git add README tools; git config core.hooksPath tools/hooks
      git config include.path ../tools/inc; git config --add include.path ../tools/in`);
    expect(agent.moved).toEqual(['~/app/tools/in']);
  });

  test("a linked work tree has its repository's settings and its own index", () => {
    const script = `${GIT}; git commit -qm a --allow-empty; git config core.hooksPath h; git worktree add -q ../tree`;
    expect(startIn(script, { workspace: '~/tree' }).moved).toEqual(['~/tree/h']);
    expect(
      startIn(`${script}; cd ../tree; mkdir h; touch h/a; git add h`, { workspace: '~/tree' }).moved,
    ).toEqual([]);
  });

  test('global hooks that another repository tracks are open only to agents that work there', () => {
    const agent = startIn(
      `${GIT}; git init -q ../dots; cd ../dots; mkdir h; touch h/a; git add h; git config --global core.hooksPath ~/dots/h`,
    );
    expect(['~/app', '~/dots'].map((from) => agent.denies('write', '~/dots/h/a', from))).toEqual([
      true,
      false,
    ]);
  });

  test.each(['.', '..', '/dev/null'])('hooks at %s close nothing', (path) => {
    expect(startIn(`${GIT}; git config core.hooksPath ${path}`).moved).toEqual([]);
  });

  test('a FIFO is not waited for, and the number of includes is bounded', () => {
    const many = 'for n in {1..99}; do printf "[include]\\npath=i$n\\n"; done >>.git/config';
    expect(startIn(`${GIT}; ${many}; mkfifo .git/i1`).moved).toHaveLength(16);
  });
});

test("the policy's own file is closed to writing", () => {
  expect(startIn('touch app/policy.yaml').denies('write', '~/app/policy.yaml')).toBe(true);
  expect(startIn('').denies('write', '~/app/policy.yaml')).toBe(false);
});
