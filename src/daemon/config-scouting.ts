/** Looks at config files before an agent does, so that none is refused for want of a look, and an undo knows what was there. */
import { dirname } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Link } from '../compile/links.js';
import type { Keeper } from '../config-store/keeper.js';
import { findAccounts } from '../host/accounts.js';
import { findHomes } from '../host/homes.js';
import { readMounts } from '../host/mounts.js';
import { linkOf } from '../host/process.js';
import { isWithin } from '../host/real-path.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import type { Bytes } from '../policy/model.js';

/** After this, `run` starts its command anyway, and what has had no look is refused. */
const PATIENCE_MS = 10_000;
/** Notices keep a place current, but for directories that are moved into it. */
const REVISIT_MS = 30_000;
const REMEMBERED_PLACES = 1024;
const MAX_HOMES = 256;

interface Visit {
  at: number;
  /** Of the files that an agent reads as it starts. */
  looked: Promise<unknown>;
}

export class Scouting {
  private readonly visits = new Map<string, Visit>();
  private readonly sweptHomes = new Set<string>();
  private sweeping = Promise.resolve();

  constructor(
    private readonly keeper: Keeper,
    private readonly failed: (error: Error) => void,
  ) {}

  /** Resolves once the files that it will read first have been looked at. A new link in its home leads to others. */
  async prepare(
    { uid, pid, places: { ownHome, workspace, gitDirectory } }: Neighbourhood,
    links: Link[],
  ): Promise<void> {
    const start = linkOf(pid, 'cwd');
    const directory = start && (!workspace || isWithin(start, workspace)) ? start : workspace;
    const key = JSON.stringify([uid, directory, links.filter(({ home }) => home === ownHome)]);
    const earlier = this.visits.get(key);
    if (!earlier || performance.now() - earlier.at > REVISIT_MS) {
      if (this.visits.size >= REMEMBERED_PLACES) this.visits.clear();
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
    await Promise.race([Promise.all(looks), setTimeout(PATIENCE_MS, undefined, { ref: false })]);
  }

  /** Once for each home, and again if it comes to lie on another mount. One user at a time. */
  sweepHomes(): void {
    const mounts = readMounts();
    for (const { uid, home } of findAccounts(findHomes().slice(0, MAX_HOMES))) {
      const key = `${home} ${mounts.findLast(({ point }) => home && isWithin(home, point))?.device}`;
      if (!home || this.sweptHomes.has(key)) continue;
      this.sweptHomes.add(key);
      this.sweeping = this.sweeping
        .then(() => this.lookAround(uid, undefined, home).catch(this.failed))
        .then(() => this.lookBeneath(uid, home));
    }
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
      gitDirectory ? search.beneath(dirname(gitDirectory), 0) : { files: [] },
    ]);
    await this.keeper.refresh([...near, ...repository.files], uid, { urgent: true });
  }

  private async lookBeneath(uid: number, directory: Bytes): Promise<void> {
    try {
      await this.keeper.refresh((await this.keeper.search(uid).beneath(directory)).files, uid);
    } catch (error) {
      this.failed(error as Error);
    }
  }
}
