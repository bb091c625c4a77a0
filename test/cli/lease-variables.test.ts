import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { changesFor } from '../../src/cli/broker/lease-variables.js';
import { clientSettingsOf } from '../../src/features/broker/variables.js';
import { newCertificate } from '../features/broker/certificate.js';
import { policyOf } from '../policy/support.js';

const home = mkdtempSync(join(tmpdir(), "agentguard's home "));
vi.stubEnv('XDG_CACHE_HOME', home);
afterAll(() => rmSync(home, { recursive: true }));

/** Each grant's handle is its name. */
async function environmentWith(grants: Record<string, object>, inherited: Record<string, string> = {}) {
  const secrets = Object.fromEntries(
    Object.entries(grants).map(([name, grant]) => [name, { users: 'dev', ...grant }]),
  );
  const leases = [...(await policyOf({ rules: [], secrets })).secrets.values()].map((grant) =>
    clientSettingsOf(grant, grant.name, 790),
  );
  const changes = changesFor(leases, (name) => inherited[name]).flatMap((each) => [...each]);
  return {
    PATH: process.env.PATH,
    HOME: home,
    GIT_CONFIG_NOSYSTEM: '1',
    ...inherited,
    ...Object.fromEntries(changes),
  };
}

const git = (env, words: string, input = '') =>
  execFileSync('git', words.split(' '), { env, input, cwd: home, encoding: 'utf8' });

test("git gets each host's handle in place of the user's helper, and keeps the user's other settings", async () => {
  const inherited = {
    GIT_CONFIG_PARAMETERS: "'user.name=Dev' 'credential.helper=!echo username=me; echo password=own; :'",
  };
  const env = await environmentWith({ hub: { preset: 'github' }, lab: { preset: 'gitlab' } }, inherited);
  const passwordFor = (host: string) =>
    /password=(.*)/.exec(git(env, 'credential fill', `url=https://${host}/a.git\n`))?.[1];
  expect(['github.com', 'gitlab.com', 'api.github.com', 'other.example'].map(passwordFor)).toEqual([
    'hub',
    'lab',
    'own',
    'own',
  ]);
  expect(git(env, 'config user.name')).toBe('Dev\n');
});

test('a remote over ssh goes through the gateway, unless there is a key for ssh', async () => {
  const urlUnder = async (more: object) =>
    git(
      await environmentWith({ hub: { preset: 'github' }, ...more }),
      'ls-remote --get-url git@github.com:a/b.git',
    );
  expect([await urlUnder({}), await urlUnder({ key: { ssh: 'git@github.com' } })]).toEqual([
    'https://github.com/a/b.git\n',
    'git@github.com:a/b.git\n',
  ]);
});

test("the user's own authorities stay trusted", async () => {
  const { cert } = newCertificate('DNS:corp.example');
  writeFileSync(join(home, 'corp.pem'), cert);
  const env = await environmentWith(
    { hub: { preset: 'github' } },
    { NODE_EXTRA_CA_CERTS: join(home, 'corp.pem') },
  );
  const files = [
    env.NODE_EXTRA_CA_CERTS,
    env.SSL_CERT_FILE,
    git(env, 'config --get-urlmatch http.sslCAInfo https://github.com/a').trim(),
  ];
  for (const file of files) expect(readFileSync(file, 'utf8')).toContain(cert.trim());
  expect(env.GIT_SSL_CAINFO).toBeUndefined();
});

test("intercepted hosts pass by the user's proxy, and a variable that would win over the handle goes", async () => {
  const inherited = { HTTPS_PROXY: 'http://proxy.example', NO_PROXY: 'corp.example', AWS_PROFILE: 'work' };
  expect(
    await environmentWith({ aws: { preset: 'aws' }, model: { preset: 'openai' } }, inherited),
  ).toMatchObject({
    no_proxy: 'corp.example,.amazonaws.com,api.openai.com',
    AWS_PROFILE: undefined,
    AWS_ACCESS_KEY_ID: 'aws',
  });
});

test('a grant that does not intercept changes only its own variables', async () => {
  const api = { upstream: 'https://api.example/v1', header: 'x-api-key', env: { key: 'KEY', url: 'URL' } };
  expect(await environmentWith({ api })).toEqual({
    ...(await environmentWith({})),
    KEY: 'api',
    URL: 'http://127.0.0.1:790/v1',
  });
});
