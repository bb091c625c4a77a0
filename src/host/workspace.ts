/** Infers a workspace by reading git's files. It never runs git, and tells nobody what the files hold. */
import { closeSync, constants, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fitsPrefix } from '../kernel/encoding.js';
import { toBytes } from '../policy/bytes.js';
import type { Bytes, Places } from '../policy/model.js';
import { findHomes, isHomeOrAbove } from './homes.js';
import { isWithin, rawPath, realPath } from './real-path.js';

export type Workspace = Pick<Places, 'workspace' | 'gitDirectory'>;

const MAX_GIT_FILE_BYTES = 1 << 20;

function kindOf(path: Bytes): 'file' | 'directory' | undefined {
  try {
    const found = statSync(rawPath(path));
    if (found.isDirectory()) return 'directory';
    return found.isFile() && found.size <= MAX_GIT_FILE_BYTES ? 'file' : undefined;
  } catch {
    return undefined;
  }
}

/** The daemon reads these too, and a user can swap the file for a FIFO or a device at any moment. */
function readRegularFile(path: Bytes): Bytes {
  const file = openSync(rawPath(path), constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  try {
    const found = fstatSync(file);
    const contents = Buffer.alloc(found.isFile() ? Math.min(found.size, MAX_GIT_FILE_BYTES) : 0);
    return contents.toString('latin1', 0, readSync(file, contents));
  } finally {
    closeSync(file);
  }
}

/** The path that one of git's files names, relative to that file's directory. */
function pathIn(file: Bytes, pattern: RegExp): Bytes | undefined {
  try {
    const written = kindOf(file) === 'file' && pattern.exec(readRegularFile(file))?.[1];
    return written ? realPath(resolve(dirname(file), written.trim())) : undefined;
  } catch {
    return undefined;
  }
}

/** An agent can write a `.git` file, so the directory that it names counts only if that names it back. */
function linkedGitDirectory(workTree: Bytes): Bytes | undefined {
  const own = pathIn(join(workTree, '.git'), /^gitdir: (.+)/);
  if (own === undefined) return undefined;
  const isSubmodule = pathIn(join(own, 'config'), /^\s*worktree\s*=(.+)/m) === workTree;
  if (isSubmodule) return own;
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
