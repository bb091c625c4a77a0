import { afterEach, expect, test, vi } from 'vitest';
import { findWorkspace } from '../../src/host/workspace.js';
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

test.each(['main/.git', 'main/.git/worktrees/linked', 'missing'])(
  'a .git file that names %s, which does not link back, gains nothing',
  (named) => {
    const base = scratch(
      `${REPOSITORY}; git -C main worktree add -q ../linked; mkdir forged; echo "gitdir: $PWD/${named}" >forged/.git`,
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
