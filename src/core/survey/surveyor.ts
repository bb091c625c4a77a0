/** Has the helpers search the machine's areas, with the homes and moved locations seen as agents started. */
import { setTimeout } from 'node:timers/promises';
import type { Bytes } from '../../base/bytes.js';
import { RateLimit } from '../../base/rate-limit.js';
import type { Policy } from '../../policy/model.js';
import { MOVED_LOCATIONS } from '../../sys/locations.js';
import type { Faults } from '../faults.js';
import type { Registry } from '../neighbourhoods/registry.js';
import type { Accounts } from './accounts.js';
import { ANSWER_MS, type NumberedPolicy, type SurveyHelpers } from './helper/client.js';
import { ownFiles } from './host.js';
import { MoveMemory } from './move-memory.js';
import type { Setting } from './moves.js';
import { POLICY_FILE, Survey, SYSTEM } from './survey.js';

const MAX_RECENT_HOMES = 256;
const HOME_LIST = 'the list of homes';
/** Each change that a user's start brings costs a compile, and empties the kernel's cache of verdicts. */
export const CHANGES_PER_USER = { burst: 10, perSecond: 0.2 };
/** A whole survey is waited for this long. An area that answers later is added then. */
const PATIENCE_MS = 3 * ANSWER_MS;

interface Parts {
  accounts: Accounts;
  faults: Faults;
  helpers: SurveyHelpers;
  registry: Registry;
}

interface Searching {
  urgent?: boolean;
  /** The user whose start asked for the search, and whose quota a change takes. */
  uid?: number;
}

export class Surveyor {
  private readonly memory = new MoveMemory(MOVED_LOCATIONS);
  private readonly changes = new RateLimit<number>(CHANGES_PER_USER);
  private readonly ownFiles = ownFiles();
  /** The number of the last search to answer, for each policy and area. */
  private readonly latest = new WeakMap<Survey, Map<string, number>>();
  private searches = 0;
  private listed = new Map<Bytes, number[]>();
  private recentHomes: Bytes[] = [];
  private lastPolicy: NumberedPolicy = { number: 0, text: '' };

  constructor(private readonly parts: Parts) {}

  /** Loads the moved locations that earlier daemons saved. */
  recall(): void {
    this.parts.faults.attempt('moved locations', () => this.memory.load());
  }

  note(uid: number, settings: Setting[]): void {
    this.memory.note(uid, settings);
    this.parts.faults.attempt('moved locations', () => this.memory.save());
  }

  rememberPolicyFile(file: Bytes | undefined): void {
    if (file === undefined) return;
    this.memory.policyFile = file;
    this.parts.faults.attempt('moved locations', () => this.memory.save());
  }

  /** Returns a survey that has found nothing yet. */
  begin(text: string, { tags }: Policy, policyFile = this.memory.policyFile): Survey {
    if (text !== this.lastPolicy.text || !text)
      this.lastPolicy = { number: this.lastPolicy.number + 1, text };
    const users = [...tags.values()].flatMap(({ match }) => match.flatMap(({ user }) => user ?? []));
    return new Survey(this.lastPolicy, [...new Set(users)], policyFile, this.ownFiles);
  }

  /** Lists the homes. Returns a stamp that changes whenever an account may have, or none if that failed. */
  async listHomes({ urgent = false } = {}): Promise<string | undefined> {
    const asking = this.parts.helpers.ask(HOME_LIST, 'listHomes', null, { urgent, key: HOME_LIST });
    const listing = await asking.catch(() => undefined);
    if (listing) this.listed = new Map(listing.homes.map(({ written, uids }) => [written, uids]));
    return listing?.stamp;
  }

  /** Covers each new home by its written name, which holds even if that home never answers. */
  addNewHomes(survey: Survey): void {
    for (const home of this.listed.keys()) if (!survey.get(home)) survey.set(home, { real: home, links: [] });
  }

