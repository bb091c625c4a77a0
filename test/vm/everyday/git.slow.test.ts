import { beforeAll, describe, expect, test } from 'vitest';
import { COMMIT, HOME, succeed, useStarter } from './starter.js';

const { guard, agent } = await useStarter({ confined: false });

const git = (script: string) => succeed(agent, `${COMMIT}\n${script}`);

beforeAll(() =>
  git(`
    git init -q; mkdir -p src/hooks; commit src/hooks/use-a.ts
    git init -q --bare ~/remote.git; git remote add origin ~/remote.git; git push -qu origin main
    commit b; git clone -q ~/remote.git ~/clone`),
);

// Each test builds on the repository that the one before it left.
describe('git works:', () => {
  test('stash, pull, rebase, mv, clean and gc', async () => {
    const output = await git(`
      (cd ~/clone; commit c; git push -q)
      echo changed >b; echo new >untracked; git stash -qu
      git pull -q --rebase origin main; git stash pop -q
      git mv src lib; git commit -qam moved; git clean -qfd; git gc -q --prune=now
      git log --format=%s; ls; git count-objects`);
    expect(output).toBe('moved\nb\nc\nsrc/hooks/use-a.ts\nb\nc\nlib\n0 objects, 0 kilobytes\n');
  });

  test('a submodule is added, changed and removed, and keeps its symbolic links', async () => {
    const output = await git(`
      (cd ~/clone; ln -s c link; git add link; git commit -qm link)
      git -c protocol.file.allow=always submodule -q add ~/clone lib/deep/hooks; git commit -qm submodule
      (cd lib/deep/hooks; git checkout -qb hooks/new; commit f; readlink link)
      git rm -qf lib/deep/hooks`);
    expect(output).toBe('c\n');
  });

  test('a repository is copied, moved and deleted', async () => {
    const output = await git(`
      cp -a ~/clone copy; mv copy ~/renamed; mv ~/renamed /tmp/everyday-git; mv /tmp/everyday-git back
      git -C back log -1 --format=%s; rm -rf back ~/clone; ls ~`);
    expect(output).toBe('link\nproject\nremote.git\n');
  });

  test('a git directory cannot be renamed, so mv copies it', async () => {
    const output = await git('mv ~/remote.git ~/remote; git -C ~/remote log -1 --format=%s main; ls ~');
    expect(output).toBe('c\nproject\nremote\n');
    expect(await guard.logged()).toEqual([`denied write ${HOME}/remote.git`]);
  });
});
