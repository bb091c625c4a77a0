/** Infers a workspace by reading git's files. It never runs git, and tells nobody what the files hold. */
import { lstatSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { attempt } from '../../base/attempt.js';
import { type Bytes, toBytes } from '../../base/bytes.js';
import { findHomes, isHomeOrAbove } from '../homes.js';
import { fitsPrefix, isWithin, rawPath, realPath } from '../real-path.js';
import { readRegularFile } from '../regular-file.js';
import { readConfigFile } from './config-file.js';
import { isRecordedFile, readIndex } from './index-names.js';

export interface Workspace {
  workspace?: Bytes;
  gitDirectory?: Bytes;
}

const MAX_GIT_FILE_BYTES = 1 << 20;
/** Enough of an index for some dozens of entries. */
const INDEX_SAMPLE_BYTES = 8192;

function kindOf(path: Bytes): 'file' | 'directory' | undefined {
  try {
    const found = statSync(rawPath(path));
    if (found.isDirectory()) return 'directory';
    return found.isFile() && found.size <= MAX_GIT_FILE_BYTES ? 'file' : undefined;
  } catch {
    return undefined;
  }
}

/** The path that one of git's files names, relative to that file's directory. */
function pathIn(file: Bytes, pattern: RegExp): Bytes | undefined {
  const text = kindOf(file) === 'file' && readRegularFile(file, MAX_GIT_FILE_BYTES)?.toString('latin1');
  const written = text && pattern.exec(text)?.[1];
  return written ? realPath(resolve(dirname(file), written.trim())) : undefined;
}

/** Returns the git directory that holds a work tree's index. A linked work tree has its own. */
export function ownGitDirectory(workTree: Bytes): Bytes {
  return pathIn(join(workTree, '.git'), /^gitdir: (.+)/) ?? join(workTree, '.git');
}

/** Returns `core.worktree`, which `git sparse-checkout` moves to a file of its own. */
function configuredWorkTree(own: Bytes): Bytes | undefined {
  const variables = ['config', 'config.worktree'].flatMap(
    (file) => attempt(() => readConfigFile(join(own, file))) ?? [],
  );
  const written = variables.findLast(({ name }) => name === 'core.worktree')?.value;
  return typeof written === 'string' ? realPath(resolve(own, written)) : undefined;
}

/**
 * A directory from `--separate-git-dir` does not name its work tree, so change times, which nobody can
 * set, have to show the tie: `.git` was written before the repository was made, or the index records
 * one of this tree's very files.
 */
function isSeparateDirectoryOf(own: Bytes, workTree: Bytes): boolean {
  const statusOf = (path: Bytes) => attempt(() => lstatSync(rawPath(path), { bigint: true }));
  const [link, objects] = [statusOf(join(workTree, '.git')), statusOf(join(own, 'objects'))];
  if (!link?.isFile() || !objects || kindOf(join(own, 'HEAD')) !== 'file') return false;
  if (link.ctimeNs <= objects.birthtimeNs) return true;
  return readIndex(own, INDEX_SAMPLE_BYTES).some((entry) => {
    const path = `${workTree}/${entry.name}`;
    const file = statusOf(path);
    return file && isRecordedFile(entry, file) && realPath(path) === path;
  });
}

/** An agent can write a `.git` file, so the directory that it names counts only if it points back. */
function linkedGitDirectory(workTree: Bytes): Bytes | undefined {
  const own = pathIn(join(workTree, '.git'), /^gitdir: (.+)/);
  if (own === undefined) return undefined;
  const configured = configuredWorkTree(own);
  if (configured === undefined ? isSeparateDirectoryOf(own, workTree) : configured === workTree) return own;
  if (pathIn(join(own, 'gitdir'), /(.+)/) !== join(workTree, '.git')) return undefined;
  // A linked work tree's objects and refs are in the repository whose `worktrees` holds it.
  const common = dirname(dirname(own));
  return basename(dirname(own)) === 'worktrees' && kindOf(join(common, 'HEAD')) === 'file'
    ? common
    : undefined;
}

/** With `chosen`, the user named the directory, and it may be a home. */
export function findWorkspace(directory: string, { chosen = false } = {}): Workspace {
  const homes = findHomes(process.env.HOME?.startsWith('/') ? [toBytes(process.env.HOME)] : []);
  const start = realPath(
    directory.startsWith('/') ? toBytes(directory) : join(realPath('.'), toBytes(directory)),
  );
  return inferWorkspace(start, homes, chosen);
}

/** For a process that the daemon did not see start. `directory` is a real path. */
export function workspaceAt(directory: Bytes, ownHome?: Bytes): Workspace {
  const found = inferWorkspace(directory, findHomes(ownHome ? [ownHome] : []), false);
  return Object.values(found).every(fitsPrefix) ? found : {};
}

function inferWorkspace(start: Bytes, homes: Bytes[], chosen: boolean): Workspace {
  for (let workTree = start; !isHomeOrAbove(workTree, homes); workTree = dirname(workTree)) {
    const kind = kindOf(join(workTree, '.git'));
    if (kind === 'directory' && kindOf(join(workTree, '.git/HEAD'))) return { workspace: workTree };
    if (kind !== 'file') continue;
    const gitDirectory = linkedGitDirectory(workTree);
    const separate = gitDirectory && !isWithin(gitDirectory, workTree) && !isHomeOrAbove(gitDirectory, homes);
    return separate ? { workspace: workTree, gitDirectory } : { workspace: workTree };
  }
  return chosen || !isHomeOrAbove(start, homes) ? { workspace: start } : {};
}
