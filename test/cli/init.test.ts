import { chmodSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { init } from '../../src/cli/init.js';
import { askPackageManagers } from '../../src/cli/init-registries.js';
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
  for (const name of ['SUDO_UID', 'SUDO_GID', 'CARGO_HOME']) vi.stubEnv(name, undefined);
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
  ['//js.example/:_authToken=a', true],
  ['registry=https://js.example/\n//js.example/:_authToken=a', false],
  ['ignore-scripts=true', false],
])('with %j in it, ~/.npmrc is unreadable: %s', async (npmrc, denied) => {
  machineWith({ 'home/.npmrc': npmrc });
  await initJson();
  const policy = await policyOf(readFileSync('policy.yaml'));
  expect(denies(policy, 'read', file('/home/dev/.npmrc'))).toBe(denied);
  expect(denies(policy, 'write', file('/home/dev/.npmrc'))).toBe(true);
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
  expect((await askPackageManagers(3000)).silent).toContain('gem');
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
