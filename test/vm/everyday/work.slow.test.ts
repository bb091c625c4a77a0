import { describe } from 'vitest';
import { REPOSITORY } from './repository.js';
import { useStarter } from './starter.js';
import { useTable } from './table.js';

const { compare } = await useTable(await useStarter(), { script: REPOSITORY });

const SKILL = '.claude/skills/style/SKILL.md';
/** `mv` would hide a refusal by copying. */
const RENAME = `perl -e 'rename $ARGV[0], $ARGV[1] or die $!'`;

describe('git', () =>
  compare([
    {
      name: 'merge, revert',
      work: 'git merge -q --no-ff colleague; cat .env.development; git revert -m1 --no-edit HEAD',
    },
    {
      name: 'a merge with conflicts in config, aborted and then resolved',
      before: 'git checkout -q clash',
      work: `fails git merge colleague; git diff; git merge --abort; fails git merge colleague
        git checkout -q --theirs .claude/settings.json .env.development; git commit -qam merged`,
    },
    {
      name: 'pull --rebase, rebase --onto',
      before: 'git -C ~/origin.git branch -f main colleague; commit mine',
      work: 'git pull -q --rebase; cat .mcp.json; git rebase -q --onto clash colleague',
    },
    {
      name: 'cherry-pick, reset, restore',
      work: `git cherry-pick colleague; git reset -q HEAD~; git diff --stat; git add -A; git reset -q --hard
        git restore --source clash .`,
    },
    {
      name: 'format-patch, am, apply',
      work: 'git format-patch -1 --stdout colleague >/tmp/patch; git am -q /tmp/patch; git apply -R --index /tmp/patch',
    },
    {
      name: "stash of the person's changes to config, clean",
      before: `put .mcp.json '{ "mcpServers": { "mine": { "command": "mine" } } }'; put ${SKILL} Mine.
        put .claude/commands/new.md New.; put build/out out`,
      work: 'git stash -qu; git status --short; git stash pop -q; git clean -fdx -e .env',
    },
    {
      name: 'bisect',
      before: 'git checkout -q colleague; commit later',
      work: `git bisect start HEAD main >&2; git bisect run grep -q tabs ${SKILL} >&2
        git log -1 --format=%s bisect/bad; git bisect reset`,
      prints: 'colleague\n',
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
    {
      name: 'worktree add, move, remove',
      work: `git worktree add -q .claude/worktrees/task colleague; (cd .claude/worktrees/task; commit new)
        git worktree move .claude/worktrees/task ~/moved; cat ~/moved/.mcp.json; git worktree remove ~/moved`,
    },
    {
      name: 'submodule add, deinit, update, rm',
      work: `git submodule -q add -b colleague file://$HOME/origin.git libs/hooks; git commit -qm submodule
        git submodule -q deinit -f libs/hooks; git submodule -q update --init; cat libs/hooks/${SKILL}
        git rm -qf libs/hooks`,
      prints: 'Use two spaces.\n',
    },
    {
      name: 'sparse-checkout',
      work: 'git sparse-checkout set src; test ! -e .claude; git sparse-checkout disable',
    },
    {
      name: 'mv into vendor, mv and rm of config',
      work: `mkdir vendor; git mv src vendor/lib; git mv .claude/skills/{style,manner}
        git rm -qr .vscode .mcp.json .env.development; git commit -qm moved`,
    },
    {
      name: 'grep, blame, archive, tag, gc, fsck',
      work: `git grep -e command -e PORT; git blame .claude/settings.json; git archive -o source.tar HEAD
        git tag -am one v1; git branch -qD clash; git gc -q --prune=now; git fsck --no-progress`,
    },
  ]));

describe('other work', () =>
  compare([
    {
      name: 'a directory is renamed into node_modules',
      work: `put staging/index.js code; put staging/.env.example A=; mkdir node_modules
        ${RENAME} staging node_modules/package; ${RENAME} src node_modules/app`,
    },
    {
      name: 'a clone is copied, moved and deleted',
      before: 'git clone -q --template= ~/origin.git ~/clone',
      work: 'cp -a ~/clone copy; mv copy ~/moved; git -C ~/moved status --short; rm -rf ~/clone',
    },
    {
      name: 'rm -rf of build output that holds a copy of .env',
      before: 'put build/standalone/server.js code; cp .env build/standalone',
      work: 'rm -rf build',
    },
    {
      name: "a test's own .env, under mktemp -d",
      work: 'cd "$(mktemp -d)"; put .env A=1; echo B=2 >>.env; cat .env; mv .env .env.test; cat .env.test; rm -r "$PWD"',
      prints: 'A=1\nB=2\nA=1\nB=2\n',
    },
    {
      name: 'a Python environment called .env',
      work: `mkdir tool; cd tool; python3 -m venv --without-pip .env; . .env/bin/activate
        python -c 'import sys; print(sys.prefix)'`,
      prints: '/home/other/project/tool/.env\n',
    },
    {
      name: 'make',
      before: `put Makefile 'build/app: src/app.js .env.development; mkdir -p build; cat $^ >$@'`,
      work: 'make -s; make -q; cat build/app',
      prints: 'app\nPORT=3000\n',
    },
    {
      name: 'ssh finds an alias through Include',
      before: `put ~/.ssh/config 'Include ~/.ssh/conf.d/*'; put ~/.ssh/conf.d/work 'Host work' 'HostName github.com'`,
      work: 'ssh -TG work | grep ^hostname',
      prints: 'hostname github.com\n',
    },
  ]));
