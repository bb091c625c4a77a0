/** Updates the tables when an account changes, or a start brings a new home, link or moved location. */
import type { Faults } from '../faults.js';
import type { PolicyLoader } from '../generations/loader.js';
import type { Service } from '../service.js';
import type { HardLinkWatch } from './hard-link-watch.js';
import type { SurveyHelpers } from './helper/client.js';
import type { ProcessStart } from './helper/protocol.js';
import { POLICY_FILE, type Survey, SYSTEM } from './survey.js';
import type { Surveyor } from './surveyor.js';

interface Parts {
  faults: Faults;
  hardLinks: HardLinkWatch;
  helpers: SurveyHelpers;
  loader: PolicyLoader;
  surveyor: Surveyor;
}

export class HomeWatch implements Service {
  private isLooking = false;
  private readonly retried = new Set<string>();

  constructor(private readonly parts: Parts) {}

  /**
   * Resolves once the tables cover the user's home as it is now, and rejects if that home cannot be read.
   * It waits for no other user's home, and for a compile only if this start or a new account needs one.
   */
  async cover({ account: { uid, home }, own }: ProcessStart, { urgent = false } = {}): Promise<void> {
    const { hardLinks, helpers, loader, surveyor } = this.parts;
    if (own && home !== undefined) surveyor.note(uid, own.settings);
    if (urgent && own) await surveyor.listHomes({ urgent });
    const searchFor = async (survey: Survey): Promise<boolean> => {
      const area = home === undefined ? undefined : surveyor.areaOf(survey, home);
      // What an agent starts brings nothing new, unless it is the first from its home.
      if (!own && (area === undefined || survey.get(area))) return true;
      surveyor.addNewHomes(survey);
      if (area !== undefined) await surveyor.search(survey, area, { urgent, uid });
      const searchesSystem = urgent && !helpers.isStalled(SYSTEM);
      if (searchesSystem) await surveyor.search(survey, SYSTEM, { urgent, uid }).catch(() => {});
      return survey.isInstalled(area ?? SYSTEM) && survey.isInstalled(SYSTEM);
    };
    const areInstalled = await Promise.all(loader.surveys().map(searchFor));
    hardLinks.write();
    if (!areInstalled.every(Boolean)) await loader.refresh();
  }

  tick(): void {
    const { helpers, loader } = this.parts;
    for (const survey of loader.surveys()) {
      for (const area of new Set([...survey.names(), SYSTEM, POLICY_FILE]))
        if (helpers.isStalled(area) && !this.retried.has(area)) void this.retry(area);
    }
    if (this.isLooking || loader.surveys().length === 0) return;
    this.isLooking = true;
    void this.followAccounts().finally(() => {
      this.isLooking = false;
    });
  }

  private async followAccounts(): Promise<void> {
    const { faults, hardLinks, loader, surveyor } = this.parts;
    try {
      const stamp = await surveyor.listHomes();
      const isDue = (survey: Survey): boolean =>
        !survey.isWhole || (stamp !== undefined && survey.stamp !== stamp);
      const due = loader.surveys().filter((survey) => loader.isLive(survey) && isDue(survey));
      await Promise.all(due.map((survey) => surveyor.searchAll(survey)));
      if (due.length > 0) hardLinks.write();
      // Also for an area that answered only after the survey had stopped waiting.
      const isBehind = (survey: Survey): boolean => !survey.names().every((area) => survey.isInstalled(area));
      if (due.length > 0 || loader.surveys().some((survey) => loader.isLive(survey) && isBehind(survey)))
        await loader.refresh();
    } catch (error) {
      faults.report('homes and links', error as Error);
    }
  }

  private async retry(area: string): Promise<void> {
    const { loader, surveyor } = this.parts;
    this.retried.add(area);
    await Promise.allSettled(loader.surveys().map((survey) => surveyor.search(survey, area)));
    this.retried.delete(area);
  }
}
