/** Finds a repository and its HEAD from git's files, which is quicker than git and shows their age. */
import { realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Bytes } from '../../base/bytes.js';
import {
  changeTime,
  entryAt,
  type Fact,
  lineOfDirectories,
  moveTime,
  readPlainFile,
} from '../plain-files.js';
import { rawPath } from '../real-path.js';
import { readFromReftables } from './reftable.js';

export const OBJECT_ID = /^(?:[\da-f]{40}|[\da-f]{64})$/;
const MAX_REF_BYTES = 8192;
const MAX_PACKED_REFS_BYTES = 32 << 20;
/** What the file HEAD holds in a repository that keeps its refs in reftables. */
const REFTABLE_HEAD = 'ref: refs/heads/.invalid';
/** git's own limit. */
const MAX_SYMBOLIC_REFS = 5;

export interface Repository {
  workTree: Bytes;
  /** A linked work tree has its own HEAD and index, and shares the rest. */
  own: Bytes;
  common: Bytes;
  /** The time, in ms, since which the directory that was looked up has been in this repository. */
  since: number;
}

/** The directory that one of git's files names. */
function directoryIn(file: Bytes, pattern: RegExp): Fact<Bytes> | undefined {
  const contents = readPlainFile(file, MAX_REF_BYTES);
  if (!contents) return undefined;
  const written = pattern.exec(contents.value)?.[1];
  if (!written) throw new Error('it names no directory');
  return {
    ...contents,
    value: realpathSync.native(rawPath(resolve(dirname(file), written.trim())), 'latin1'),
  };
}

export function repositoryAt(workTree: Bytes): Repository | undefined {
  const dotGit = join(workTree, '.git');
  const entry = entryAt(dotGit);
  const own = entry?.isDirectory()
    ? { value: dotGit, since: 0 }
    : entry && directoryIn(dotGit, /^gitdir: (.+)/);
  if (!own || !entryAt(join(own.value, 'HEAD'))) return undefined;
  const common = directoryIn(join(own.value, 'commondir'), /(.+)/) ?? own;
  const since = Math.max(own.since, common.since, moveTime(own.value), moveTime(common.value));
  return { workTree, own: own.value, common: common.value, since };
}

export function findRepository(directory: Bytes): Repository | undefined {
  let moved = 0;
  for (const at of lineOfDirectories(directory)) {
    moved = Math.max(moved, moveTime(at));
    const repository = repositoryAt(at);
    if (repository) return { ...repository, since: Math.max(moved, repository.since) };
  }
  return undefined;
}

/** Null for a branch with no commit yet. */
function readRef(common: Bytes, name: Bytes): Fact<Bytes | null> {
  if (!name.startsWith('refs/') || /\/\.|\/\/|\0/.test(name)) throw new Error('not the name of a ref');
  const file = join(common, name);
  const moved = Math.max(...lineOfDirectories(dirname(file), common).map(moveTime));
  const loose = readPlainFile(file, MAX_REF_BYTES);
  if (loose) return { value: loose.value.trim(), since: Math.max(loose.since, moved) };

  const packed = readPlainFile(join(common, 'packed-refs'), MAX_PACKED_REFS_BYTES);
  const since = Math.max(packed?.since ?? 0, changeTime(file), moved);
  const end = packed?.value.indexOf(` ${name}\n`) ?? -1;
  return {
    value: packed && end >= 0 ? packed.value.slice(packed.value.lastIndexOf('\n', end) + 1, end) : null,
    since,
  };
}

export function readHead({ own, common, since: found }: Repository): Fact<string | null> {
  const file = readPlainFile(join(own, 'HEAD'), MAX_REF_BYTES);
  const hasReftables = file?.value.trim() === REFTABLE_HEAD;
  const head = hasReftables ? readFromReftables(own, 'HEAD') : file;
  let value: Bytes | null = head?.value?.trim() ?? '';
  let since = Math.max(found, file?.since ?? 0, head?.since ?? 0);
  for (let depth = 0; value?.startsWith('ref: ') && depth < MAX_SYMBOLIC_REFS; depth++) {
    const ref: Fact<Bytes | null> = (hasReftables ? readFromReftables : readRef)(
      common,
      value.slice('ref: '.length),
    );
    value = ref.value;
    since = Math.max(since, ref.since);
  }
  if (value !== null && !OBJECT_ID.test(value)) throw new Error('HEAD names no commit');
  return { value, since };
}
