/** Judges files that differ from their blobs but have a clean filter, which must not be run here. */
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { Bytes } from '../../../base/bytes.js';
import type { Repository } from '../../../sys/git/head.js';
import { isRecordedFile, readIndex, recordedSize } from '../../../sys/git/index-names.js';
import { entryAt } from '../../../sys/plain-files.js';
import { rawPath } from '../../../sys/real-path.js';
import type { Git } from './blank-git.js';
import { describeFile } from './file-hash.js';

const NAMES_AT_ONCE = 200;
const MAX_HASHED_FILES = 100;
const NO_FILTER = ['unspecified', 'unset', 'set'];

export interface Difference {
  name: Bytes;
  /** The index's mode and blob for the file. */
  mode: string;
  object: string;
}

async function filtersOf(git: Git, names: Bytes[]): Promise<Bytes[]> {
  // For each name, git prints the name, the attribute and its value.
  const fields = await git('check-attr', '-z', 'filter', '--', ...names);
  return fields.filter((_, index) => index % 3 === 2);
}

/** Returns some of the files that really changed. Throws if only a filter could tell whether any did. */
export async function reallyChanged(
  git: Git,
  { workTree, own }: Repository,
  differences: Difference[],
  isModeIgnored: boolean,
): Promise<Bytes[]> {
  if (differences.length === 0) return [];
  const entries = new Map(readIndex(own).map((entry) => [entry.name, entry]));
  const indexWritten = lstatSync(rawPath(join(own, 'index')), { bigint: true }).mtimeNs;
  let hashed = 0;

  async function hasChanged({ name, mode, object }: Difference, filter: Bytes): Promise<boolean | undefined> {
    const path = join(workTree, name);
    if (NO_FILTER.includes(filter) || !entryAt(path)?.isFile()) return true;
    const file = lstatSync(rawPath(path), { bigint: true });
    if (!isModeIgnored && Boolean(file.mode & 0o100n) !== (mode === '100755')) return true;
    const entry = entries.get(name);
    // git makes the same two judgements from a file's status, without the filter.
    if (entry && isRecordedFile(entry, file) && file.mtimeNs < indexWritten) return false;
    if (entry && ![0, Number(file.size) % 2 ** 32].includes(recordedSize(entry))) return true;
    if (filter !== 'lfs' || ++hashed > MAX_HASHED_FILES) return undefined;
    // The blob of a file in Git LFS is a pointer that holds the file's SHA-256.
    const pointed = /^oid sha256:([\da-f]{64})$/m.exec((await git('cat-file', 'blob', object)).join(''))?.[1];
    const identity = { inode: String(file.ino), size: String(file.size), changed: String(file.ctimeNs) };
    const actual = (await describeFile({ kind: 'file', path, ...identity, hash: true }))?.sha256;
    return pointed && actual ? pointed !== actual : undefined;
  }

  let isInDoubt = false;
  for (let start = 0; start < differences.length; start += NAMES_AT_ONCE) {
    const some = differences.slice(start, start + NAMES_AT_ONCE);
    const filters = await filtersOf(
      git,
      some.map(({ name }) => name),
    );
    const changed: Bytes[] = [];
    for (const [index, difference] of some.entries()) {
      const verdict = await hasChanged(difference, filters[index] ?? '');
      if (verdict) changed.push(difference.name);
      isInDoubt ||= verdict === undefined;
    }
    if (changed.length > 0) return changed;
  }
  if (isInDoubt) throw new Error('only a filter could tell whether a file has changed');
  return [];
}
