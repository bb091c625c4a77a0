/** Finds the catalogue's files in some directories. */
import { type Dirent, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../../base/attempt.js';
import type { Bytes } from '../../../base/bytes.js';
import type { GlobToken } from '../../../policy/model.js';
import { rawPath } from '../../../sys/real-path.js';
import { LIMITS, REACH } from '../limits.js';
import { isNamed, plainName } from '../names.js';
import type { Found, Pattern, Questions } from './protocol.js';

const MAX_LISTINGS = 10_000;
const HOLDS_NO_PROJECT = /^\.|^(node_modules|site-packages|vendor|target|__pycache__)$|\.git$/;

/** With no tokens, the pattern is for a whole tree. A plain name, as nearly all are, takes no scan. */
function entriesNamed(entries: Map<Bytes, Dirent>, tokens: GlobToken[] | undefined): Dirent[] {
  const plain = tokens && plainName(tokens);
  if (plain !== undefined) return entries.has(plain) ? [entries.get(plain) as Dirent] : [];
  return [...entries.values()].filter(({ name }) =>
    tokens ? isNamed(tokens, name) : name !== 'node_modules',
  );
}

export function find({ directories, patterns }: Questions['find']['send']): Found {
  const files = new Set<Bytes>();
  const listings = new Map<Bytes, Map<Bytes, Dirent>>();
  let cut = false;
  const list = (directory: Bytes): Map<Bytes, Dirent> => {
    const known = listings.get(directory);
    if (known) return known;
    if (listings.size >= MAX_LISTINGS || files.size > 2 * LIMITS.files) {
      cut = true;
      return new Map();
    }
    const read = () => readdirSync(rawPath(directory), { encoding: 'latin1', withFileTypes: true });
    const entries = new Map<Bytes, Dirent>();
    for (const entry of attempt(read) ?? []) entries.set(entry.name, entry);
    listings.set(directory, entries);
    return entries;
  };

  const walk = (directory: Bytes, pattern: Pattern, depth: number): void => {
    const { names, isTree, links } = pattern;
    for (const entry of entriesNamed(list(directory), names[depth])) {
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
    [...list(directory).values()]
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
