import { expect, test } from 'vitest';
import { diffPolicies } from '../../src/policy/changes/diff.js';
import { diagnosticsOf, policyOf } from './support.js';

const SECRET = {
  for: 'agents',
  users: ['dev', 'ci'],
  upstream: 'https://API.example:443/v1/',
  header: 'X-Api-Key',
  env: { key: 'KEY', url: 'URL' },
  allow: ['post /v1/messages*', 'GET /v1/models'],
};
const ACTION = {
  for: 'agents and dev tools',
  groups: 'release',
  run: ['/bin/deploy', '{env}'],
  args: { env: { enum: ['staging'] } },
  user: 'deployer',
  secrets: { TOKEN: 'deploy' },
};
const secret = (change: object = {}) => ({ rules: [], secrets: { api: { ...SECRET, ...change } } });
const only = (keys: object) => ({ rules: [], secrets: { api: { users: 'dev', ...keys } } });
const action = (change: object = {}) => ({ rules: [], actions: { deploy: { ...ACTION, ...change } } });

test('a secret and an action are read', async () => {
  expect((await policyOf(secret({ ttl: '1h 30 min' }))).secrets.get('api')).toEqual({
    ...{ name: 'api', tags: ['agent'], users: ['dev', 'ci'], groups: [], ttlSeconds: 5400 },
    ...{ kind: 'http', intercept: false, except: [], unset: [], files: [] },
    upstreams: [
      { origin: 'https://api.example', path: '/v1', header: { name: 'x-api-key', template: '{}' } },
    ],
    variables: Object.entries({ KEY: '{key}', URL: '{url}' }),
    allow: [
      { methods: ['POST'], path: '/v1/messages*' },
      { methods: ['GET'], path: '/v1/models' },
    ],
  });
  expect((await policyOf(action())).actions.get('deploy')).toMatchObject({
    tags: ['agent', 'dev tool'],
    secrets: [['TOKEN', 'deploy']],
    timeoutSeconds: 300,
  });
  expect(await diagnosticsOf(action({ run: ['/bin/sh', '-c', 'deploy "$1"', 'sh', '{env}'] }))).toEqual([]);
});

test.each<[object, string, string]>([
  [secret({ users: undefined }), 'api', 'names no "users" or "groups"'],
  [secret({ users: 'dev, ci' }), 'dev, ci', 'not one user'],
  [secret({ users: '*' }), '*', 'not one user'],
  [secret({ for: 'agnets' }), 'agnets', 'did you mean "agent"'],
  [secret({ value: 'x' }), 'value', 'secret add'],
  [secret({ alow: [] }), 'alow', 'did you mean "allow"'],
  [secret({ upstream: 'api.example' }), 'api.example', 'https://'],
  [secret({ upstream: 'https://*.example' }), 'https://*.example', 'not one'],
  [secret({ upstream: 'https://a:b@api.example' }), 'https://a:b@api.example', 'password'],
  [secret({ header: 'authorization: Bearer abc' }), 'authorization: Bearer abc', 'needs one {}'],
  [secret({ header: 'x-key: \u{1f511}{}' }), 'x-key: \u{1f511}{}', 'U+1F511'],
  [secret({ header: 'host' }), 'host', 'cannot carry'],
  [secret({ header: 'basic' }), 'basic', 'Basic USER:{}'],
  [secret({ env: { key: '$KEY' } }), '$KEY', "not a variable's name"],
  [secret({ env: { key: 'A', set: { B: '{handle}' } } }), '{handle}', 'stands for nothing'],
  [secret({ env: { url: 'URL' } }), '{"url":"URL', 'no variable gets the handle'],
  [secret({ allow: '/v1/messages' }), '/v1/messages', 'a method and a path'],
  [secret({ allow: 'TRACE /v1' }), 'TRACE /v1', 'no method to allow'],
  [secret({ allow: 'POST /messages' }), 'POST /messages', '"/v1/messages"'],
  [secret({ allow: 'GET /v1/a?b=1' }), 'GET /v1/a?b=1', 'query'],
  [secret({ header: undefined }), 'api', 'has no "header"'],
  [secret({ allow: 'GET /v1/*/{id}' }), 'GET /v1/*/{id}', 'cannot follow a star'],
  [secret({ allow: 'GET other.example/v1/a' }), 'GET other.example/v1/a', "not the upstream's host"],
  [secret({ allow: 'POST /v1/graphql createIssue' }), 'POST /v1/graphql createIssue', 'mutation:NAME'],
  [secret({ push: 'agent/*' }), 'agent/*', '"refs/heads/agent/*"'],
  [secret({ intercept: 'maybe' }), 'maybe', 'neither true nor false'],
  [secret({ intercept: true, upstream: 'http://api.example/v1' }), 'http://api.example/v1', 'only an https'],
  [secret({ rate: '60' }), '60', '60/minute'],
  [secret({ rate: '0/s' }), '0/s', '60/minute'],
  [secret({ proxy: 'http://me:pw@proxy.example' }), 'http://me:pw@proxy.example', 'secret: NAME'],
  [secret({ access: 'write' }), 'write', 'belongs to a preset'],
  [only({ preset: 'githib' }), 'githib', 'did you mean "github"'],
  [only({ preset: 'npm' }), 'api', 'has no "upstream"'],
  [only({ preset: 'github', upstream: 'https://git.example' }), 'https://git.example', 'several upstreams'],
  [only({ preset: 'github', intercept: 'no' }), 'no', 'always intercepts'],
  [only({ preset: 'aws', access: 'write' }), 'write', 'has no "write"'],
  [only({ ssh: 'git@github.com:acme/app.git' }), 'git@github.com:acme/app.git', 'not one host'],
  [only({ ssh: 'git@github.com', ask: true }), 'ask', 'does not go with "ssh"'],
  [secret({ ttl: '15' }), '15', 'give a unit'],
  [secret({ ttl: '15ms' }), '15ms', 'give a unit'],
  [secret({ ttl: '2d' }), '2d', 'a day'],
  [{ rules: [], secrets: { '../x': SECRET } }, '../x', 'cannot name'],
  [action({ run: '/bin/deploy {env}' }), '/bin/deploy {env}', 'must be a list'],
  [action({ run: ['deploy', '{env}'] }), 'deploy', 'not a full path'],
  [action({ run: ['/bin/{env}'] }), '/bin/{env}', 'cannot choose the program'],
  [action({ run: ['/bin/deploy', '--{env}'] }), '--{env}', 'cannot choose an option'],
  [action({ run: ['/bin/deploy', '{evn}'] }), '{evn}', 'did you mean "env"'],
  [action({ run: ['/usr/bin/env', 'bash', '-ec', '--', 'go {env}'] }), 'go {env}', 'part of a script'],
  [action({ args: { env: { pattern: '^(?=a)$' } } }), '^(?=a)$', 'RE2'],
  [action({ args: { env: { maximum: 3 } } }), '3', 'type: integer'],
  [action({ args: { env: { enum: ['a'], default: 'b' } } }), 'b', 'the default must be one of: a'],
  [action({ args: { env: { format: 'uri' } } }), 'format', 'unknown key'],
  [action({ user: undefined }), '{"f', 'has no "user"'],
])('error %#', async (policy, underlined, words) => {
  const errors = (await diagnosticsOf(policy)).filter(({ severity }) => severity === 'error');
  expect(errors.map((error) => error.underlined)).toEqual([underlined]);
  expect(`${errors[0]?.message} ${errors[0]?.suggestion}`).toContain(words);
});

