/** The neighbourhoods that exist. The kernel holds their members; this holds what is known about them. */
import { tagDigest } from '../compile/matches.js';
import { accountOfProcess } from '../host/accounts.js';
import { Handover } from '../host/stored.js';
import { MAX_NEIGHBOURHOODS, MAX_NESTING } from '../kernel/abi.js';
import { MAX_PER_USER, ORIGIN_DECLARED, ORIGIN_DRY_RUN, ORIGIN_LEARNED } from '../kernel/match-abi.js';
import type { Caller, Membership, Terminal } from '../kernel/membership.js';
import type { Origin, Origins } from '../kernel/origins.js';
import type { Bytes } from '../policy/model.js';
import { type Basis, isFirm, type Neighbourhood } from './neighbourhood.js';

/** How long a founder has to join. */
const JOIN_TIMEOUT_MS = 60_000;
const ORIGIN_FLAGS = { declared: ORIGIN_DECLARED, matched: 0, learned: ORIGIN_LEARNED };

export class CannotFound extends Error {}

export interface Declaration {
  tag: string;
  exe: string;
  argv: string[];
  workspace?: Bytes;
  gitDirectory?: Bytes;
  terminal?: Terminal;
}

export type Particulars = Declaration & Basis & Pick<Neighbourhood, 'unknown'>;

function originOf({ tag, ended, source, dryRun, firmTree = 0, uid, pid }: Neighbourhood): Origin {
  const flags = ORIGIN_FLAGS[source] | (dryRun ? ORIGIN_DRY_RUN : 0);
  return { tag: ended ? 0n : tagDigest(tag), firmTree, flags, uid, pid };
}

export class Registry {
  private readonly handover = new Handover<Neighbourhood>('neighbourhoods');
  private readonly known = this.handover.readAll();
  private lastId: number;
  /** Called when an id is not on record: the kernel may have founded it a moment ago. */
  onUnknownId: () => void = () => {};
  /** Called for each new one, before any rule is bound to it. */
  onFounded: (neighbourhood: Neighbourhood) => void = () => {};

  /** Ids are never reused, since the journal holds them. */
  constructor(
    private readonly membership: Membership,
    private readonly origins: Origins,
    lastJournalled: number,
  ) {
    this.lastId = Math.max(lastJournalled, ...membership.ids(), ...this.known.keys());
    origins.introduceDaemon(this.lastId);
  }

  get(id: number | undefined): Neighbourhood | undefined {
    if (!id) return undefined;
    if (!this.known.has(id)) this.onUnknownId();
    return this.known.get(id);
  }

  has(id: number): boolean {
    return this.known.has(id);
  }

  all(): Neighbourhood[] {
    return [...this.known.values()].sort((one, other) => one.id - other.id);
  }

  /** Outermost first. */
  lineageOf({ lineage }: Pick<Neighbourhood, 'lineage'>): Neighbourhood[] {
    return lineage.flatMap((id) => this.known.get(id) ?? []);
  }

  /** Even, since the kernel gives out the odd ones. */
  newId(): number {
    this.lastId += 2 - (this.lastId % 2);
    return this.lastId;
  }

  /** With `joins`, the founder enters by itself. Without, the caller moves its tasks in at once. */
  found(founder: Caller, particulars: Particulars, { joins = true } = {}): Neighbourhood {
    const outer = this.get(founder.neighbourhood);
    if (founder.neighbourhood && !outer) throw new CannotFound("the caller's neighbourhood is not on record");
    this.checkRoom(founder.uid, outer);

    const id = this.newId();
    const outerTree = outer && (outer.firmTree ?? outer.lineage[0]);
    const firmTree = outerTree || (isFirm(particulars) ? id : 0);
    const neighbourhood = this.describe([...(outer?.lineage ?? []), id], firmTree, founder, particulars);
    this.origins.set(id, originOf(neighbourhood));
    this.membership.found(id, {
      ...neighbourhood,
      founder: joins ? founder.pid : 0,
      terminal: particulars.terminal,
    });
    return neighbourhood;
  }

