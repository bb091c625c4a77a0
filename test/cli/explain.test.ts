import { symlinkSync } from 'node:fs';
import { userInfo } from 'node:os';
import { expect, test, vi } from 'vitest';
import { type ExplainOptions, explain } from '../../src/cli/policy/explain.js';
import { enterScratch, outcomeOf } from './policy-commands.js';

const POLICY = `
lists:
  allowlist: [a.example:443, 10.0.0.0/8]
rules:
  - agents may not connect outside allowlist
  - agents may not connect to control sockets
  - agents may not listen outside localhost
  - agents may not become root
  - rule: agents may not read credential files
    id: keys
    because: They are the user's.
  - rule: agents may not write outside the workspace
    mode: audit
  - rule: browsers may not run /
    when: user == "${userInfo().username}" && size(groups) > 0
`;

function enterProject(): string {
  const directory = enterScratch({
    'app/policy.yaml': POLICY,
    'app/.git/HEAD': '',
    'home/a': '',
    'dotfiles/aws/config': '',
  });
  symlinkSync('../dotfiles/aws', 'home/.aws');
  symlinkSync('../home/.ssh/not-yet', 'app/link');
  vi.stubEnv('HOME', `${directory}/home`);
  process.chdir('app');
  return directory;
}

test.each<[verb: string, target: string, verdict: string, options?: ExplainOptions]>([
  ['read', '~/.ssh/id_rsa', 'denied'],
  ['read', '~/.ssh/id_rsa', 'allowed', { as: 'Dev Tools' }],
  ['read', 'src/../.env', 'denied'],
  ['read', '.env.example', 'allowed'],
  ['read', 'link', 'denied'],
  ['read', '../dotfiles/aws/config', 'denied'],
  ['write', 'src/new.ts', 'allowed'],
  ['write', '../dotfiles/a', 'would-deny'],
  ['write', '../dotfiles/a', 'allowed', { workspace: '../dotfiles' }],
  ['write', '/dev/null', 'allowed'],
  ['write', '/etc/agentguard/policy.yaml', 'denied'],
  ['write', '/etc/agentguard/policy.yaml', 'allowed', { as: 'dev tool' }],
  ['run', '/bin/sh', 'denied', { as: 'browser' }],
  ['connect', 'A.example', 'allowed'],
  ['connect', 'http://a.example/b', 'denied'],
  ['connect', '[::ffff:10.0.0.1]:22', 'allowed'],
  ['connect', 'localhost:5432', 'denied'],
  ['connect', '/run/docker.sock', 'denied'],
  ['connect', './a.sock', 'allowed'],
  ['connect', '@/tmp/.X11-unix/X0', 'denied'],
  ['listen', '127.0.0.1:80', 'allowed'],
  ['listen', ':80', 'denied'],
  ['resolve', 'a.example.', 'allowed'],
  ['resolve', 'b.example', 'denied'],
  ['become', 'root', 'denied'],
])('%s %s is %s', async (verb, target, verdict, options) => {
  enterProject();
  const { code, stdout } = await outcomeOf(() => explain(verb, target, { ...options, json: true }));
  expect([JSON.parse(stdout).verdict, code]).toEqual([verdict, verdict === 'denied' ? 1 : 0]);
});

test('prints the real name, the rule once, and its reason', async () => {
  const directory = enterProject();
  expect((await outcomeOf(() => explain('read', '~/.aws/config'))).stdout).toBe(
    `denied: read ${directory}/dotfiles/aws/config\n  rule: keys (./policy.yaml:9)\n  because: They are the user's.\n`,
  );
});

test.each<[verb: string, target: string, options: ExplainOptions, message: string]>([
  ['exec', '/a', {}, 'did you mean "run"?'],
  ['read', '/a', { as: 'agnet' }, 'did you mean "agent"?'],
  ['read', '/a', { workspace: 'missing' }, 'not a directory'],
  ['read', '/a', { policy: 'missing' }, 'no such file'],
  ['read', '', {}, 'empty'],
  ['connect', 'a.example:99999', {}, 'takes a target such as'],
  ['listen', 'localhost', {}, '127.0.0.1:8080'],
  ['resolve', '10.0.0.1', {}, 'not a host name'],
])('%s %j %j is a usage error', async (verb, target, options, message) => {
  enterProject();
  expect(await outcomeOf(() => explain(verb, target, options))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});
