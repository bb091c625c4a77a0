/** Finds the blob ids that `git add` would give to changed files, and remembers them until a file changes again. */
import { isUtf8 } from 'node:buffer';
import type { BigIntStats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { BoundedMap } from '../../../base/bounded-map.js';
import type { Bytes } from '../../../base/bytes.js';
import { CLOCK_LAG_MS } from '../../../sys/change-times.js';
import { objectId } from '../../../sys/git/object-ids.js';
import { changeTime, readPlainFile } from '../../../sys/plain-files.js';
import { rawPath } from '../../../sys/real-path.js';
import { type Attributes, attributesOf, hasFilter, judgeByStatus, sha256Of } from './git-filters.js';
import type { ListedFile, Listing } from './git-listing.js';

const MAX_CHANGED_FILES = 10_000;
export const MAX_FILE_BYTES = 32 << 20;
/** For one check. What it hashed is remembered, so a later check gets further. */
const MAX_HASHED_BYTES = 256 << 20;
const MAX_CONVERSIONS = 100;
const LFS_VERSION = 'version https://git-lfs.github.com/spec/v1\n';
const MAX_LFS_POINTER_BYTES = 1024;

function readListed({ path }: ListedFile, listed: BigIntStats): Bytes {
  const content = readPlainFile(path, MAX_FILE_BYTES)?.value;
  if (content?.length !== Number(listed.size)) throw new Error('a file changed while it was read');
  return content;
}

/** Git LFS leaves alone an empty file, and a pointer whose file was never fetched. */
async function lfsPointer(file: ListedFile, status: BigIntStats): Promise<Bytes> {
  const small = status.size < MAX_LFS_POINTER_BYTES ? readListed(file, status) : undefined;
  if (small === '' || small?.startsWith(LFS_VERSION)) return small;
  const hash = await sha256Of(file.path, status);
  if (!hash) throw new Error('a file changed while it was read');
  return `${LFS_VERSION}oid sha256:${hash}\nsize ${status.size}\n`;
}

function isRewritten(attributes: Attributes): boolean {
  return attributes.ident === 'set' || attributes['working-tree-encoding'] !== undefined;
}

/** Where git guesses whether a file is text, a NUL makes it binary. */
function mayLoseReturns(content: Bytes, { text, crlf, eol }: Attributes): boolean {
  const isGuessed = text === 'auto' || (text ?? crlf ?? eol) === undefined;
  return text !== 'unset' && content.includes('\r\n') && !(isGuessed && content.includes('\0'));
}

/** Has git convert the line ends, `$Id$` and encoding of content that has been read here. */
async function convertedId(
  { git }: Listing,
  { name }: ListedFile,
  content: Bytes,
  attributes: Attributes,
): Promise<string> {
  if (!isUtf8(rawPath(name))) throw new Error('the name cannot be passed to git');
  // Where git guesses, `git add` keeps CRLF in a file whose blob has it. `hash-object` reads no index.
  const [ends = ''] = await git(['--literal-pathspecs', 'ls-files', '-z', '--eol', '--', name]);
  const keepsReturns = /^i\/(?:crlf|mixed) +w\/\S* +attr\/(?:text=auto| *\t)/.test(ends);
  if (keepsReturns && isRewritten(attributes)) throw new Error('only `git add` could convert the file');
  const [id = ''] = await git(
    ['hash-object', '--stdin', keepsReturns ? '--no-filters' : `--path=${name}`],
    content,
  );
  return id.trim();
}

/** A changed file's key holds all that its id depends on, but for a store through a mapping. */
function keysFor({ changes, rules, settings }: Listing): {
  keyOf(file: ListedFile): string;
  rulesChanged: number;
} {
  const ruleTimes = rules.map(changeTime);
  const rulesKey = objectId('sha256', 'blob', `${settings.objectFormat} ${ruleTimes} ${rules}`);
  const keyOf = ({ name, object, path }: ListedFile): string => {
    const { ino, ctimeNs } = changes.get(name) as BigIntStats;
    return `${rulesKey} ${ino} ${ctimeNs} ${object} ${path}`;
  };
  return { keyOf, rulesChanged: Math.max(0, ...ruleTimes) };
}

export class Blobs {
  private readonly known = new BoundedMap<string, string>(2 * MAX_CHANGED_FILES);

  /** Returns the id that was remembered for a changed file, if any. */
  forget(listing: Listing, file: ListedFile): string | undefined {
    const key = keysFor(listing).keyOf(file);
    const id = this.known.get(key);
    this.known.delete(key);
    return id;
  }

  /** Returns the ids of regular files among the listing's changes, by name. Throws unless it finds them all. */
  async idsOf(listing: Listing, files: ListedFile[]): Promise<Map<Bytes, string>> {
    if (files.length > MAX_CHANGED_FILES) throw new Error('too many files have changed');
    const { git, changes, settings } = listing;
    const began = Date.now();
    const { keyOf, rulesChanged } = keysFor(listing);
    const statusOf = ({ name }: ListedFile): BigIntStats => changes.get(name) as BigIntStats;
    const ids = new Map(files.map((file) => [file.name, this.known.get(keyOf(file)) ?? '']));

    const hasOtherStatus = judgeByStatus(listing);
    const spent = { bytes: 0, conversions: 0 };
    async function idOf(file: ListedFile, attributes: Attributes): Promise<string> {
      const status = statusOf(file);
      if (hasFilter(attributes) && hasOtherStatus(file.name, status) === false) return file.object;
      if (spent.bytes > MAX_HASHED_BYTES || spent.conversions > MAX_CONVERSIONS)
        throw new Error('too much has changed');
      spent.bytes += Number(status.size);
      if (attributes.filter === 'lfs')
        return objectId(settings.objectFormat, 'blob', await lfsPointer(file, status));
      if (hasFilter(attributes)) throw new Error('only a filter could tell what git would store');
      const content = readListed(file, status);
      if (!isRewritten(attributes) && !mayLoseReturns(content, attributes))
        return objectId(settings.objectFormat, 'blob', content);
      spent.conversions++;
      return convertedId(listing, file, content, attributes);
    }

    const missing = files.filter(({ name }) => !ids.get(name));
    const attributes = await attributesOf(git, missing);
    for (const [at, file] of missing.entries()) {
      const id = await idOf(file, attributes[at] ?? {});
      ids.set(file.name, id);
      // A file that had only just changed could change again and keep its change time.
      if (Math.max(rulesChanged, changeTime(file.path)) + CLOCK_LAG_MS < began)
        this.known.set(keyOf(file), id);
      await setImmediate();
    }
    return ids;
  }
}
