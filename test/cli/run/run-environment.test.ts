import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { newHandle } from '../../../src/base/handle.js';
import { environmentFor, type Terms } from '../../../src/cli/run/environment/environment.js';
import { closesCredentialFiles } from '../../../src/policy/catalogue.js';
import { holdsSecret, textHoldsSecret } from '../../../src/sys/secret-detection.js';
import { policyOf } from '../../policy/support.js';
import { enterScratch } from '../policy-commands.js';

const GITHUB_TOKEN = `ghp_${'a1'.repeat(18)}`;
const TERMS: Terms = { environment: { drop: [], keep: [] }, withholdsSecrets: true };

async function handedOn(
  variables: Record<string, string>,
  {
    line = 'claude',
    exe = '/usr/bin/program',
    directories = [] as string[],
    terms = {} as Partial<Terms>,
  } = {},
) {
  const inherited = Object.entries(variables).map((pair) => pair.join('='));
  const given = await environmentFor(
    inherited,
    { ...TERMS, ...terms },
    { argv: line.split(' '), exe, directories },
  );
  const env: Record<string, string> = Object.fromEntries(
    given.variables.map((each) => each.split(/=(.*)/s, 2)),
  );
  return { env, notes: given.notes.join('\n') };
}

describe('a secret', () => {
  test.each([
    ['PGPASSWORD', 'abc'],
    ['DB_PASS', '123456'],
    ['BORG_PASSPHRASE', 'four words with spaces'],
    ['AWS_SECRET_ACCESS_KEY', '/k9Xq+dummy/dummy'],
    ['TF_TOKEN_app_example', 'dummy'],
    ['VAULT_SECRET_ID', 'dummy'],
    ['OP_SESSION_me', 'dummy'],
    ['STRIPE_KEY', 'dummy'],
    ['npm_config_//js.example/npm-public/:_authToken', 'dummy'],
    ['BUNDLE_GEMS__EXAMPLE', 'me:dummy'],
    ['DOCKER_AUTH_CONFIG', '{"auths":{}}'],
    ['SLACK_WEBHOOK_URL', 'https://hooks.example/a/b'],
    ['DATABASE_URL', 'postgres://me:dummy@db.example/app'],
    ['CACHE', 'redis://:dummy@db.example'],
    ['REMOTE', `https://${'f'.repeat(40)}@git.example/app`],
    ['MAVEN_OPTS', '-Xmx1g -Ddb.password=dummy'],
    ['HARMLESS', GITHUB_TOKEN],
  ])('is in %s=%s', (name, value) => expect(holdsSecret(name, value)).toBe(true));

  test.each([
    ['PATH', 'tools/sk-learn-experiments-2:/usr/bin'],
    ['PWD', '/tmp/sk-learn-experiments-2'],
    ['LS_COLORS', '*passwd=0;38:*.key=0;31'],
    ['PASSWORD_STORE_DIR', 'store'],
    ['GOOGLE_APPLICATION_CREDENTIALS', '/etc/key.json'],
    ['GIT_AUTHOR_NAME', 'Me'],
    ['GIT_ASKPASS', 'helper'],
    ['GIT_CONFIG_KEY_0', 'user.name'],
    ['MAX_THINKING_TOKENS', '32000'],
    ['TOKENIZERS_PARALLELISM', 'false'],
    ['CLAUDE_CODE_SKIP_BEDROCK_AUTH', '1'],
    ['KITTY_PUBLIC_KEY', '1:dummy'],
    ['DATABASE_URL', 'postgres://me@db.example:5432/app'],
    ['GH_TOKEN', ''],
    ['GH_TOKEN', newHandle()],
  ])('is not in %s', (name, value) => expect(holdsSecret(name, value)).toBe(false));

  test.each([
    ['//js.example/npm-public/:_authToken=dummy', true],
    ['; _auth = "dummy"', true],
    ['registry=https://me:dummy@js.example/', true],
    ['npmScopes:\n  a:\n    npmAuthIdent: me:dummy', true],
    ['<server><id>a</id><password>dummy</password></server>', true],
    ['<properties><sonar.token>dummy</sonar.token></properties>', true],
    ['org.gradle.caching=true\ngpr.key = dummy', true],
    ['export API_TOKEN=dummy', true],
    ['registry=https://js.example/\nalways-auth=true', false],
    ['<mirror><url>https://jvm.example/r</url></mirror>', false],
    ['org.gradle.jvmargs=-Xmx2g', false],
    [`//js.example/:_authToken=$\{NPM_TOKEN}`, false],
    [`//js.example/:_authToken=$\{NPM_TOKEN:-fallback}`, true],
  ])('in the file %j: %s', (text, expected) => expect(textHoldsSecret(text)).toBe(expected));
});

