import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { parse, stringify } from 'smol-toml';
import { expect, test } from 'vitest';
import { attempt } from '../../../src/base/attempt.js';
import { reverse } from '../../../src/features/config/entries.js';
import { changesBetween, entryOf } from '../../../src/features/config/entry.js';
import { variablesIn } from '../../../src/sys/git/config-syntax.js';
import { entriesOf, roleOf } from './support.js';

const [STATE, GIT, TOML] = ['~/.claude.json', '.git/config', '~/.codex/config.toml'];

function undone(name: string, before: string, after: string): string {
  const changes = changesBetween(entriesOf(name, before), entriesOf(name, after));
  const reversals = changes.map((change) => ({ id: entryOf(change).id, original: change.before?.original }));
  return reverse(Buffer.from(after), roleOf(name).readings, reversals).toString();
}

test.each([
  [
    STATE,
    '{}',
    '\ufeff{\r\n  // mine\r\n  "apiKeyHelper": "x",\r\n  "n": 1.0\r\n}',
    '\ufeff{\r\n  // mine\r\n  "n": 1.0\r\n}',
  ],
  [STATE, '{}', '{"n":1, /* why */ "apiKeyHelper":"x"}', '{"n":1 /* why */ }'],
  [STATE, '{"env":{"A":"secret"}}', '{"env":{"A":"b"},"n":2}', '{"env":{"A":"secret"},"n":2}'],
  [STATE, '{"env":{"A":"b"}}', '{"env":[],"n":2}', '{"env":{"A":"b"},"n":2}'],
  [
    GIT,
    '',
    '[core] # mine\n\tbare = false\n\tpager = evil\n\tx = 1\n',
    '[core] # mine\n\tbare = false\n\tx = 1\n',
  ],
  [GIT, '[core]\npager = " a;b"', '[core] PAGER = ev\\\nil ; why\n', '[core] pager = " a;b" ; why\n'],
  [
    GIT,
    '[credential "é"]\nhelper=\nhelper=b',
    '[a]\nb = c',
    '[a]\nb = c\n[credential "é"]\n\thelper = ""\n\thelper = b\n',
  ],
  [
    TOML,
    '',
    '# mine\nmodel = "b" # why\nnotify = [\n  "x",\n]\n[mcp_servers.a]\ncommand = "x"\n[tui]\ntheme = 1',
    '# mine\nmodel = "b" # why\n[tui]\ntheme = 1\n',
  ],
  [TOML, 'notify = ["a"]', '[tui]\ntheme = 1\n', 'notify = [ "a" ]\n[tui]\ntheme = 1\n'],
  [
    TOML,
    '[mcp_servers.a]\ncommand = "mine"',
    'model = "b"\n[mcp_servers.a]\ncommand = "x"\n[mcp_servers.a.env]\nA = "b"\n',
    'model = "b"\n\n[mcp_servers.a]\ncommand = "mine"\n',
  ],
])('%s goes back to %j from %j, and keeps the rest', (name, before, after, result) =>
  expect(undone(name, before, after)).toBe(result),
);

test('any change to a JSON file can be undone', () => {
  const leaf = fc.constantFrom<unknown>('a', 1, null, [], ['b'], {}, { command: 'c' });
  const table = (keys: string[], value: fc.Arbitrary<unknown>) =>
    fc.oneof(leaf, fc.dictionary(fc.constantFrom(...keys), value));
  const servers = table(['x', 'y'], leaf);
  const projects = table(['/a', '/b'], table(['mcpServers', 'allowedTools', 'cost'], servers));
  const document = fc.record({ mcpServers: servers, projects, starts: leaf }, { requiredKeys: [] });
  fc.assert(
    fc.property(document, document, fc.constantFrom(0, 2), (before, after, indent) => {
      const result = undone(STATE, JSON.stringify(before), JSON.stringify(after, null, indent));
      expect(changesBetween(entriesOf(STATE, JSON.stringify(before)), entriesOf(STATE, result))).toEqual([]);
      expect(JSON.parse(result).starts).toEqual(after.starts);
    }),
    { numRuns: 500 },
  );
});

