/** Finds the config files that bear on a directory. */
import { dirname } from 'node:path';
import type { Bytes } from '../../base/bytes.js';
import type { Examiners } from './examiner/examiners.js';
import type { Pattern } from './examiner/protocol.js';
import { LIMITS, type Reach } from './limits.js';
import type { Anchor, Places } from './places.js';

/** Small, so that an undo queued behind one search step is not held up. */
const DIRECTORIES_AT_ONCE = 32;

export class Search {
  constructor(
    private readonly examiners: Examiners,
    private readonly places: Places,
    private readonly uid: number,
  ) {}

  /** Returns the config files of the machine, of the home, and of the directory and its ancestors. */
  async around(directory: Bytes | undefined, home: Bytes | undefined): Promise<Bytes[]> {
    const above = directory === undefined ? [] : [directory];
    while (above[0] && above[0] !== '/') above.unshift(dirname(above[0]));
    const found = await Promise.all([
      this.find('project', above, true),
      this.find('home', home ? [home] : [], true),
      this.find('root', ['/'], true),
      ...(home ? this.places.movedFrom(home) : []).map((where) => this.ask(where, true)),
    ]);
    return [...new Set(found.flatMap(({ files }) => files))];
  }

  /** Returns the config files of projects beneath a directory. `cut` means that a limit left some out. */
  async beneath(directory: Bytes, reach: Reach): Promise<{ files: Bytes[]; cut: boolean }> {
    const files: Bytes[] = [];
    const queue = [{ directory, depth: 0 }];
    let cut = false;
    for (let next = 0; next < queue.length; ) {
      if (files.length > 2 * LIMITS.files) return { files, cut: true };
      const { depth } = queue[next] as { depth: number };
      const step = queue.slice(next, next + DIRECTORIES_AT_ONCE).filter((each) => each.depth === depth);
      next += step.length;
      const found = await this.find(
        'project',
        step.map((each) => each.directory),
        false,
      );
      const deeper = depth < reach.depth ? found.subdirectories : [];
      const room = reach.directories - queue.length;
      files.push(...found.files);
      for (const each of deeper.slice(0, room)) queue.push({ directory: each, depth: depth + 1 });
      cut ||= found.cut || deeper.length > room;
    }
    return { files, cut: cut || files.length > 2 * LIMITS.files };
  }

  private find(anchor: Anchor, directories: Bytes[], urgent: boolean) {
    return this.ask({ directories, patterns: this.places.patternsAt(anchor) }, urgent);
  }

  private async ask(where: { directories: Bytes[]; patterns: Pattern[] }, urgent: boolean) {
    return (await this.examiners.ask(this.uid, 'find', where, { urgent })).answer;
  }
}
