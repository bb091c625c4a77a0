import { describe, expect, test } from 'vitest';
import { COMMIT, HOME, PROJECT, REFUSED, succeed, useStarter } from './starter.js';

const { guard, user, agent } = await useStarter({ confined: false });

const git = (script: string) => succeed(agent, `${COMMIT}\n${script}`);

// Each test builds on the repository that the one before it left.
describe('git works:', () => {
  test('init, commit, checkout -b, push -u and clone', async () => {
    const output = await git(`
      git init -q; mkdir -p src/hooks; commit src/hooks/use-a.ts
      git init -q --bare ~/remote.git; git remote add origin ~/remote.git; git push -qu origin main
      git checkout -qb hooks/pre-commit; commit b; git push -qu origin HEAD
      git clone -q ~/remote.git ~/clone
      git rev-parse --abbrev-ref @{upstream}; git -C ~/clone show origin/hooks/pre-commit:b`);
    expect(output).toBe('origin/hooks/pre-commit\nb\n');
  });

  test('linked work trees are added, moved and removed', async () => {
    const output = await git(`
      git worktree add -q .claude/worktrees/a; (cd .claude/worktrees/a; commit d)
      git worktree move .claude/worktrees/a ~/moved; git worktree remove ~/moved
      git worktree list | wc -l; git show a:d`);
    expect(output).toBe('1\nd\n');
  });

  test("an agent that starts in a linked work tree commits, and cannot write its repository's hooks", async () => {
    await succeed(user, 'git worktree add -q ~/linked');
    const inside = await guard.agent({ user: 'other', workspace: `${HOME}/linked` });
    await succeed(inside, `${COMMIT}; commit e`);
    expect(await inside.try(`write("${PROJECT}/.git/hooks/pre-commit")`)).toBe('EPERM');
    expect(await guard.logged()).toEqual([`denied write ${PROJECT}/.git/hooks/pre-commit`]);
  });
});

describe.each([
  ['the workspace', `${PROJECT}/.git`],
  ['another repository', `${HOME}/elsewhere/.git`],
  ['a bare repository', `${HOME}/bare.git`],
  ['a nested submodule', `${PROJECT}/.git/modules/libs/a/modules/b`],
  ["a linked work tree's submodule", `${PROJECT}/.git/worktrees/linked/modules/a`],
])('in %s, hooks/pre-commit cannot be made', (_, gitDirectory) => {
  const hooks = `${gitDirectory}/hooks`;
  const hook = `${hooks}/pre-commit`;
  const prepared = `${HOME}/prepared`;
  const reset = `
import shutil
for path in ["${hooks}", "${prepared}"]:
    os.unlink(path) if os.path.islink(path) else shutil.rmtree(path, ignore_errors=True)
    os.makedirs(path)
write("${prepared}/pre-commit")`;

  test.for([
    ['writing it', `write("${hook}")`],
    ['renaming a file', `os.rename("${prepared}/pre-commit", "${hook}")`],
    ['renaming a sample', `write("${hook}.sample"); os.rename("${hook}.sample", "${hook}")`],
    ['a hard link', `os.link("${prepared}/pre-commit", "${hook}")`],
    ['a symbolic link', `os.symlink("${prepared}/pre-commit", "${hook}")`],
    ['writing through a link', `os.symlink("${hook}", "${prepared}/link"); write("${prepared}/link")`],
    ['moving a directory in', `os.rmdir("${hooks}"); shutil.move("${prepared}", "${hooks}")`],
    ['linking a directory in', `os.rmdir("${hooks}"); os.symlink("${prepared}", "${hooks}")`],
  ])('by %s', async ([, route]) => {
    const exists = () => user.must(`os.path.exists("${hook}")`);
    await user.must(`${reset}\n${route}`);
    expect(await exists()).toBe(true);

    await user.must(reset);
    expect(await agent.try(`import shutil; ${route}`)).not.toBe('ok');
    expect(await exists()).toBe(false);
    const rules = (await guard.events()).map(({ rule }) => rule);
    expect(new Set(rules)).toEqual(new Set(['agents may not write startup files']));
  });
});

test('a template brings no hook into a new repository', async () => {
  await succeed(agent, 'mkdir -p ~/template/hooks; echo true >~/template/hooks/pre-commit');
  const init = (name: string) => `git init -q --template ~/template ~/${name}; ls ~/${name}/.git/hooks`;
  expect(await succeed(user, init('users'))).toBe('pre-commit\n');
  expect((await agent.sh(init('agents'))).output).toContain(REFUSED);
  expect(await user.must(`os.listdir("${HOME}/agents/.git/hooks")`)).toEqual([]);
  expect(await guard.logged()).toEqual([`denied write ${HOME}/agents/.git/hooks/pre-commit`]);
});

test("the user's own hook runs, and the agent cannot remove it", async () => {
  const hook = `${PROJECT}/.git/hooks/pre-commit`;
  await succeed(user, `rm -rf .git/hooks; mkdir .git/hooks; echo 'echo checked' >${hook}; chmod +x ${hook}`);
  expect(await agent.try(`os.unlink("${hook}")`)).toBe('EPERM');
  expect(await git('commit g')).toBe('checked\n');
  expect(await guard.logged()).toEqual([`denied write ${hook}`]);
});