  /** Searches every area. One that fails keeps what was known of it, and is a fault in `status`. */
  async searchAll(survey: Survey): Promise<void> {
    const { helpers } = this.parts;
    survey.stamp = await this.listHomes();
    this.addNewHomes(survey);
    const homes = this.homesToCover(survey);
    const areas = [SYSTEM, ...(survey.policyFile ? [POLICY_FILE] : []), ...homes];
    const findUids = async (): Promise<void> => {
      survey.uids =
        survey.users.length > 0 ? await helpers.ask('the users of matches', 'uids', survey.users) : {};
    };
    const searches = areas.map((area) =>
      this.search(survey, area).catch((error) => this.failed(area, error)),
    );
    const answering = searches.filter((_, at) => !helpers.isStalled(areas[at] as string));
    await Promise.race([
      Promise.allSettled([findUids(), ...answering]),
      setTimeout(PATIENCE_MS, undefined, { ref: false }),
    ]);
    const wanted = new Set([...areas, ...this.homesToCover(survey)]);
    // A home that does not answer may be known only by its real name.
    const isComplete = survey.stamp !== undefined && !areas.some((area) => helpers.isStalled(area));
    for (const area of isComplete ? survey.names() : []) if (!wanted.has(area)) survey.remove(area);
    survey.isWhole = true;
  }

  /** Returns the area of a home with this real name. It stays covered after its neighbourhoods end. */
  areaOf(survey: Survey, home: Bytes): string {
    this.recentHomes = [...new Set([home, ...this.recentHomes])].slice(0, MAX_RECENT_HOMES);
    return [...this.listed.keys()].find((written) => survey.get(written)?.real === home) ?? home;
  }

  async search(survey: Survey, area: string, { urgent, uid }: Searching = {}): Promise<void> {
    const { helpers } = this.parts;
    const isHome = area.startsWith('/');
    const real = isHome ? await this.resolve(survey, area, urgent) : undefined;
    // Outside homes, hard links are searched for only when root asks, or each `run` would wait for that.
    const findsHardLinks = isHome || uid === undefined;
    const question = () => ({
      home: real === undefined ? undefined : { written: area, real },
      homes: this.namesOfHomes(survey),
      moves: isHome ? this.memory.moves().filter(({ home }) => home === real) : [],
      policyFile: area === POLICY_FILE ? survey.policyFile : undefined,
      hardLinks: findsHardLinks ? (survey.hardLinks.get(area) ?? []) : undefined,
    });
    const key = `${survey.policy.number} ${survey.policyFile} ${findsHardLinks}`;
    const found =
      real === '/' ? undefined : await helpers.search(area, survey.policy, question, { urgent, key });
    if (found && findsHardLinks) survey.hardLinks.set(area, found.hardLinks);

    const record = { real, links: found?.links ?? [] };
    const latest = this.latest.get(survey) ?? new Map<string, number>();
    const number = ++this.searches;
    this.latest.set(survey, latest);
    if (uid !== undefined && survey.differs(area, record)) await this.changes.wait(uid);
    if (number < (latest.get(area) ?? 0)) return;
    latest.set(area, number);
    if (uid !== undefined && survey.differs(area, record)) this.changes.spend(uid);
    survey.set(area, record);
  }

  private async resolve(survey: Survey, written: Bytes, urgent?: boolean): Promise<Bytes> {
    const home = { written, uids: this.listed.get(written) ?? [] };
    const { real, accounts } = await this.parts.helpers.ask(written, 'resolveHome', home, {
      urgent,
      key: written,
    });
    survey.accounts.set(written, accounts);
    for (const account of accounts) this.parts.accounts.remember(account);
    return real;
  }

  /** The helpers have reported a stall already. */
  private failed(area: string, error: Error): void {
    if (!this.parts.helpers.isStalled(area)) this.parts.faults.report('homes and links', error);
  }

  private namesOfHomes(survey: Survey): Bytes[] {
    const known = survey
      .names()
      .flatMap((area) => (area.startsWith('/') ? [area, survey.get(area)?.real ?? area] : []));
    return [...new Set([...this.listed.keys(), ...known])].filter((home) => home !== '/').sort();
  }

  private homesToCover(survey: Survey): Bytes[] {
    const living = this.parts.registry.all().flatMap(({ places }) => places.ownHome ?? []);
    const others = [...living, ...this.recentHomes, ...this.memory.moves().flatMap(({ home }) => home ?? [])];
    const covered = new Set([...this.listed.keys()].map((written) => survey.get(written)?.real ?? written));
    return [...new Set([...this.listed.keys(), ...others.filter((home) => !covered.has(home))])];
  }
}
