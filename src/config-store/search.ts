/** Finds the config files that bear on a directory. */
import { dirname } from 'node:path';
import type { Bytes } from '../policy/model.js';
import type { Examiners } from './examiner/examiners.js';
import { LIMITS } from './limits.js';
import type { Anchor, Places } from './places.js';

/** Few enough that an undo which waits behind them is not late. */
const DIRECTORIES_AT_ONCE = 32;

export class Search {
  constructor(
    private readonly examiners: Examiners,
    private readonly places: Places,
    private readonly uid: number,
  ) {}

  /** The machine's, the home's, and those in the directory and above it. */
  async around(directory: Bytes | undefined, home: Bytes | undefined): Promise<Bytes[]> {
    const above = directory === undefined ? [] : [directory];
    while (above[0] && above[0] !== '/') above.unshift(dirname(above[0]));
    const found = await Promise.all([
      this.find('project', above, true),
      this.find('home', home ? [home] : [], true),
      this.find('root', ['/'], true),
    ]);
    return [...new Set(found.flatMap(({ files }) => files))];
  }

  /** Those of the projects in a directory, down to a depth. `cut` says that a limit left some out. */
  async beneath(
    directory: Bytes,
    depth: number = LIMITS.searchDepth,
  ): Promise<{ files: Bytes[]; cut: boolean }> {
    const files: Bytes[] = [];
    let room: number = LIMITS.searchedDirectories;
    for (let level = [directory], at = 0; at <= depth && level.length > 0; at++) {
      const next: Bytes[] = [];
      for (let start = 0; start < level.length; start += DIRECTORIES_AT_ONCE) {
        if (room <= 0 || files.length > 2 * LIMITS.files) return { files, cut: true };
        const directories = level.slice(start, start + DIRECTORIES_AT_ONCE);
        const found = await this.find('project', directories, false);
        room -= directories.length;
        files.push(...found.files);
        next.push(...found.subdirectories.slice(0, LIMITS.searchedDirectories));
      }
      level = next;
    }
    return { files, cut: files.length > 2 * LIMITS.files };
  }

  private async find(anchor: Anchor, directories: Bytes[], urgent: boolean) {
    const patterns = this.places.patternsAt(anchor);
    return (await this.examiners.ask(this.uid, 'find', { directories, patterns }, { urgent })).answer;
  }
}