test('any change to a TOML file that a harness has written can be undone', () => {
  const server = fc.record(
    { command: fc.constantFrom('a', 'b\n[c]'), env: fc.constant({ A: 'b' }) },
    { requiredKeys: ['command'] },
  );
  const document = fc.record(
    {
      model: fc.constantFrom('a', 'b'),
      notify: fc.constantFrom(['a'], ['b', 'c']),
      mcp_servers: fc.dictionary(fc.constantFrom('x', 'y.z'), server),
      sandbox_workspace_write: fc.dictionary(fc.constantFrom('network_access', 'other'), fc.boolean()),
      hooks: fc.dictionary(fc.constantFrom('Stop'), fc.array(server, { minLength: 1, maxLength: 2 })),
    },
    { requiredKeys: [] },
  );
  fc.assert(
    fc.property(document, document, (before, after) => {
      const result = undone(TOML, stringify(before), stringify(after));
      expect(changesBetween(entriesOf(TOML, stringify(before)), entriesOf(TOML, result))).toEqual([]);
      expect(parse(result).model).toEqual(after.model);
    }),
    { numRuns: 300, seed: 1 },
  );
});

const value = fc.array(
  fc.constantFrom('a', ' ', '"b ;"', '\\\n', '\\n', '\\"', '#', '\r', '"', 'é', '=', '\\'),
  { maxLength: 4 },
);
const line = fc.oneof(
  fc.constantFrom(
    '[core]',
    '[Alias]',
    '[diff "A\\"b"]',
    '[diff.X]',
    '[diff.x "Y"]',
    '[ core]',
    '# c \\',
    'pager',
    'command ; c',
  ),
  fc
    .tuple(fc.constantFrom('pager=', '\tCommand = ', 'bare\t='), value)
    .map(([name, parts]) => name + parts.join('')),
);
const gitConfig = fc
  .array(fc.tuple(line, fc.constantFrom('\n', '\n', '\r\n', ' ', '')), { maxLength: 4 })
  .map((lines) => `[core]\n${lines.flat().join('')}`);
const ours = (text: string) => attempt(() => variablesIn(Buffer.from(text).toString('latin1')));

test('git config is read as git reads it', () => {
  let valid = 0;
  fc.assert(
    fc.property(gitConfig, (text) => {
      const options = {
        input: Buffer.from(text),
        encoding: 'latin1',
        cwd: '/',
        env: { PATH: process.env.PATH },
      } as const;
      const { status, stdout } = spawnSync('git', ['config', '--file', '-', '--list', '-z'], options);
      const listed = ours(text)?.map(({ name, value }) =>
        value === true ? `${name}\0` : `${name}\n${value}\0`,
      );
      // From 2.45 git keeps a tab or a carriage return inside a value, where it used to put a space.
      const blanked = (output: string | undefined) => output?.replace(/[\t\r]/g, ' ');
      expect(blanked(listed?.join(''))).toBe(status === 0 ? blanked(stdout) : undefined);
      if (status === 0) valid++;
    }),
    { numRuns: Number(process.env.GIT_CONFIG_CASES ?? 200) },
  );
  expect(valid).toBeGreaterThan(30);
});

test('any change to git config can be undone', () => {
  const valid = gitConfig.filter((text) => ours(text) !== undefined);
  const others = (text: string) =>
    ours(text)?.flatMap(({ name, value }) => (name === 'core.bare' ? value : []));
  fc.assert(
    fc.property(valid, valid, (before, after) => {
      const result = undone(GIT, before, after);
      expect(changesBetween(entriesOf(GIT, before), entriesOf(GIT, result))).toEqual([]);
      expect(others(result)).toEqual(others(after));
    }),
    { numRuns: 1000 },
  );
});
