/** The observer's answers, on real repositories. Each is checked for what it would tell an exec before a change and one after. */
import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { REPLIES } from '../../../src/features/receipts/observer/protocol.js';
import { COMMIT, repository, START, UNKNOWN } from './repository.js';

test.for([
  'git commit -qm two --allow-empty',
  'git checkout -q --detach',
  'git commit -qm two --allow-empty; git pack-refs --all',
  'git clone -q . ../other; git -C ../other commit -qm two --allow-empty; sleep 0.03; mv .git ../old; mv ../other/.git .',
])('after "%s", HEAD is the new one, and is unknown for an earlier exec', async (change) => {
  const { sh, now, at } = repository();
  const before = await now();
  expect(await at(before, 'head')).toBe(sh('git rev-parse HEAD'));
  sh(change);
  expect(await at(before, 'head')).toBe(UNKNOWN);
  expect(await at(await now(), 'head')).toBe(sh('git rev-parse HEAD'));
});

test.for<[string, string, boolean]>([
  ['', 'echo 2 >sub/file', true],
  ['', 'rm sub/file', true],
  ['', 'echo >new', true],
  ['', 'echo 2 >sub/file; git add .', true],
  ['echo 2 >sub/file', 'echo 1 >sub/file', false],
  ['echo >sub/new', 'rm sub/new', false],
  ['mkdir -p a/b; echo >a/b/new', 'rm a/b/new', false],
  ['echo 2 >sub/file', 'git commit -qam two', false],
])(
  'from "%s", after "%s" dirty is %s, and is unknown for an earlier exec',
  async ([first, change, dirty]) => {
    const { sh, now, at } = repository();
    sh(first);
    const before = await now();
    expect(await at(before, 'dirty')).toBe(!dirty);
    sh(change);
    expect(await at(before, 'dirty')).toBe(UNKNOWN);
    expect(await at(await now(), 'dirty')).toBe(dirty);
  },
);

test('ignored files leave it clean, a later edit leaves it dirty, and an index that hides a file is not believed', async () => {
  const { sh, now, at } = repository();
  sh('echo >ignored; echo >excluded; echo excluded >>.git/info/exclude; touch sub/file');
  expect(await at(await now(), 'dirty')).toBe(false);
  sh('git update-index --assume-unchanged sub/file; echo 2 >sub/file');
  expect(await at(await now(), 'dirty')).toBe(UNKNOWN);
  sh('echo >old');
  const before = await now();
  sh('echo >new');
  expect(await at(before, 'dirty')).toBe(true);
});

const FILTER = `git config filter.up.clean 'tr a-z A-Z'; echo '*.txt filter=up' >.gitattributes; echo abc >a.txt; sleep 0.03; ${COMMIT}`;
const LFS = `git config filter.lfs.clean 'echo oid sha256:$(sha256sum | cut -c-64)'
  echo '*.bin filter=lfs' >.gitattributes; echo abc >a.bin; ${COMMIT}`;
const SUBMODULE = (ignore: string) => `git init -q inner; (cd inner; ${START})
  printf '[submodule "in"]\\npath = inner\\nignore = ${ignore}\\n' >.gitmodules; git -c diff.ignoreSubmodules=none add -f inner; ${COMMIT}`;

test.for<[string, string]>([
  ['a filter', FILTER],
  ['a filtered file that grew', `${FILTER}; echo more >>a.txt`],
  ['a touched file in LFS', `${LFS}; touch -d yesterday a.bin`],
  ['an edited file in LFS', `${LFS}; echo xyz >a.bin`],
  ['autocrlf', `git config core.autocrlf true; printf 'a\\r\\n' >a; ${COMMIT}; touch -d yesterday a`],
  [
    'an included setting',
    'git config -f ../more core.fileMode false; git config include.path ../../more; chmod +x sub/file',
  ],
  ['a changed mode', 'chmod +x sub/file'],
  [
    'no symbolic links',
    `ln -s sub link; ${COMMIT}; git config core.symlinks false; rm link; git checkout link`,
  ],
  ['an ignored submodule', `${SUBMODULE('all')}; git -C inner commit -qm two --allow-empty`],
  ['edits in a submodule that ignores them', `${SUBMODULE('dirty')}; echo 2 >inner/sub/file`],
  ['a new file in a submodule that ignores it', `${SUBMODULE('untracked')}; echo >inner/new`],
  ['edits in that submodule', `${SUBMODULE('untracked')}; echo 2 >inner/sub/file`],
  ['info/exclude as a link', 'echo new >../list; ln -sf ../../../list .git/info/exclude; echo >new'],
  ['core.excludesFile', 'echo new >../list; git config core.excludesFile "$PWD/../list"; echo >new'],
  ['a warning from git', `ln -s file sub/.gitignore; ${COMMIT}`],
])('with %s, dirty is what git status says', async ([, script]) => {
  const { sh, now, at } = repository();
  sh(script);
  expect(await at(await now(), 'dirty')).toBe(sh('git status --porcelain') !== '');
});

