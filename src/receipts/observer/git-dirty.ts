/** Whether a work tree differs from its HEAD, with the files whose change times say since when. */
import { readdirSync } from 'node:fs';
import { userInfo } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { rawPath } from '../../host/real-path.js';
import { toBytes } from '../../policy/bytes.js';
import type { Bytes } from '../../policy/model.js';
import { blankGit, type Git } from './blank-git.js';
import { changeTime, entryAt } from './files.js';
import { type Repository, readHead, repositoryAt } from './git-head.js';

/** Of the files that show a tree to be dirty, so many are searched for the oldest. */
const MAX_WITNESSES = 100;
const MAX_UNTRACKED_DIRECTORIES = 1000;
const MAX_SUBMODULE_DEPTH = 4;
const SUBMODULE_MODE = '160000';

export interface Finding {
  dirty: boolean;
  /** It stands for as long as HEAD and these stay as they are. */
  evidence: Bytes[];
}

function ignoreFiles({ common }: Repository): Bytes[] {
  const files = [join(common, 'info/exclude')];
  try {
    files.push(join(toBytes(userInfo().homedir), '.config/git/ignore'));
  } catch {
    // The user has no home.
  }
  return files.filter((file) => {
    try {
      return entryAt(file)?.isFile();
    } catch {
      return false;
    }
  });
}

/** Each line is a tag, then for a tracked file its mode, object and stage, then the path. */
async function listFiles(git: Git, ignoring: Bytes[]) {
  const lines = await git('ls-files', '-z', '-v', '--stage', '--modified', '--others', ...ignoring);
  return lines.map((line) => ({
    tag: line.charAt(0),
    isSubmodule: line.startsWith(SUBMODULE_MODE, 2) && !line.startsWith('?'),
    name: line.slice(line.startsWith('?') ? 2 : line.indexOf('\t') + 1),
  }));
}

/** A file that has gone from any of these would have made the tree dirty. */
function directoriesOf(workTree: Bytes, tracked: Bytes[], untracked: Bytes[]): Bytes[] {
  const directories = new Set([workTree]);
  for (const file of tracked)
    for (let at = dirname(file); !directories.has(at); at = dirname(at)) directories.add(at);
  const others = untracked.map((name) => resolve(workTree, name));
  for (const directory of others) {
    if (others.length > MAX_UNTRACKED_DIRECTORIES) throw new Error('too many untracked directories');
    if (!entryAt(directory)?.isDirectory()) continue;
    for (const name of readdirSync(rawPath(directory), 'latin1'))
      if (entryAt(join(directory, name))?.isDirectory()) others.push(join(directory, name));
  }
  return [...directories, ...others];
}

export async function examine(blank: string, repository: Repository, depth = 0): Promise<Finding> {
  const { workTree, own } = repository;
  const index = join(own, 'index');
  if (entryAt(index)?.isFile() === false) throw new Error('the index is not a file');
  const head = readHead(repository).value;
  const git = blankGit(blank, repository, head);
  const ignores = ignoreFiles(repository);
  const ignoring = ['--exclude-standard', ...ignores.map((file) => `--exclude-from=${file}`)];
  const files = await listFiles(git, ignoring);
  if (files.some(({ name }) => /(^|\/)\.{0,2}\/|(^|\/)\.\.?$|^$/.test(name)))
    throw new Error('a path leaves the work tree');
  const pathsOf = (some: typeof files): Bytes[] => some.map(({ name }) => resolve(workTree, name));
  const settings = [
    index,
    ...ignores,
    ...pathsOf(files.filter(({ name }) => basename(name) === '.gitignore')),
  ];

  const witnesses = pathsOf(files.filter(({ tag }) => tag === 'C' || tag === '?').slice(0, MAX_WITNESSES));
  const [oldest] = witnesses
    .map((path) => ({ path, at: changeTime(path) }))
    .sort((one, other) => one.at - other.at);
  if (oldest) return { dirty: true, evidence: [...settings, oldest.path] };

  const compare = ['diff-index', '-z', '--cached', '--name-only', '--no-renames', '--ignore-submodules=none'];
  const staged = head === null ? files : await git(...compare, head, '--');
  if (staged.length > 0) return { dirty: true, evidence: [index] };

  // git does not look at a file that is marked assume-unchanged or skip-worktree.
  if (pathsOf(files.filter(({ tag }) => tag !== 'H')).some((path) => entryAt(path)))
    throw new Error('the index hides a file');
  const untracked = await git('ls-files', '-z', '--others', '--directory', ...ignoring);
  let evidence = [...settings, ...pathsOf(files), ...directoriesOf(workTree, pathsOf(files), untracked)];
  for (const path of pathsOf(files.filter(({ isSubmodule }) => isSubmodule))) {
    const submodule = repositoryAt(path);
    if (!submodule) continue;
    if (depth === MAX_SUBMODULE_DEPTH) throw new Error('submodules nest too deep');
    const finding = await examine(blank, submodule, depth + 1);
    if (finding.dirty) return finding;
    evidence = [...evidence, ...finding.evidence, join(submodule.own, 'HEAD')];
  }
  return { dirty: false, evidence };
}
