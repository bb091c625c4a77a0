import { afterEach, expect, test, vi } from 'vitest';
import { variablesIn } from '../../src/sys/git/config-syntax.js';
import { findWorkspace } from '../../src/sys/git/workspace.js';
import { scratch } from './scratch.js';

const REPOSITORY = `git init -q main; mkdir -p main/src/deep
  git -C main -c user.name=test -c user.email=test@example.com commit -qm first --allow-empty`;

afterEach(() => void vi.unstubAllEnvs());

test('outside git, it is the directory by its real name', () => {
  const base = scratch('mkdir real; ln -s real link');
  expect(findWorkspace(`${base}/link`)).toEqual({ workspace: `${base}/real` });
});

test('inside a work tree, it is the whole work tree', () => {
  const base = scratch(REPOSITORY);
  expect(findWorkspace(`${base}/main/src/deep`)).toEqual({ workspace: `${base}/main` });
});

test("a linked work tree has its repository's git directory", () => {
  const base = scratch(`${REPOSITORY}; git -C main worktree add -q ../linked`);
  expect(findWorkspace(`${base}/linked`)).toEqual({
    workspace: `${base}/linked`,
    gitDirectory: `${base}/main/.git`,
  });
});

test('a submodule has its own git directory', () => {
  const base = scratch(
    `${REPOSITORY}; git init -q outer; git -C outer -c protocol.file.allow=always submodule add -q "$PWD/main" sub`,
  );
  expect(findWorkspace(`${base}/outer/sub`)).toEqual({
    workspace: `${base}/outer/sub`,
    gitDirectory: `${base}/outer/.git/modules/sub`,
  });
});

test('a submodule keeps its git directory after sparse-checkout', () => {
  const base = scratch(
    `${REPOSITORY}; git init -q outer; git -C outer -c protocol.file.allow=always submodule add -q "$PWD/main" sub
    git -C outer/sub sparse-checkout set src; sleep 0.03; touch outer/sub/.git`,
  );
  expect(findWorkspace(`${base}/outer/sub`).gitDirectory).toBe(`${base}/outer/.git/modules/sub`);
});

test.each([
  'git clone -q --separate-git-dir store main tree',
  'git init -q tree; echo >tree/a; git -C tree add a; sleep 0.03; git init -q --separate-git-dir store tree',
])('a separate git directory is found after "%s", and only from its own work tree', (script) => {
  const base = scratch(
    `${REPOSITORY}; ${script}; sleep 0.03; mkdir forged; cp tree/.git forged; ln -s ../tree/a forged/a`,
  );
  expect(findWorkspace(`${base}/tree`)).toEqual({ workspace: `${base}/tree`, gitDirectory: `${base}/store` });
  expect(findWorkspace(`${base}/forged`)).toEqual({ workspace: `${base}/forged` });
});

// In quadratic time, each of these would take an hour.
test.each(['\\n', ' ', '\\t\\n'])('a config with a megabyte of "%s" is read to its end', (blank) => {
  const base = scratch(`mkdir tree store; echo 'gitdir: ../store' >tree/.git
    { yes "$(printf '${blank}x')" | tr -d '\\n' | tr x '\\n' | head -c 1000000; printf '[core]\\nworktree=../tree'; } >store/config`);
  expect(findWorkspace(`${base}/tree`).gitDirectory).toBe(`${base}/store`);
});

test('a long section with many variables is refused before its names fill the memory', () => {
  expect(() => variablesIn(`[a "${'b'.repeat(500_000)}"]\n${'c\n'.repeat(250_000)}`)).toThrow('long names');
});

test.each(['main/.git', 'main/.git/worktrees/linked', 'missing'])(
  'a .git file that names %s, which does not link back, gains nothing',
  (named) => {
    const base = scratch(
      `${REPOSITORY}; git -C main worktree add -q ../linked; sleep 0.03; mkdir forged; echo "gitdir: $PWD/${named}" >forged/.git`,
    );
    expect(findWorkspace(`${base}/forged`)).toEqual({ workspace: `${base}/forged` });
  },
);

test('a home and its ancestors are never inferred, even as a work tree', () => {
  const base = scratch('git init -q home; mkdir home/project');
  vi.stubEnv('HOME', `${base}/home`);
  for (const directory of [`${base}/home`, base, '/', '/home']) expect(findWorkspace(directory)).toEqual({});
  expect(findWorkspace(`${base}/home/project`)).toEqual({ workspace: `${base}/home/project` });
  expect(findWorkspace(`${base}/home`, { chosen: true })).toEqual({ workspace: `${base}/home` });
});
