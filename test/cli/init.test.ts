import { chmodSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { describeInit, init } from '../../src/cli/policy/init.js';
import { machineOfUser } from '../../src/cli/policy/init-machine.js';
import { askPackageManagers } from '../../src/cli/policy/init-registries.js';
import { denies, diagnosticsOf, endpoint, file, policyOf } from '../policy/support.js';
import { enterScratch, outcomeOf } from './policy-commands.js';

const script = (body: string) => `#!/bin/sh\n${body}\n`;

/** Stand-ins hide this machine's own package managers. */
function machineWith(files: Record<string, string> = {}): string {
  const tools = ['npm', 'pnpm', 'yarn', 'python3', 'go', 'gem'].map((tool) => [
    `bin/${tool}`,
    script('exit 1'),
  ]);
  const directory = enterScratch({ ...Object.fromEntries(tools), ...files });
  vi.stubEnv('PATH', `${directory}/bin:/usr/bin:/bin`);
  vi.stubEnv('HOME', `${directory}/home`);
  for (const name of Object.keys(process.env))
    if (/^(SUDO_|CARGO_HOME|AWS_|CLAUDE_|GOOGLE_|CLOUD_)|_PROXY$|_BASE_URL$/i.test(name))
      vi.stubEnv(name, undefined);
  return directory;
}

async function initJson() {
  return JSON.parse((await outcomeOf(() => init(undefined, { json: true }))).stdout);
}

test('writes a valid policy even where no package manager answers', async () => {
  machineWith();
  const { code, stdout } = await outcomeOf(() => init());
  expect(code).toBe(0);
  expect(stdout).toContain('npm named no registry');
  expect(await diagnosticsOf(readFileSync('policy.yaml'))).toEqual([]);
});

test("allows each tool's registries, and writes no credential", async () => {
  machineWith({
    'bin/npm': script(`echo '{"registry": "https://js.example/", "@a:registry": "http://nexus:8081/@a/"}'`),
    'bin/python3': script('echo https://me:12/hunter2@py.example/simple; echo /srv/wheels'),
    'bin/go': script('echo "https://go.example,direct"; echo sums.example'),
    'bin/gem': script('echo "*** CURRENT SOURCES ***"; echo https://hunter2@[2001:db8::1]:8443/'),
    'home/.cargo/config.toml':
      '[source.a]\nregistry = "sparse+https://rs.example/i/"\n# index = "https://no.example"',
    'home/.cargo/registry/index/idx.example-1949cf8c/config.json': '{"dl": "https://dl.example/{crate}"}',
    'home/.m2/settings.xml': '<url>https://jvm.example/r</url><!-- <url>https://no.example</url> -->',
  });
  expect((await initJson()).registries).toEqual([
    ...[
      'js.example:443',
      'nexus.:8081',
      'py.example:443',
      'rs.example:443',
      'idx.example:443',
      'dl.example:443',
    ],
    ...['go.example:443', 'sums.example:443', '[2001:db8::1]:8443', 'jvm.example:443'],
  ]);
  const text = readFileSync('policy.yaml', 'utf8');
  expect(text).not.toContain('hunter2');
  expect(denies(await policyOf(text), 'connect', endpoint(undefined, 8081, 'nexus'))).toBe(false);
});

test.each([
  ['.npmrc', 'registry=https://js.example/\n//js.example/:_authToken=a', true],
  ['.yarnrc.yml', 'npmAuthToken: a', true],
  ['.yarnrc.yml', 'enableTelemetry: false', false],
  ['.m2/settings.xml', '<server><password>a</password></server>', true],
  ['.m2/settings.xml', '<mirror><url>https://jvm.example</url></mirror>', false],
  ['.gradle/gradle.properties', 'repoPassword=a', true],
])('~/%s with %j gets no exception; it is said to hold a token: %s', async (name, text, closed) => {
  machineWith({ [`home/${name}`]: text });
  expect((await initJson()).closed).toEqual(closed ? [`~/${name}`] : []);
  const policy = await policyOf(readFileSync('policy.yaml'));
  expect(denies(policy, 'read', file(`/home/dev/${name}`))).toBe(true);
  expect(denies(policy, 'write', file(`/home/dev/${name}`))).toBe(true);
});

async function offersWith(
  variables: Record<string, string>,
  files = {},
): Promise<{ entry: string; risk: string }[]> {
  machineWith(files);
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  // This machine may have git-lfs.
  return (await initJson()).offers.filter(
    ({ purpose }: { purpose: string }) => 'bin/git-lfs' in files || !purpose.includes('LFS'),
  );
}

const go = (proxy: string) => ({
  'bin/go': script(`[ "$GOENV" = off ] && echo https://go.example,direct || echo ${proxy}`),
});

test.each<[Record<string, string>, object, string[]]>([
  [{}, {}, []],
  [
    { HTTPS_PROXY: 'http://me:hunter2@proxy.example:3128', http_proxy: 'proxy.example:3128' },
    {},
    ['proxy.example:3128'],
  ],
  [{ all_proxy: 'socks5h://proxy.example' }, {}, ['proxy.example:1080']],
  [
    { CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'eu-west-1' },
    {},
    ['bedrock-runtime.eu-west-1.amazonaws.com:443'],
  ],
  [{ CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'a"\n- b' }, {}, []],
  [
    { CLAUDE_CODE_USE_VERTEX: '1', CLOUD_ML_REGION: 'europe-west1' },
    {},
    ['europe-west1-aiplatform.googleapis.com:443'],
  ],
  [{ CLAUDE_CODE_USE_VERTEX: '1', CLOUD_ML_REGION: 'global' }, {}, ['aiplatform.googleapis.com:443']],
  [
    { ANTHROPIC_BASE_URL: 'https://llm.example/v1', OPENAI_BASE_URL: 'https://api.openai.com/v1' },
    {},
    ['llm.example:443'],
  ],
  [{}, go('https://go.example,direct'), ['storage.googleapis.com:443']],
  [{}, go('https://mirror.example'), []],
  [{}, { 'bin/git-lfs': script('') }, ['lfs.github.com:443', 'github-cloud.s3.amazonaws.com:443']],
])('with %j and %j, offers %j', async (variables, files, entries) => {
  expect((await offersWith(variables, files)).map(({ entry }) => entry)).toEqual(entries);
  expect(readFileSync('policy.yaml', 'utf8')).not.toContain('hunter2');
});

test('an offer is off until its line is uncommented, and comes with its risk', async () => {
  const [named, numeric] = await offersWith({
    HTTPS_PROXY: 'http://proxy.example:3128',
    HTTP_PROXY: '192.0.2.9:3128',
  });
  expect(named?.risk).toContain('still held to this list');
  expect(numeric?.risk).toContain('every host');
  const text = readFileSync('policy.yaml', 'utf8');
  const proxy = endpoint(undefined, 3128, 'proxy.example');
  expect(denies(await policyOf(text), 'connect', proxy)).toBe(true);
  expect(denies(await policyOf(text.replace('# - "proxy', '- "proxy')), 'connect', proxy)).toBe(false);
});

test("offers shell-init for the user's shell", async () => {
  machineWith();
  vi.stubEnv('SHELL', '/bin/zsh');
  expect((await outcomeOf(() => init())).stdout).toContain(
    '~/.zshrc:\n  eval "$(agentguard shell-init zsh)"',
  );
});

test('asks from /, and under sudo as the invoking user', async () => {
  const directory = machineWith({
    'bin/gem': script('[ "$PWD" = / ] && echo "https://uid$(id -u).example"'),
  });
  chmodSync(directory, 0o755);
  const user = process.getuid?.() || 65534;
  vi.stubEnv('SUDO_UID', String(user));
  expect((await initJson()).registries).toEqual([`uid${user}.example:443`]);
});

test('does not wait for ever for a tool', async () => {
  machineWith({ 'bin/gem': script('exec sleep 600') });
  expect(await askPackageManagers(await machineOfUser(3000))).toMatchObject({
    silent: expect.arrayContaining(['gem', 'npm']),
    timedOut: ['gem'],
  });
});

test('replaces a file only with --force, and never through a link', async () => {
  machineWith({ other: 'mine' });
  symlinkSync('other', 'policy.yaml');
  expect(await outcomeOf(() => init())).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--force'),
  });
  expect(await outcomeOf(() => init(undefined, { force: true }))).toMatchObject({ code: 0 });
  expect(readFileSync('other', 'utf8')).toBe('mine');
  expect(readFileSync('policy.yaml', 'utf8')).toContain('rules:');
  expect(readdirSync('.').sort()).toEqual(['bin', 'other', 'policy.yaml']);
});

test.each([
  ['bin', 'it is a directory'],
  ['missing/policy.yaml', 'no such file or directory'],
])('says why it cannot write %s', async (path, reason) => {
  machineWith();
  expect(await outcomeOf(() => init(path, { force: true }))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(reason),
  });
});

test('a tool that timed out is not said to have no registry', () => {
  const found = { registries: new Map(), closed: [], silent: ['npm', 'gem'], timedOut: ['npm'] };
  expect(describeInit('policy.yaml', found, []).filter((line) => /^ {2}(npm|gem) /.test(line))).toEqual([
    expect.stringContaining('npm timed out after'),
    expect.stringContaining('gem named no registry'),
  ]);
});