const KEYS = { ANTHROPIC_API_KEY: 'dummy-a', OPENAI_API_KEY: 'dummy-o', GEMINI_API_KEY: 'dummy-g' };

test.each([
  ['claude -p codex', ['ANTHROPIC_API_KEY']],
  ['/opt/bin/codex exec', ['OPENAI_API_KEY']],
  ['npx -y @google/gemini-cli@latest', ['GEMINI_API_KEY']],
  ['env A=1 timeout 60 npx claude', ['ANTHROPIC_API_KEY']],
  ['node /usr/lib/node_modules/@openai/codex/bin/codex.js', ['OPENAI_API_KEY']],
  ['copilot', []],
  ['opencode', Object.keys(KEYS)],
  ['bash', Object.keys(KEYS)],
  ['node my-agent.js claude', Object.keys(KEYS)],
])('`%s` gets %j, and no other secret', async (line, names) => {
  const { env } = await handedOn({ ...KEYS, GH_TOKEN: 'dummy', ANTHROPIC_ADMIN_KEY: 'dummy' }, { line });
  expect(Object.keys(env)).toEqual(names);
});

test('a harness under another name is known by its real path', async () => {
  const { env } = await handedOn(KEYS, { line: 'cc', exe: '/home/dev/.local/share/claude/versions/2.0.1' });
  expect(Object.keys(env)).toEqual(['ANTHROPIC_API_KEY']);
});

test("AWS's keys go only to a Claude Code that has no other way into Bedrock", async () => {
  const gets = async (more: Record<string, string>, line = 'claude') =>
    'AWS_SECRET_ACCESS_KEY' in (await handedOn({ AWS_SECRET_ACCESS_KEY: 'dummy', ...more }, { line })).env;
  const on = { CLAUDE_CODE_USE_BEDROCK: '1' };
  expect(await gets(on)).toBe(true);
  expect(await gets({})).toBe(false);
  expect(await gets({ CLAUDE_CODE_USE_BEDROCK: '0' })).toBe(false);
  expect(await gets({ ...on, AWS_BEARER_TOKEN_BEDROCK: 'dummy' })).toBe(false);
  expect(await gets(on, 'codex')).toBe(false);
});

const MIXED = {
  EDITOR: 'vi\xff',
  GH_TOKEN: 'dummy-gh',
  SSH_AUTH_SOCK: '/tmp/dummy-agent',
  https_proxy: 'http://me:dummy@proxy.example:3128',
  PIP_INDEX_URL: 'https://me:dummy@py.example/simple',
};

test('it names what it dropped, and leaves proxies and registries working', async () => {
  const { env, notes } = await handedOn(MIXED);
  expect(env).toEqual({
    EDITOR: 'vi\xff',
    https_proxy: MIXED.https_proxy,
    PIP_INDEX_URL: 'https://py.example/simple',
  });
  expect(notes).toContain('dropped GH_TOKEN, SSH_AUTH_SOCK, the password in PIP_INDEX_URL;');
  expect(notes).not.toContain('dummy');
  expect(await handedOn(MIXED, { terms: { withholdsSecrets: false } })).toEqual({ env: MIXED, notes: '' });
});

test('`keep` keeps a secret, `drop` drops a model key, and a handle replaces a key in silence', async () => {
  const environment = { drop: ['ANTHROPIC_*'], keep: ['GH_*'] };
  const lease = {
    id: 1,
    secret: 'npm',
    variables: [['NPM_TOKEN', 'handle']],
    unset: [],
    intercepted: [],
    git: [],
  };
  const variables = { ANTHROPIC_API_KEY: 'dummy', GH_TOKEN: 'dummy', NPM_TOKEN: 'dummy' };
  expect(
    await handedOn(variables, { terms: { environment, granted: { leases: [lease], notes: [] } } }),
  ).toEqual({
    env: { GH_TOKEN: 'dummy', NPM_TOKEN: 'handle' },
    notes: '',
  });
});

