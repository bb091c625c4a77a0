/** A real repository, and what an observer in this process would tell an exec in it. */
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { answerer } from '../../../src/features/receipts/observer/answers.js';
import { makeBlankGitDirectories } from '../../../src/features/receipts/observer/blank-git.js';
import type { Answers } from '../../../src/features/receipts/observer/protocol.js';
import { CLOCK_LAG_MS } from '../../../src/sys/change-times.js';
import { newFolder } from './support.js';

export const UNKNOWN = 'unknown';
export const COMMIT = 'git add .; git commit -qm two';
export const START = 'mkdir sub; echo 1 >sub/file; echo ignored >.gitignore; git add .; git commit -qm one';

export function repository(init = '') {
  const folder = newFolder();
  const blankGit = join(folder, 'blank');
  makeBlankGitDirectories(blankGit);
  const answer = answerer({ blankGit });
  const identity = { GIT_AUTHOR_NAME: 'a', GIT_COMMITTER_NAME: 'a', EMAIL: 'a@example.com' };
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: '1', ...identity };
  const sh = (script: string, cwd = join(folder, 'tree')) =>
    execFileSync('bash', ['-ec', script], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
  sh(`git init -qb main ${init} tree; cd tree; ${START}`, folder);

  /** The time of an exec that clearly follows all changes so far. */
  const now = async () => {
    await setTimeout(CLOCK_LAG_MS + 5);
    return Date.now();
  };
  const at = async (time: number, what: 'head' | 'dirty' | 'tree', directory = 'tree/sub') => {
    const path = join(folder, directory);
    const place = { path, inode: String(statSync(path, { bigint: true }).ino) };
    const fact =
      what === 'head'
        ? ((await answer({ kind: 'place', ...place })) as Answers['place'] | undefined)?.head
        : ((await answer({ kind: 'content', ...place })) as Answers['content'] | undefined)?.[what];
    return fact && fact.since + CLOCK_LAG_MS < time ? fact.value : UNKNOWN;
  };
  return { folder, sh, now, at, answer };
}
