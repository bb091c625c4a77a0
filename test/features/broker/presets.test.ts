/** What each preset lets through the gateway. */
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { presetNames } from '../../../src/policy/grants/presets.js';
import { diagnosticsOf } from '../../policy/support.js';
import { startIntercepting } from './intercepting-gateway.js';
import { SECRET } from './running-gateway.js';

const JSON_TYPE = { headers: { 'content-type': 'application/json' } };
const NEED_UPSTREAM = ['npm', 'kubernetes'];

test.each(presetNames())('a grant of %s needs only its users', async (preset) => {
  const upstream = NEED_UPSTREAM.includes(preset) ? 'https://api.example/beneath' : undefined;
  expect(await diagnosticsOf({ rules: [], secrets: { it: { preset, users: 'dev', upstream } } })).toEqual([]);
});

test.each<[string, Record<string, 'read' | 'write' | 'never'>]>([
  [
    'github',
    {
      'GET api.github.com/repos/acme/app/pulls': 'read',
      'GET github.com/acme/app.git/info/refs': 'read',
      'GET github.com/settings/tokens': 'never',
      'POST api.github.com/repos/acme/app/issues/3/comments': 'write',
      'POST api.github.com/repos/acme/app/pulls': 'write',
      'PUT api.github.com/repos/acme/app/pulls/3/merge': 'never',
      'PUT api.github.com/repos/acme/app/contents/issues/a.txt': 'never',
      'PATCH api.github.com/repos/acme/app/git/refs/heads/pulls/1': 'never',
      'POST api.github.com/user/keys': 'never',
      'DELETE api.github.com/repos/acme/app': 'never',
    },
  ],
  [
    'gitlab',
    {
      'GET gitlab.com/api/v4/projects/acme%2Fapp/issues': 'read',
      'GET gitlab.com/api/v4/projects/1/variables': 'never',
      'GET gitlab.com/api/v4/projects/1/%76ariables.json': 'never',
      'POST gitlab.com/api/v4/projects/acme%2Fapp/merge_requests': 'write',
      'PUT gitlab.com/api/v4/projects/1/merge_requests/2/merge': 'never',
      'POST gitlab.com/api/graphql': 'never',
    },
  ],
  [
    'npm',
    {
      'GET api.example/@acme%2fgreeter': 'read',
      'PUT api.example/@acme%2fgreeter': 'write',
      'GET api.example/-/npm/v1/tokens': 'never',
      'PUT api.example/-/user/org.couchdb.user:me': 'never',
    },
  ],
  [
    'kubernetes',
    {
      'GET api.example/api/v1/namespaces/web/pods': 'read',
      'DELETE api.example/api/v1/namespaces/web/pods/one': 'write',
      'GET api.example/api/v1/secrets': 'never',
      'GET api.example/api/v1/secrets/': 'never',
      'GET api.example/api/v1/watch/namespaces/web/s%65crets/db': 'never',
      'GET api.example/api/v1/nodes/one/proxy/run': 'never',
      'POST api.example/api/v1/namespaces/web/serviceaccounts/admin/token': 'never',
    },
  ],
])('%s separates reading from writing', async (preset, expected) => {
  const upstream = NEED_UPSTREAM.includes(preset) ? 'https://api.example' : undefined;
  const [reader, writer] = [
    await startIntercepting({ preset, upstream }),
    await startIntercepting({ preset, upstream, access: 'write' }),
  ];
  const found = {};
  for (const line of Object.keys(expected)) {
    const statuses = [(await reader.send(line)).status, (await writer.send(line)).status].join();
    found[line] = { '200,200': 'read', '403,200': 'write', '403,403': 'never' }[statuses] ?? statuses;
  }
  expect(found).toEqual(expected);
});

test("GitLab's API and its git each get the token in their own form", async () => {
  const { send, received } = await startIntercepting({ preset: 'gitlab' });
  await send('GET gitlab.com/api/v4/user');
  await send('GET gitlab.com/acme/app.git/info/refs');
  expect(received.map(({ headers }) => headers.authorization)).toEqual([
    `Bearer ${SECRET}`,
    `Basic ${btoa(`oauth2:${SECRET}`)}`,
  ]);
});

test('a grant\'s own "allow" replaces the preset\'s requests, unless it also says "access"', async () => {
  const allow = 'POST api.github.com/gists';
  const statuses = async (grant: object) => {
    const { send } = await startIntercepting({ preset: 'github', allow, ...grant });
    return [(await send(allow)).status, (await send('GET api.github.com/user')).status];
  };
  expect([await statuses({}), await statuses({ access: 'read' })]).toEqual([
    [200, 403],
    [200, 200],
  ]);
});

test.each<[string, number, number]>([
  ['{ viewer { login } }', 200, 200],
  ['query mutation { search(query: "mutation { a }") { ...F } } fragment F on X { mutation }', 200, 200],
  ['mutation { createIssue(input: {}) { id } }', 403, 200],
  ['mutation query { mergePullRequest { id } }', 403, 403],
  ['mutation { createIssue: createCommitOnBranch { id } }', 403, 403],
  ['mutation { createIssue { id } updateRef { id } }', 403, 403],
  ['query A { a } mutation B { deleteRef { id } }', 403, 403],
  ['# a comment\rmutation { updateRefs { id } }', 403, 403],
  ['subscription { a }', 403, 403],
  ['mutation { ...F } fragment F on Mutation { updateRef { id } }', 400, 400],
  ['mutation { ... { updateRef { id } } }', 400, 400],
  ['fragment F on X { a }', 400, 400],
  ['{ unfinished', 400, 400],
  ['{a'.repeat(30_000), 400, 400],
])('GraphQL %#', async (query, ...expected) => {
  const statuses = [];
  for (const access of ['read', 'write']) {
    const { send, received } = await startIntercepting({ preset: 'github', access });
    const { status } = await send('POST api.github.com/graphql', JSON_TYPE, JSON.stringify({ query }));
    expect(received).toHaveLength(status === 200 ? 1 : 0);
    statuses.push(status);
  }
  expect(statuses).toEqual(expected);
});

test('the upstream gets the GraphQL request that was judged, and no second reading of it', async () => {
  const { send, received } = await startIntercepting(
    { preset: 'github' },
    { upstream: async (incoming, response) => response.end(await text(incoming)) },
  );
  const twice =
    '{"query": "mutation { updateRef }", "query": "{ a }", "variables": {"n": "é"}, "Query": "mutation { b }"}';
  expect(JSON.parse((await send('POST api.github.com/graphql', JSON_TYPE, twice)).body)).toEqual({
    query: '{\n  a\n}',
    variables: { n: 'é' },
  });
  const harmless = '{"query": "{ a }"}';
  const statuses = [
    await send('POST api.github.com/graphql?query=mutation%7Ba%7D', JSON_TYPE, harmless),
    await send('GET api.github.com/GraphQL/?query=mutation%7Ba%7D'),
    await send(
      'POST api.github.com/graphql',
      { headers: { 'content-type': 'application/x-www-form-urlencoded' } },
      harmless,
    ),
    await send('POST api.github.com/graphql', JSON_TYPE, `[${harmless}]`),
    await send(
      'POST api.github.com/graphql',
      { headers: { ...JSON_TYPE.headers, 'content-encoding': 'gzip' } },
      harmless,
    ),
    await send('POST api.github.com/graphql', JSON_TYPE, harmless.padEnd((1 << 20) + 1)),
  ];
  expect(statuses.map(({ status }) => status)).toEqual([400, 400, 400, 400, 415, 413]);
  expect(received).toHaveLength(1);
});
