/** Keeps the kernel's table of protected files that have other hard links. Changing it needs no compile. */
import { openMap } from '../../kernel/programs.js';
import { writeProtectedNames } from '../../kernel/protected-names.js';
import { readMounts } from '../../sys/mounts.js';
import type { Faults } from '../faults.js';
import type { PolicyLoader } from '../generations/loader.js';
import type { Service } from '../service.js';
import type { LinkedFile } from './hard-links.js';
import type { SurveyHelpers } from './helper/client.js';
import type { Survey } from './survey.js';

export class HardLinkWatch implements Service {
  private readonly map = openMap('protected_names');
  private readonly checking = new Set<LinkedFile[]>();
  private written?: string;

  constructor(private readonly parts: { faults: Faults; helpers: SurveyHelpers; loader: PolicyLoader }) {}

  policyChanged(): void {
    this.write();
  }

  /** Drops deleted files, whose inode numbers may be reused. */
  tick(): void {
    for (const survey of this.live()) {
      for (const [area, files] of survey.hardLinks)
        if (files.length > 0 && !this.checking.has(files)) void this.check(survey, area, files);
    }
    this.write();
  }

  /** The previous daemon's entries stay until every area has been searched. */
  write(): void {
    if (!this.live().every(({ isWhole }) => isWhole)) return;
    const files = this.all();
    if (JSON.stringify(files) === this.written) return;
    this.written = JSON.stringify(files);
    this.parts.faults.attempt('hard links', () => writeProtectedNames(this.map, files, readMounts()));
  }

  private live(): Survey[] {
    const { loader } = this.parts;
    return loader.surveys().filter((survey) => loader.isLive(survey));
  }

  private async check(survey: Survey, area: string, files: LinkedFile[]): Promise<void> {
    this.checking.add(files);
    const kept = await this.parts.helpers.ask(area, 'stillLinked', files).catch(() => files);
    this.checking.delete(files);
    if (kept.length === files.length || survey.hardLinks.get(area) !== files) return;
    survey.hardLinks.set(area, kept);
    this.write();
  }

  /** Read-protected files come first. Areas take turns, so that each user gets part of a full table. */
  private all(): LinkedFile[] {
    return this.live()
      .flatMap(({ hardLinks }) => [...hardLinks.values()].flatMap((files) => [...files.entries()]))
      .sort(([turn, one], [otherTurn, other]) => one.verb.localeCompare(other.verb) || turn - otherTurn)
      .map(([, file]) => file);
  }
}