  /** Records one that the kernel founded, and gives the kernel the places that it could not work out. */
  adopt(lineage: number[], origin: Origin, particulars: Particulars): Neighbourhood {
    const neighbourhood = this.describe(lineage, origin.firmTree, origin, particulars);
    const { id, places } = neighbourhood;
    // The kernel may have removed the record between the read and the write.
    if (this.membership.correctPlaces(id, places) && this.origins.population(id) === undefined)
      this.membership.remove(id);
    return neighbourhood;
  }

  /** For a tag that is not firm: it may become so, become surer, or end. */
  revise(
    known: Neighbourhood,
    change: Pick<Neighbourhood, 'dryRun' | 'ended' | 'confidence' | 'evidence'>,
  ): Neighbourhood {
    const revised = { ...known, ...change };
    if (isFirm(revised) && revised.lineage.length === 1) revised.firmTree = revised.id;
    this.keep(revised);
    this.origins.set(revised.id, originOf(revised));
    return revised;
  }

  private describe(
    lineage: number[],
    firmTree: number,
    { pid, uid }: Caller,
    { workspace, gitDirectory, terminal: _, ...particulars }: Particulars,
  ): Neighbourhood {
    const { user, groups, home } = accountOfProcess({ pid, uid });
    const around = this.lineageOf({ lineage: lineage.slice(0, -1) }).filter(isFirm);
    const neighbourhood = this.keep({
      ...particulars,
      id: lineage.at(-1) as number,
      lineage,
      firmTree,
      pid,
      uid,
      user,
      groups,
      tags: [...new Set([...around.map(({ tag }) => tag), particulars.tag])],
      places: { ownHome: home, workspace, gitDirectory },
    });
    this.onFounded(neighbourhood);
    return neighbourhood;
  }

  private keep(neighbourhood: Neighbourhood): Neighbourhood {
    this.handover.write(neighbourhood.id, neighbourhood);
    this.known.set(neighbourhood.id, neighbourhood);
    return neighbourhood;
  }

  private checkRoom(uid: number, outer: Neighbourhood | undefined): void {
    if (outer?.lineage.length === MAX_NESTING)
      throw new CannotFound(`neighbourhoods nest at most ${MAX_NESTING} deep`);
    // Those that the kernel founded and removed take no room, though they are on record until reaped.
    const living = [...this.known.values()].filter(({ id }) => id % 2 === 0 || this.tasksIn(id) > 0);
    // One is kept for the daemon's own probe.
    if (living.length >= MAX_NEIGHBOURHOODS - 1)
      throw new CannotFound('this machine has no room for another neighbourhood');
    if (living.filter((other) => other.uid === uid).length >= MAX_PER_USER) {
      throw new CannotFound(`a user may have at most ${MAX_PER_USER} neighbourhoods`);
    }
  }

  tasksIn(id: number): number {
    return this.membership.occupancy(id)?.tasks ?? 0;
  }

  /** The ids that have no task left, and no nested neighbourhood that has. Such a one stays empty. */
  findEnded(): number[] {
    const ids = [...new Set([...this.membership.ids(), ...this.known.keys()])];
    const depthOf = (id: number): number => this.known.get(id)?.lineage.length ?? MAX_NESTING;
    const needed = new Set<number>();
    // Outermost first: a task that moves inwards meanwhile is then counted at least once.
    for (const id of ids.sort((one, other) => depthOf(one) - depthOf(other))) {
      const occupancy = this.membership.occupancy(id);
      if (!occupancy) continue;
      const isAwaited = !occupancy.joined && occupancy.ageMs <= JOIN_TIMEOUT_MS;
      if (occupancy.tasks > 0 || isAwaited || this.origins.population(id) !== undefined)
        for (const around of occupancy.lineage) needed.add(around);
    }
    return ids.filter((id) => !needed.has(id));
  }

  remove(id: number): void {
    this.membership.remove(id);
    this.origins.remove(id);
    this.known.delete(id);
    this.handover.remove(id);
  }
}
