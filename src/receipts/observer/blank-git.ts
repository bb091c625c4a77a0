/**
 * Runs git on a repository's index, objects and work tree, but with a git directory of root's that
 * is empty. Filters, fsmonitor, hooks and remotes are all named in configuration, and it reads none.
 */
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rawPath } from '../../host/real-path.js';
import type { Bytes } from '../../policy/model.js';
import type { Repository } from './git-head.js';

const TIMEOUT_MS = 15_000;
const MAX_OUTPUT_BYTES = 32 << 20;
const OBJECT_FORMATS = ['sha1', 'sha256'];

export function makeBlankGitDirectories(parent: string): void {
  for (const format of OBJECT_FORMATS) {
    const directory = join(parent, format);
    mkdirSync(join(directory, 'refs'), { recursive: true, mode: 0o755 });
    writeFileSync(join(directory, 'HEAD'), 'ref: refs/heads/none\n');
    writeFileSync(
      join(directory, 'config'),
      `[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = ${format}\n`,
    );
  }
}

/** Gives git's output, split at each NUL. */
export type Git = (...words: Bytes[]) => Promise<Bytes[]>;

export function blankGit(parent: string, { workTree, own, common }: Repository, head: string | null): Git {
  const text = (bytes: Bytes): string => rawPath(bytes).toString();
  const options = {
    cwd: text(workTree),
    // With no HOME, git finds none of the user's configuration either.
    env: {
      PATH: '/usr/bin:/bin',
      GIT_DIR: join(parent, head?.length === 64 ? 'sha256' : 'sha1'),
      GIT_WORK_TREE: text(workTree),
      GIT_INDEX_FILE: text(join(own, 'index')),
      GIT_OBJECT_DIRECTORY: text(join(common, 'objects')),
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_OPTIONAL_LOCKS: '0',
    },
    encoding: 'latin1',
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
    maxBuffer: MAX_OUTPUT_BYTES,
  } as const;
  return (...words) =>
    new Promise((resolve, reject) => {
      execFile('git', words.map(text), options, (error, output, warnings) =>
        // It only warns of a directory that it could not read.
        error || warnings ? reject(error ?? new Error(warnings)) : resolve(output.split('\0').slice(0, -1)),
      );
    });
}