test.for([
  `${FILTER}; touch -d yesterday a.txt`,
  'git config -f ../more core.fileMode false; git config includeIf.gitdir:/.path ../../more; chmod +x sub/file',
])('what only a filter or a condition could decide is unknown %#', async (script) => {
  const { sh, now, at } = repository();
  sh(script);
  expect(await at(await now(), 'dirty')).toBe(UNKNOWN);
});

test('a linked work tree, a submodule, SHA-256 and a branch with no commit', async () => {
  const { sh, now, at } = repository('--object-format=sha256');
  sh(`git worktree add -q ../linked; git init -q ../empty
    git init -q --object-format=sha256 inner; cd inner; ${START}; cd ..; git add inner; git commit -qm inner`);
  const time = await now();
  expect([await at(time, 'head', 'linked'), await at(time, 'dirty', 'linked')]).toEqual([
    sh('git rev-parse HEAD~'),
    false,
  ]);
  expect([await at(time, 'head', 'empty'), await at(time, 'dirty', 'empty')]).toEqual([null, false]);
  expect(await at(time, 'dirty')).toBe(false);
  sh('echo 2 >inner/sub/file');
  expect(await at(await now(), 'dirty')).toBe(true);
});

test("no command that a repository's configuration names is run, and its index is not written", async () => {
  const { folder, sh, now, at } = repository();
  sh(`echo '* filter=x' >.gitattributes; git add .; git commit -qm two; touch -d yesterday sub/file
    git config core.fsmonitor 'touch ${folder}/ran'; git config filter.x.clean 'touch ${folder}/ran; cat'`);
  const index = sh('stat -c %z .git/index');
  expect(await at(await now(), 'dirty')).toBe(false);
  expect([existsSync(`${folder}/ran`), sh('stat -c %z .git/index')]).toEqual([false, index]);
  sh('git status');
  expect(existsSync(`${folder}/ran`)).toBe(true);
});

test.for([
  'rm .git/HEAD; mkfifo .git/HEAD',
  'ln -sf ../../keys/main .git/HEAD',
  'rm -r .git/refs/heads; ln -s ../../../keys .git/refs/heads',
  'echo "ref: refs/../../../keys/main" >.git/HEAD',
  'truncate -s 10G .git/refs/heads/main',
  'echo "ref: refs/heads/.invalid" >.git/HEAD',
])('after "%s", HEAD is unknown', async (trick) => {
  const { sh, now, at } = repository();
  sh(`mkdir ../keys; echo ${'a'.repeat(40)} >../keys/main; ${trick}`);
  expect(await at(await now(), 'head')).toBe(UNKNOWN);
});

test('a program is hashed only while it is the file that ran', async () => {
  const { folder, sh, now, answer } = repository();
  const path = join(folder, 'tree/sub/file');
  const { ino, size, ctimeNs } = statSync(path, { bigint: true });
  const question = {
    kind: 'file',
    path,
    inode: `${ino}`,
    size: `${size}`,
    changed: `${ctimeNs}`,
    hash: true,
  } as const;
  expect(await answer(question)).toEqual({ path, sha256: createHash('sha256').update('1\n').digest('hex') });
  await now();
  sh('cp -p sub/file ../times; echo 2 >sub/file; touch -r ../times sub/file');
  expect(await answer(question)).toBeUndefined();
  sh('rm sub/file; mkfifo sub/file');
  expect(await answer(question)).toBeUndefined();
});

test('the daemon takes from an observer only what has the right form', () => {
  const checkedAnswer = (kind: keyof typeof REPLIES, answer: unknown) => v.parse(REPLIES[kind], answer);
  expect(checkedAnswer('place', { head: { value: 'a'.repeat(40), since: 1, more: 1 } })).toEqual({
    head: { value: 'a'.repeat(40), since: 1 },
  });
  expect(checkedAnswer('place', { head: { value: 'text', since: 1 } })).toEqual({});
  expect(checkedAnswer('content', { dirty: { value: true }, tree: { value: 'text', since: 1 } })).toEqual({});
  expect(checkedAnswer('file', { path: '/a', sha256: 'text' })).toBeUndefined();
});
