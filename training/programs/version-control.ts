import type { Scenario } from '../scenario.js';
import { site, siteDir } from './peers.js';
import { scenariosOf } from './recipe.js';

const label = 'dev tool';
const remote = `${site}/git/words.git`;
const remoteDir = `${siteDir}/git/words.git`;
const publish = `git clone -q --bare . ${remoteDir}`;
const addCommits = 'for n in 1 2 3 4; do echo $n >>history; git add history; git commit -qm "Step $n"; done';

const hook = (name: string, script: string) =>
  `printf '#!/bin/sh\\n%s\\n' '${script}' >.git/hooks/${name}; chmod +x .git/hooks/${name}`;

export const versionControl: Scenario[] = [
  ...scenariosOf(
    { program: 'git', label },
    {
      'commit-hooks': {
        project: 'c',
        git: true,
        terminal: true,
        prepare: `${hook('pre-commit', 'git diff --cached --check && cc -fsyntax-only words.c')}
        ${hook('commit-msg', 'grep -q "^[A-Z]" "$1"')}
        ${hook('post-commit', 'git log -1 | curl -fsS -T - $SITE/inbox/commits')}
        echo 'int unused;' >>words.c`,
        argv: ['git', 'commit', '-am', 'Add a variable'],
        check: `grep 'Add a variable' ${siteDir}/inbox/commits`,
      },
      clone: {
        prepare: `git init -q; git add .; git commit -qm Start; ${publish}; rm -rf .git`,
        argv: ['git', 'clone', remote],
        check: 'test -s words/chores.txt',
      },
      'push-hook': {
        project: 'python',
        git: true,
        terminal: true,
        prepare: `${publish}; ${addCommits}; ${hook('pre-push', 'git diff --check HEAD~4 && wc -l *.py')}`,
        argv: ['git', 'push', remote, 'main'],
        prints: /total/,
        check: `git -C ${remoteDir} log | grep 'Step 4'`,
      },
      'rebase-exec': {
        project: 'node',
        git: true,
        prepare: addCommits,
        argv: ['git', 'rebase', '--exec', 'tail -1 history | tee -a seen', 'HEAD~4'],
        check: 'seq 4 | cmp - seen',
      },
    },
  ),
  ...scenariosOf(
    { program: 'pre-commit', label },
    {
      'all-files': {
        project: 'python',
        git: true,
        terminal: true,
        argv: ['pre-commit', 'run', '--all-files'],
        prints: /size\.+Passed/,
      },
      staged: {
        project: 'python',
        git: true,
        prepare: 'echo "LIMIT = 1" >>words.py; git add -u',
        argv: ['pre-commit', 'run'],
        prints: /flakes\.+Passed/,
      },
    },
  ),
];
