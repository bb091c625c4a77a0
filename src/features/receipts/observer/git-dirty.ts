/** Whether a work tree differs from its HEAD, with the files whose change times say since when. */
import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { attempt } from '../../../base/attempt.js';
import type { Bytes } from '../../../base/bytes.js';
import { type Repository, readHead, repositoryAt } from '../../../sys/git/head.js';
import { changeTime, entryAt } from '../../../sys/plain-files.js';
import { rawPath } from '../../../sys/real-path.js';
import { blankGit, type Git } from './blank-git.js';
import { reallyChanged } from './git-filters.js';
import { readGitSettings } from './git-settings.js';

/** At most this many changed files are searched for the oldest change. */
const MAX_WITNESSES = 100;
const MAX_UNTRACKED_DIRECTORIES = 1000;
const MAX_SUBMODULE_DEPTH = 4;
const SUBMODULE_MODE = '160000';

export interface TreeState {
  dirty: boolean;
  /** The result holds for as long as HEAD and these files are unchanged. */
  evidence: Bytes[];
}

/** Each line is a tag, then for a tracked file its mode, object and stage, then the path. */
async function listFiles(git: Git, ignoring: Bytes[]) {
  const lines = await git('ls-files', '-z', '-v', '--stage', '--modified', '--others', ...ignoring);
  return lines.map((line) => {
    const [tag = '', mode = '', object = ''] = line.startsWith('?') ? ['?'] : line.split(' ', 3);
    const name = line.slice(tag === '?' ? 2 : line.indexOf('\t') + 1);
    return { tag, mode, object, name, isSubmodule: mode === SUBMODULE_MODE };
  });
}

/** Returns the directories whose change times would show that a file was added or removed. */
function directoriesOf(workTree: Bytes, tracked: Bytes[], untracked: Bytes[]): Bytes[] {
  const directories = new Set([workTree]);
  for (const file of tracked)
    for (let at = dirname(file); !directories.has(at); at = dirname(at)) directories.add(at);
  const others = untracked.map((name) => resolve(workTree, name));
  for (const directory of others) {
    if (others.length > MAX_UNTRACKED_DIRECTORIES) throw new Error('too many untracked directories');
    if (!entryAt(directory)?.isDirectory()) continue;
    for (const name of attempt(() => readdirSync(rawPath(directory), 'latin1')) ?? [])
      if (entryAt(join(directory, name))?.isDirectory()) others.push(join(directory, name));
  }
  return [...directories, ...others];
}

export async function examine(
  blank: string,
  repository: Repository,
  { depth = 0, ignoresUntracked = false } = {},
): Promise<TreeState> {
  const { workTree, own } = repository;
  const index = join(own, 'index');
  if (entryAt(index)?.isFile() === false) throw new Error('the index is not a file');
  const head = readHead(repository).value;
  const { options, excludeFiles, sources, isModeIgnored, isPartial, ignoredIn } = readGitSettings(repository);
  const git = blankGit(blank, repository, head, options);
  const ignoring = ['--exclude-standard', ...excludeFiles.map((file) => `--exclude-from=${file}`)];
  const files = (await listFiles(git, ignoring)).filter(({ tag, name, isSubmodule }) =>
    isSubmodule ? tag !== 'C' || ignoredIn(name) !== 'all' : tag !== '?' || !ignoresUntracked,
  );
  if (files.some(({ name }) => /(^|\/)\.{0,2}\/|(^|\/)\.\.?$|^$/.test(name)))
    throw new Error('a path leaves the work tree');
  const pathsOf = (some: typeof files): Bytes[] => some.map(({ name }) => resolve(workTree, name));
  const settings = [
    index,
    ...sources,
    ...pathsOf(files.filter(({ name }) => ['.gitignore', '.gitattributes'].includes(basename(name)))),
  ];

  const added = files.filter(({ tag }) => tag === '?').map(({ name }) => name);
  const modified = await reallyChanged(
    git,
    repository,
    files.filter(({ tag }) => tag === 'C'),
    isModeIgnored,
  ).catch((error: Error) => {
    if (added.length === 0) throw error;
    return [];
  });
  const witnesses = [...added, ...modified].slice(0, MAX_WITNESSES).map((name) => resolve(workTree, name));
  if (witnesses.length > 0 && isPartial)
    throw new Error('a setting that was not applied may explain the change');
  const [oldest] = witnesses
    .map((path) => ({ path, at: changeTime(path) }))
    .sort((one, other) => one.at - other.at);
  if (oldest) return { dirty: true, evidence: [...settings, oldest.path] };

  const compare = ['diff-index', '-z', '--cached', '--name-only', '--no-renames', '--ignore-submodules=none'];
  const staged = head === null ? files : await git(...compare, head, '--');
  if (staged.length > 0) return { dirty: true, evidence: [index] };

  // git does not look at a file that is marked assume-unchanged or skip-worktree.
  if (pathsOf(files.filter(({ tag }) => tag !== 'H' && tag !== 'C')).some((path) => entryAt(path)))
    throw new Error('the index hides a file');
  const untracked = await git('ls-files', '-z', '--others', '--directory', ...ignoring);
  let evidence = [...settings, ...pathsOf(files), ...directoriesOf(workTree, pathsOf(files), untracked)];
  for (const { name } of files.filter(({ isSubmodule }) => isSubmodule)) {
    const ignored = ignoredIn(name);
    const submodule = ignored !== 'all' && ignored !== 'dirty' && repositoryAt(resolve(workTree, name));
    if (!submodule) continue;
    if (depth === MAX_SUBMODULE_DEPTH) throw new Error('submodules nest too deep');
    const finding = await examine(blank, submodule, {
      depth: depth + 1,
      ignoresUntracked: ignored === 'untracked',
    });
    if (finding.dirty) return finding;
    evidence = [...evidence, ...finding.evidence, join(submodule.own, 'HEAD')];
  }
  return { dirty: false, evidence };
}