test.each<[object, string]>([
  [secret({ upstream: 'http://api.example/v1' }), 'plain http'],
  [secret({ env: { set: { 'npm_config_//{host}/:_authToken': '{key}' } } }), 'sh drops'],
  [secret({ allow: undefined }), 'without "allow"'],
  [{ rules: [], secrets: { one: SECRET, two: SECRET } }, '"one" sets KEY too'],
  [action({ users: 'deployer' }), "caller's own user"],
  [action({ run: ['/bin/deploy'] }), 'does not use "env"'],
  [action({ args: { env: { pattern: 'stag' } } }), 'contains a match'],
])('warning %#', async (policy, words) => {
  expect(await diagnosticsOf(policy)).toMatchObject([
    { severity: 'warning', message: expect.stringContaining(words) },
  ]);
});

test('apply asks before any new or wider grant, the first included, and shows it', async () => {
  const diff = async (before: object | undefined, after: object) =>
    diffPolicies(before && (await policyOf(before)), await policyOf(after));
  expect(await diff(undefined, secret())).toMatchObject({
    loosens: true,
    lines: expect.arrayContaining(['+ secret api', '    + upstream https://api.example/v1', '    + user ci']),
  });
  for (const change of [
    { upstream: 'https://evil.example/v1' },
    { users: 'eve' },
    { allow: '* /v1/*' },
    { ca: '/x' },
    { intercept: true },
    { ask: true },
    { proxy: 'http://proxy.example' },
  ])
    expect((await diff(secret(), secret(change))).loosens, JSON.stringify(change)).toBe(true);
  for (const change of [
    { user: 'root' },
    { args: { env: {} } },
    { secrets: { TOKEN: 'api' } },
    { for: 'browsers' },
  ])
    expect((await diff(action(), action(change))).loosens, JSON.stringify(change)).toBe(true);
  for (const narrower of [secret(), secret({ users: 'dev', allow: 'GET /v1/models' }), { rules: [] }])
    expect((await diff(secret(), narrower)).loosens).toBe(false);
});

test.each([{ push: 'refs/heads/agent/*' }, { except: '* /v1/messages/batches*' }, { rate: '5/s' }])(
  'apply asks before the limit %j is taken away',
  async (limit) =>
    expect(diffPolicies(await policyOf(secret(limit)), await policyOf(secret())).loosens).toBe(true),
);

test.each([
  ['60/minute', 60, 60],
  ['5 per second', 5, 1],
  ['100/15m', 100, 900],
  ['1000 a day', 1000, 86_400],
])('the rate %s', async (rate, count, seconds) => {
  expect((await policyOf(secret({ rate }))).secrets.get('api')?.rate).toEqual({ count, seconds });
});
