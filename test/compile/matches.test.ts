import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  ANY_USER,
  BIT_OWN_CODE,
  FIRST_MATCH_BIT,
  MATCH,
  MATCH_GROUP,
  MATCH_HEADER,
  MAX_GATES,
  PAGE_BYTES,
} from '../../src/abi/generated.js';
import { compileMatches, matchesWithLinks, tagDigest } from '../../src/compile/matches.js';
import { MATCH_FIELDS, matching, type Program } from '../../src/policy/match.js';
import { scriptArgument } from '../../src/policy/script-argument.js';
import { BUILT_IN_TAGS } from '../../src/policy/tags.js';
import { isHomeOrAbove } from '../../src/sys/homes.js';
import { policyOf } from '../policy/support.js';
import { TableReader } from './table-reader.js';

const HOMES = ['/root', '/srv/people/ann'];
const uidOf = (user: string) => ({ dev: 1000, ci: 1001 })[user];

/** Reads the bytes as bpf/lsm/tasks/matching.h does. */
function tagsInTable(table: Buffer, program: Program, uid: number): Set<bigint> {
  const reader = new TableReader(table);
  const tags = new Set<bigint>();
  for (let index = 0; index < table.readUInt32LE(MATCH_HEADER.groups); index++) {
    const group = table.subarray((table.readUInt32LE(MATCH_HEADER.first_group_page) + index) * PAGE_BYTES);
    const [exe, script, cgroup] = MATCH_FIELDS.map((field, at) =>
      program[field]
        .map((path) => reader.pathFrom(group.readUInt32LE(MATCH_GROUP.starts + 4 * at), path))
        .reduce(
          (bits, { include, except }) => bits | (include & ~except),
          group.readBigUInt64LE(MATCH_GROUP.unasked + 8 * at),
        ),
    );
    const held = script & (1n << BigInt(BIT_OWN_CODE)) ? 0n : exe & script & cgroup;
    for (let bit = FIRST_MATCH_BIT; bit < MAX_GATES; bit++) {
      const match = group.subarray(MATCH_GROUP.matches + bit * MATCH.sizeof);
      if (held & (1n << BigInt(bit)) && [ANY_USER, uid].includes(match.readUInt32LE(MATCH.uid)))
        tags.add(match.readBigUInt64LE(MATCH.tag));
    }
  }
  return tags;
}

const builtIn = matchesWithLinks(await policyOf({ rules: [] }), BUILT_IN_TAGS, []);
const builtInTable = compileMatches(builtIn, HOMES, uidOf);

test.each([
  ['agent', '/home/dev/.local/share/claude/versions/2.1.358'],
  ['agent', '/usr/lib/node_modules/@anthropic-ai/claude-code/bin/claude.exe'],
  ['agent', '/root/.npm/_npx/1a/node_modules/@openai/codex-linux-x64/vendor/x/bin/codex'],
  ['agent', '/srv/people/ann/.codex/packages/standalone/current/codex'],
  ['agent', '/app/node_modules/.pnpm/x/node_modules/@google/gemini-cli/bundle/gemini.js'],
  ['agent', '/usr/lib/node_modules/@github/copilot/npm-loader.js'],
  ['agent', '/home/dev/.local/share/cursor-agent/versions/1/node'],
  ['agent', '/usr/share/cursor/cursor'],
  ['agent', '/home/dev/.opencode/bin/opencode'],
  ['agent', '/home/dev/.local/pipx/venvs/aider-chat/bin/aider'],
  ['agent', '/site-packages/aider/main'],
  ['agent', '/home/dev/.local/bin/goose'],
  ['agent', '/usr/lib/node_modules/cline/bin/.cline'],
  ['agent', '/home/dev/.amp/bin/amp'],
  ['agent', '/usr/lib/node_modules/@qwen-code/qwen-code/cli.js'],
  ['browser', '/usr/lib/chromium/chromium'],
  ['browser', '/opt/google/chrome/chrome'],
  ['browser', '/snap/firefox/1/usr/lib/firefox/firefox'],
  ['browser', '/home/dev/.cache/ms-playwright/chromium-1/chrome-linux/chrome'],
  ['dev tool', '/usr/bin/x86_64-linux-gnu-gcc-12'],
  ['dev tool', '/usr/lib/node_modules/npm/bin/npx-cli.js'],
  ['dev tool', '/usr/share/code/code'],
  [undefined, '/home/dev/go/bin/goose'],
  [undefined, '/home/claude/bin/tool'],
  [undefined, '/usr/lib/node_modules/@openai/codex-sdk/index.js'],
  [undefined, '/usr/bin/bash'],
  [undefined, '/usr/bin/python3.11'],
])('a built-in match gives %s to %s', (tag, path) => {
  const program = { exe: [path], script: [], cgroup: ['/'] };
  expect(matching(builtIn, program, HOMES).map((match) => match.tag)).toEqual(tag ? [tag] : []);
  expect(tagsInTable(builtInTable, program, 1000)).toEqual(new Set(tag ? [tagDigest(tag)] : []));
});

