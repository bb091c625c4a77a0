import { expect, test } from 'vitest';
import { listAlone } from '../../../src/features/config/alone.js';
import { inThisProcess } from '../../../src/features/config/examiner/local.js';
import { Search } from '../../../src/features/config/search.js';
import { scratch } from '../../sys/scratch.js';
import { places } from './support.js';

async function listed(script: string, directory = 'app') {
  const home = scratch(
    `umask 022; put() { mkdir -p "$(dirname "$1")"; echo "$2" >"$1"; }; mkdir app; ${script}`,
  );
  const { rows } = await listAlone([home])(`${home}/${directory}`, true, home);
  return rows
    .filter(({ file }) => file.startsWith(home))
    .map((row) => ({ ...row, file: row.file.slice(home.length + 1) }));
}

test('the higher tier wins, and hooks add up', async () => {
  const rows = await listed(`
    for file in .claude/settings.json app/.claude/settings{,.local}.json; do put $file '{"apiKeyHelper":"a","hooks":{"Stop":[1]}}'; done
    put app/.mcp.json '{"mcpServers":{"a":[1],"b":[1]}}'
    put .claude.json '{"mcpServers":{"b":[1],"c":[1]},"projects":{"'$PWD/app'":{"mcpServers":{"a":[1]}},"/x":{"mcpServers":{"c":[1]}}}}'`);
  const keys = (wins: boolean) =>
    rows
      .filter((row) => row.wins === wins)
      .map(({ tier, key }) => `${tier} ${key.split('.').at(-1)}`)
      .sort();
  expect(keys(false)).toEqual([
    'local c',
    'project a',
    'project apiKeyHelper',
    'user apiKeyHelper',
    'user b',
  ]);
  expect(keys(true)).toEqual([
    'local Stop',
    'local a',
    'local apiKeyHelper',
    'project Stop',
    'project b',
    'user Stop',
    'user c',
  ]);
});

test('the nearer project wins, each where it applies', async () => {
  const script =
    'for at in app app/a app/b app/node_modules/c; do put $at/.aider.conf.yml "test-cmd: x"; done';
  const wins = async (directory: string) =>
    (await listed(script, directory)).map(({ file, wins }) => `${file} ${wins}`);
  expect(await wins('app/a')).toEqual(['app/.aider.conf.yml false', 'app/a/.aider.conf.yml true']);
  expect(await wins('app')).toEqual([
    'app/.aider.conf.yml true',
    'app/a/.aider.conf.yml true',
    'app/b/.aider.conf.yml true',
  ]);
});

test('what cannot be read is named, and does not hold up the rest', async () => {
  const rows =
    await listed(`cd app; mkfifo .mcp.json; truncate -s 20G opencode.json; ln -s /tmp .cursor; ln -s gone .aider.conf.yml
    put .vscode/mcp.json '{"servers":{"a":[1]}}'; chmod 666 .vscode/mcp.json; put $'\\xff/.git/config' '[core] pager = a'`);
  expect(rows.map(({ file, problem, trusted }) => [file, problem, trusted])).toEqual([
    ['app/.aider.conf.yml', 'is a symbolic link', false],
    ['app/.cursor', 'is a symbolic link', false],
    ['app/.mcp.json', 'is a FIFO', false],
    ['app/.vscode/mcp.json', expect.stringContaining('every user'), false],
    ['app/opencode.json', 'is larger than 1 MiB', false],
    ['app/\\xff/.git/config', null, true],
  ]);
});

test('every one of 5,000 subprojects is listed, and so is a deep one', async () => {
  const rows = await listed(`cd app; mkdir -p p{1..5000} a/b/c/d/e/f
    for at in p* a/b/c/d/e/f; do echo '{"mcpServers":{"a":[1]}}' >$at/.mcp.json; done`);
  expect(rows.filter(({ wins }) => wins)).toHaveLength(5001);
});

test('a search says so whenever a limit leaves something out', async () => {
  const top = scratch('mkdir -p wide/{a,b,c} deep/.claude/skills/$(seq -s / 20)');
  const isCut = async (directory: string, directories: number) =>
    (await new Search(inThisProcess, places, 0).beneath(`${top}/${directory}`, { depth: 4, directories }))
      .cut;
  expect([await isCut('wide', 4), await isCut('wide', 3), await isCut('deep', 4)]).toEqual([
    false,
    true,
    true,
  ]);
});
