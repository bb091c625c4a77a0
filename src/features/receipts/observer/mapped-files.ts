/**
 * Finds changes that were made through a shared mapping. A store to a page that is already writable sets no
 * time, so neither git nor a change time shows it. A file that has been mapped is hashed instead.
 */
import { lstatSync } from 'node:fs';
import type { Bytes } from '../../../base/bytes.js';
import { rawPath } from '../../../sys/real-path.js';
import { type Blobs, MAX_FILE_BYTES } from './git-blobs.js';
import { type Listing, TAGS } from './git-listing.js';

export class MappedFiles {
  /** When such a change was last found, which is all that is known of when it was made. */
  since = 0;
  private readonly unhashed = new Set<Bytes>();
  /** The tracked files that git takes for unchanged, and that are not. */
  private readonly differing = new Set<Bytes>();

  add(paths: Bytes[]): void {
    for (const path of paths) this.unhashed.add(path);
  }

  /** Adds the files that differ to the listing's changes. */
  async reveal({ files, changes, ...rest }: Listing, blobs: Blobs): Promise<void> {
    if (this.unhashed.size + this.differing.size === 0) return;
    const suspects = files.filter(
      ({ tag, path }) =>
        (tag === TAGS.tracked || tag === TAGS.untracked) &&
        (this.unhashed.has(path) || this.differing.has(path)),
    );
    for (const file of suspects) {
      const isListed = changes.has(file.name);
      const status = isListed ? changes.get(file.name) : lstatSync(rawPath(file.path), { bigint: true });
      const isFresh = this.unhashed.delete(file.path);
      if (!status?.isFile() || status.size > MAX_FILE_BYTES) continue;
      const alone = { ...rest, files: [file], changes: new Map([[file.name, status]]) };
      const remembered = isFresh ? blobs.forget(alone, file) : undefined;
      const id = (await blobs.idsOf(alone, [file])).get(file.name);
      const expected = remembered ?? (isListed ? id : file.object);
      if (isFresh && (id !== expected || (id === file.object && this.differing.has(file.path))))
        this.since = Date.now();
      this.differing.delete(file.path);
      if (isListed || id === file.object) continue;
      this.differing.add(file.path);
      changes.set(file.name, status);
      files.push({ ...file, tag: TAGS.modified });
    }
  }
}
