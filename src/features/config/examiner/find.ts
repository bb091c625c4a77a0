/** Finds the catalogue's files in some directories. */
import { type Dirent, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../../base/attempt.js';
import type { Bytes } from '../../../base/bytes.js';
import { rawPath } from '../../../sys/real-path.js';
import { LIMITS, REACH } from '../limits.js';
import { isNamed } from '../names.js';
import type { Found, Pattern, Questions } from './protocol.js';

const MAX_LISTINGS = 10_000;
const HOLDS_NO_PROJECT = /^\.|^(node_modules|site-packages|vendor|target|__pycache__)$|\.git$/;

export function find({ directories, patterns }: Questions['find']['send']): Found {
  const files = new Set<Bytes>();
  const listings = new Map<Bytes, Dirent[]>();
  let cut = false;
  const list = (directory: Bytes): Dirent[] => {
    if (listings.has(directory)) return listings.get(directory) as Dirent[];
    if (listings.size >= MAX_LISTINGS || files.size > 2 * LIMITS.files) {
      cut = true;
      return [];
    }
    const read = () => readdirSync(rawPath(directory), { encoding: 'latin1', withFileTypes: true });
    const entries = attempt(read) ?? [];
    listings.set(directory, entries);
    return entries;
  };

  const walk = (directory: Bytes, pattern: Pattern, depth: number): void => {
    const { names, isTree, links } = pattern;
    const tokens = names[depth];
    for (const entry of list(directory)) {
      if (tokens ? !isNamed(tokens, entry.name) : entry.name === 'node_modules') continue;
      const path = join(directory, entry.name);
      const isLast = depth >= names.length - 1;
      const isLink = entry.isSymbolicLink();
      const isDirectory =
        isLink && links === 'follow'
          ? attempt(() => statSync(rawPath(path)))?.isDirectory()
          : entry.isDirectory();
      if (!isDirectory) {
        if (isLast || (isLink && links === 'report')) files.add(path);
      } else if (!isLast || (isTree && depth < LIMITS.treeDepth)) walk(path, pattern, depth + 1);
      else if (isTree) cut = true;
    }
  };

  for (const directory of directories) for (const pattern of patterns) walk(directory, pattern, 0);
  const subdirectories = directories.flatMap((directory) =>
    list(directory)
      .filter((entry) => entry.isDirectory() && !HOLDS_NO_PROJECT.test(entry.name))
      .map(({ name }) => join(directory, name)),
  );
  // One more than each limit is returned, so that the search can tell that it has passed the limit.
  return {
    files: [...files].slice(0, 2 * LIMITS.files + 1),
    subdirectories: subdirectories.slice(0, REACH.command.directories + 1),
    cut,
  };
}