test('git still starts when one of its numbered settings held a token', async () => {
  const { env } = await handedOn({
    PATH: process.env.PATH ?? '',
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'http.extraHeader',
    GIT_CONFIG_VALUE_0: 'Authorization: Bearer dummy',
  });
  expect(execFileSync('git', ['config', '--list'], { env, cwd: '/', encoding: 'utf8' })).not.toContain(
    'dummy',
  );
});

describe('the settings of a file that holds a token', () => {
  const NPMRC =
    'registry=https://js.example/\n@a:registry=https://me:dummy@a.example/\nignore-scripts=true\n_auth=dummy';
  const directories = ['home', 'app'];

  test('reach npm and yarn without it', async () => {
    const directory = enterScratch({
      'home/.npmrc': NPMRC,
      'home/.yarnrc.yml': 'npmRegistryServer: "https://yarn.example"\nnpmAuthToken: dummy',
    });
    const { env } = await handedOn({ PATH: process.env.PATH ?? '', HOME: directory }, { directories });
    expect(env.YARN_NPM_REGISTRY_SERVER).toBe('https://yarn.example');
    expect(JSON.stringify(env)).not.toContain('dummy');
    const seen = execFileSync('npm', ['config', 'list', '--json', '--no-update-notifier'], {
      env,
      encoding: 'utf8',
    });
    expect(JSON.parse(seen)).toMatchObject({
      registry: 'https://js.example/',
      '@a:registry': 'https://a.example/',
      'ignore-scripts': true,
    });
  });

  test("include pip's and bun's registries", async () => {
    enterScratch({
      'home/.config/pip/pip.conf': '[global]\nindex-url = https://dummy@py.example/simple',
      'home/.bunfig.toml':
        '[install]\nregistry = { url = "https://js.example/", token = "dummy" }\n[install.scopes]',
    });
    expect((await handedOn({}, { directories })).env).toEqual({
      PIP_INDEX_URL: 'https://py.example/simple',
      BUN_CONFIG_REGISTRY: 'https://js.example/',
    });
  });

  test('include the first line of a file with a byte order mark', async () => {
    enterScratch({ 'home/.npmrc': '\ufeffregistry=https://js.example/\r\n_authToken=dummy\r\n' });
    expect((await handedOn({}, { directories })).env).toEqual({ npm_config_registry: 'https://js.example/' });
  });

  test.each(['\n', '\r\n', '\n  '])(
    "include pip's as pip reads them, with %j between lines",
    async (between) => {
      const lines = [
        '[global]',
        'INDEX_URL =\u00a0https://py.example/simple',
        'extra-index-url =',
        '  https://me:dummy@a.example/',
        '  https://me:dummy@b.example/',
        'cert =',
        'trusted-host: a.example b.example # ours',
        'timeout = 60',
      ];
      enterScratch({ 'home/.pip/pip.conf': lines.join(between) });
      expect((await handedOn({}, { directories })).env).toEqual({
        PIP_INDEX_URL: 'https://py.example/simple',
        PIP_EXTRA_INDEX_URL: 'https://a.example/ https://b.example/',
        PIP_TRUSTED_HOST: 'a.example b.example',
      });
    },
  );

  test("yield to the project's file and to the user's variables", async () => {
    enterScratch({ 'home/.npmrc': NPMRC, 'app/.npmrc': 'registry=https://app.example/' });
    const { env } = await handedOn({ NPM_CONFIG_IGNORE_SCRIPTS: 'false' }, { directories });
    expect(Object.keys(env)).toEqual(['NPM_CONFIG_IGNORE_SCRIPTS', 'npm_config_@a:registry']);
  });

  test('are not taken from a file with no token, or from a FIFO', async () => {
    enterScratch({ 'home/.npmrc': 'registry=https://js.example/' });
    execFileSync('mkfifo', ['home/.yarnrc.yml']);
    expect((await handedOn({}, { directories })).env).toEqual({});
  });
});

test.each([
  ['agents may not read credential files', true],
  ['agents may not read or write mine', true],
  ['agents may not write credential files', false],
  ['agents may not read outside mine', false],
  ['agents may not read startup files', false],
])('"%s" has secrets withheld: %s', async (rule, expected) => {
  const { rules } = await policyOf({ lists: { mine: ['credential files', '/srv'] }, rules: [rule] });
  expect(rules.some(closesCredentialFiles)).toBe(expected);
});
