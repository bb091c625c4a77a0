/** One check of a work tree and its submodules: whether it is dirty, what it holds, and since when. */
import type { Bytes } from '../../../base/bytes.js';
import { type Repository, readHead, repositoryAt } from '../../../sys/git/head.js';
import { MODES } from '../../../sys/git/object-ids.js';
import { changeTime } from '../../../sys/plain-files.js';
import type { Evidence } from './evidence.js';
import type { Blobs } from './git-blobs.js';
import { proofOfDirt } from './git-dirty.js';
import { listWorkTree, TAGS } from './git-listing.js';
import { nameContent } from './git-tree.js';
import type { MappedFiles } from './mapped-files.js';

const MAX_SUBMODULE_DEPTH = 4;

export interface Examiner {
  blankGit: string;
  blobs: Blobs;
  mapped: MappedFiles;
  /** A check adds to it. Its result holds for as long as this, HEAD and the submodules' HEADs are unchanged. */
  evidence: Evidence;
}

export interface Examination {
  /** The files that prove the work tree dirty. Empty if it is clean, and undefined if that is unknown. */
  dirt: Bytes[] | undefined;
  tree: string | undefined;
  submodules: Repository[];
  /** The newest change among the evidence, in ms. */
  since: number;
}

export function newestChange(paths: Bytes[]): number {
  return paths.reduce((newest, path) => Math.max(newest, changeTime(path)), 0);
}

const unknown = (): undefined => undefined;

/** A change time is read after what it vouches for: what had not changed by then was the same when it was read. */
export async function examine(
  examiner: Examiner,
  repository: Repository,
  { depth = 0, ignoresUntracked = false } = {},
): Promise<Examination> {
  if (depth > MAX_SUBMODULE_DEPTH) throw new Error('submodules nest too deep');
  const { blankGit, blobs, mapped, evidence } = examiner;
  const head = readHead(repository).value;
  const listing = await listWorkTree(blankGit, repository, ignoresUntracked);
  const { settings, files, changes, index, rules, directories } = listing;
  // Read these times at once. A test soon writes ignored files, which moves their directories' times.
  let since = await evidence.add([...(directories ?? []), ...files.map(({ path }) => path), index, ...rules]);
  mapped.add(evidence.takeMapped());
  await mapped.reveal(listing, blobs);
  let dirt = await proofOfDirt(listing, head).catch(unknown);

  const submodules: Repository[] = [];
  const heads = new Map<Bytes, string | null>();
  let areSubmodulesClean = true;
  for (const { tag, mode, name, path } of files) {
    if (mode !== MODES.submodule || tag === TAGS.modified || (changes.has(name) && !changes.get(name)))
      continue;
    const ignored = settings.ignoredIn(name);
    const submodule = ignored !== 'all' && repositoryAt(path);
    if (!submodule) continue;
    submodules.push(submodule);
    heads.set(name, readHead(submodule).value);
    if (ignored === 'dirty') continue;
    const options = { depth: depth + 1, ignoresUntracked: ignored === 'untracked' };
    const inner = await examine(examiner, submodule, options).catch(unknown);
    submodules.push(...(inner?.submodules ?? []));
    since = Math.max(since, inner?.since ?? 0);
    if (inner?.dirt?.length === 0) continue;
    // A tree holds only a submodule's commit, and so cannot name changes to its files.
    areSubmodulesClean = false;
    if (!dirt?.length) dirt = inner?.dirt;
  }

  const isNameable = depth === 0 && areSubmodulesClean && directories !== undefined;
  const tree = isNameable ? await nameContent(listing, heads, blobs).catch(unknown) : undefined;
  const readLater = files.flatMap(({ name, path }) => (changes.get(name) ? path : []));
  since = Math.max(since, newestChange([index, ...rules, ...readLater]));
  return { dirt: directories || dirt?.length ? dirt : undefined, tree, submodules, since };
}
