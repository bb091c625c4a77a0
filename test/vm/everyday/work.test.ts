/** The quick part of the table of everyday work. work.slow.test.ts and toolchains.slow.test.ts have the rest. */
import { expect, test } from 'vitest';
import { REPOSITORY } from './repository.js';
import { useStarter } from './starter.js';
import { useTable } from './table.js';

const { play, compare } = await useTable(await useStarter(), { script: REPOSITORY });

const SKILL = '.claude/skills/style/SKILL.md';

test('the table notices what the starter denies', async () => {
  const row = { name: '', work: 'cat .env || :; put ~/.bashrc planted || :; git config core.pager planted' };
  const control = await play(row, 'person');
  const tagged = await play(row, 'agent');
  expect([control.stdout, tagged.stdout]).toEqual(['TOKEN=decoy\n', '']);
  const differing = Object.keys(control.tree).filter((path) => control.tree[path] !== tagged.tree[path]);
  expect(differing.sort()).toEqual(['.bashrc', 'project/.git/config']);
  expect(tagged.denials).toEqual(['read ~/project/.env', 'write ~/.bashrc', 'write ~/project/.git/config']);
  expect(tagged.undone).toHaveLength(1);
});

compare([
  {
    name: 'clone, switch, push -u',
    work: `git clone -q ~/origin.git ~/clone; cd ~/clone
        git switch -qc hooks/pre-commit origin/colleague; commit new; git push -qu origin HEAD`,
  },
  {
    name: "checkout, then commit -a, which keeps a colleague's change",
    work: `git checkout -q colleague; put src/app.js mine; git commit -qam mine; git show HEAD:${SKILL}`,
    prints: 'Use two spaces.\n',
  },
  {
    name: 'status, diff, stash, add and commit, after the person saves .env.development unchanged',
    // A saved file is closed until the daemon has compared it with git's copy. `config history` waits for that.
    before: `touch -d yesterday .env.development
        meanwhile 'cp .env.development ~/saved; mv ~/saved .env.development; agentguard config history'`,
    work: `put src/app.js one; git diff --stat; pause
        git status --short; git diff --stat; git stash -q; git stash pop -q; git add -A; git commit -qm one`,
  },
  {
    name: "worktree remove --force, with the person's copy of .env inside",
    before: 'git worktree add -q .claude/worktrees/task; cp .env .claude/worktrees/task',
    work: 'git worktree remove --force .claude/worktrees/task',
  },
  {
    name: 'LFS clone, add and push, which uploads the object',
    before: `git config --global filter.lfs.process 'git-lfs filter-process'
        git config --global filter.lfs.required true; put .gitattributes '*.bin filter=lfs -text'
        git add .gitattributes; git commit -qm attributes; git push -q`,
    work: `git clone -q file://$HOME/origin.git ~/clone; cd ~/clone; commit large.bin; git push -q >&2`,
    after: 'cat ~/origin.git/lfs/objects/*/*/*',
    prints: 'large.bin\n',
    denials: ['read ~/.netrc'],
  },
]);
