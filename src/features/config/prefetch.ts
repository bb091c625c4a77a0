/** Reads config files ahead of an agent, so that none is denied as unread and an undo has the old values. */
import { dirname } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { BoundedMap } from '../../base/bounded-map.js';
import type { Bytes } from '../../base/bytes.js';
import type { Link } from '../../compile/links.js';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import type { Account } from '../../sys/accounts.js';
import { readMounts } from '../../sys/mounts.js';
import { linkOf } from '../../sys/process.js';
import { isWithin } from '../../sys/real-path.js';
import type { Examiners } from './examiner/examiners.js';
import type { Keeper } from './keeper.js';
import { REACH } from './limits.js';

/** After this long `run` starts its command anyway, and files not yet read are denied. */
const PATIENCE_MS = 10_000;
/** Notices miss directories that are moved in, so a place is searched again after this long. */
const REVISIT_MS = 30_000;
const REMEMBERED_PLACES = 1024;
const MAX_HOMES = 256;

interface Visit {
  at: number;
  /** Resolves once the files that an agent reads at start-up have been examined. */
  looked: Promise<unknown>;
}

/** Resolves when the work does, or after PATIENCE_MS. */
function patiently(work: Promise<unknown>): Promise<unknown> {
  return Promise.race([work, setTimeout(PATIENCE_MS, undefined, { ref: false })]);
}

export class Prefetch {
  private readonly visits = new BoundedMap<string, Visit>(REMEMBERED_PLACES);
  private readonly sweptHomes = new Set<string>();
  private sweeping: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly keeper: Keeper,
    private readonly examiners: Examiners,
    private readonly failed: (error: Error) => void,
  ) {}

  /** Resolves once the agent's start-up config has been examined. A new link in its home forces a search. */
  prepare(neighbourhood: Neighbourhood, links: Link[]): Promise<unknown> {
    return patiently(this.visit(neighbourhood, links).catch(this.failed));
  }

  private async visit(
    { uid, pid, places: { ownHome, workspace, gitDirectory } }: Neighbourhood,
    links: Link[],
  ): Promise<void> {
    const start = linkOf(pid, 'cwd');
    const directory = start && (!workspace || isWithin(start, workspace)) ? start : workspace;
    // The index's change time is in the key, since committing a secret file can make it public.
    const index = workspace && (await this.changeTimeOf(uid, `${workspace}/.git/index`));
    const key = JSON.stringify([uid, directory, index, links.filter(({ home }) => home === ownHome)]);
    const earlier = this.visits.get(key);
    if (!earlier || performance.now() - earlier.at > REVISIT_MS) {
      const looked = this.lookAround(uid, directory, ownHome, gitDirectory).catch(this.failed);
      this.visits.set(key, { at: performance.now(), looked: earlier?.looked ?? looked });
      if (workspace) void looked.then(() => this.lookBeneath(uid, workspace));
    }
    const changing = this.keeper
      .all()
      .filter(
        ({ path, role, isBusy }) =>
          isBusy && (isWithin(directory ?? '/', role.chief.directory) || isWithin(path, workspace ?? '\0')),
      );
    const looks = [this.visits.get(key)?.looked, ...changing.map((file) => file.refresh(true))];
    await Promise.all(looks);
  }

  /** Searches each home once, and again if its mount changes. Each waits for the one before, unless that is slow. */
  sweepHomes(accounts: Account[]): void {
    const mounts = readMounts();
    for (const { uid, home } of accounts.slice(0, MAX_HOMES)) {
      const key = `${home} ${mounts.findLast(({ point }) => home && isWithin(home, point))?.device}`;
      if (!home || this.sweptHomes.has(key)) continue;
      this.sweptHomes.add(key);
      const sweep = async (): Promise<void> => {
        await this.lookAround(uid, undefined, home).catch(this.failed);
        await this.lookBeneath(uid, home);
      };
      this.sweeping = this.sweeping.then(() => patiently(sweep()));
    }
  }

  private changeTimeOf(uid: number, path: Bytes): Promise<number | undefined> {
    return this.examiners.ask(uid, 'changeTime', { path }, { urgent: true }).then(
      ({ answer }) => answer,
      () => undefined,
    );
  }

  private async lookAround(
    uid: number,
    directory: Bytes | undefined,
    home: Bytes | undefined,
    gitDirectory?: Bytes,
  ): Promise<void> {
    const search = this.keeper.search(uid);
    const [near, repository] = await Promise.all([
      search.around(directory, home),
      gitDirectory ? search.beneath(dirname(gitDirectory), REACH.top) : { files: [] },
    ]);
    await this.keeper.refresh([...near, ...repository.files], uid, { urgent: true });
  }

  private async lookBeneath(uid: number, directory: Bytes): Promise<void> {
    try {
      await this.keeper.refresh(
        (await this.keeper.search(uid).beneath(directory, REACH.background)).files,
        uid,
      );
    } catch (error) {
      this.failed(error as Error);
    }
  }
}