test("no match holds for agentguard's own commands", async () => {
  const policy = await policyOf({ rules: [], tags: { wide: { match: '/usr/bin/node' } } });
  const table = compileMatches(matchesWithLinks(policy, ['wide'], []), HOMES, uidOf);
  const tagsFor = (script: string) =>
    tagsInTable(table, { exe: ['/usr/bin/node'], script: [script], cgroup: ['/'] }, 0);
  expect(tagsFor('/usr/local/bin/agentguard').size).toBe(0);
  expect(tagsFor('/usr/local/bin/other').size).toBe(1);
});

test('the table agrees with the reference on generated matches, in several groups', async () => {
  const name = fc.constantFrom('a', 'b', 'ab', 'home', 'root');
  const path = fc.array(name, { minLength: 1, maxLength: 4 }).map((names) => `/${names.join('/')}`);
  const pattern = fc
    .tuple(
      fc.constantFrom('/', '~/', '**/'),
      fc.array(fc.oneof(name, fc.constant('a*')), { minLength: 1, maxLength: 2 }),
    )
    .map(([start, names]) => start + names.join('/'));
  const mapping = fc.record(
    { exe: pattern, script: pattern, cgroup: pattern, user: fc.constantFrom('dev', 'ci', 'gone') },
    { requiredKeys: [] },
  );
  const match = fc.oneof(
    pattern,
    mapping.filter((each) => Object.keys(each).length > 0),
  );
  const program = fc.record({
    exe: fc.tuple(path),
    script: fc.array(path, { maxLength: 2 }),
    cgroup: fc.tuple(path),
  });
  const seen = { groups: 0, tagged: 0, untagged: 0 };

  await fc.assert(
    fc.asyncProperty(
      fc.array(match, { minLength: 1, maxLength: 90, size: 'max' }),
      fc.array(program, { minLength: 20 }),
      async (written, programs) => {
        const tags = Object.fromEntries(written.map((each, index) => [`t${index}`, { match: [each] }]));
        const matches = matchesWithLinks(await policyOf({ rules: [], tags }), Object.keys(tags), []);
        const table = compileMatches(matches, HOMES, uidOf);
        seen.groups = Math.max(seen.groups, table.readUInt32LE(MATCH_HEADER.groups));
        for (const each of programs) {
          const expected = matching(matches, each, HOMES).filter(({ user = 'dev' }) => user === 'dev');
          expect(tagsInTable(table, each, 1000)).toEqual(new Set(expected.map(({ tag }) => tagDigest(tag))));
          seen.tagged += expected.length;
          seen.untagged += matches.length - expected.length;
        }
      },
    ),
    { numRuns: 25, seed: 1 },
  );
  expect(seen.groups).toBeGreaterThan(1);
  expect(Math.min(seen.tagged, seen.untagged)).toBeGreaterThan(500);
});

test.each([
  '/',
  '/home',
  '/home/dev',
  '/home/dev/app',
  '/root',
  '/root/app',
  '/srv',
  '/srv/people',
  '/srv/people/ann',
  '/srv/people/ann/app',
  '/srv/app',
  '/tmp',
])('the table knows whether %s can be a workspace', (directory) => {
  const { mayInclude } = new TableReader(builtInTable).pathFrom(
    builtInTable.readUInt32LE(MATCH_HEADER.start_homes),
    directory,
  );
  expect(mayInclude !== 0n).toBe(isHomeOrAbove(directory, [...HOMES, '/home/dev']));
});

test.each([
  ['node cli.js --flag', '/work/cli.js'],
  ['node --no-warnings -r ./first.js ../cli.js', '/cli.js'],
  ['deno run -A /opt/main.ts', '/opt/main.ts'],
  ['python3 -um acme.main other.py', '/site-packages/acme/main'],
  ['python3 -macme', '/site-packages/acme'],
  ['bash -lc /opt/tool', undefined],
  ['node --version', undefined],
])('`%s` runs %s', (command, script) => {
  expect(scriptArgument(command.split(' '), '/work')).toBe(script);
});
