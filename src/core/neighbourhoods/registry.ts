/** The neighbourhoods that exist. The kernel holds their members; this holds what is known about them. */

import {
  MAX_NEIGHBOURHOODS,
  MAX_NESTING,
  MAX_PER_USER,
  ORIGIN_DECLARED,
  ORIGIN_DRY_RUN,
  ORIGIN_LEARNED,
} from '../../abi/generated.js';
import type { Bytes } from '../../base/bytes.js';
import { tagDigest } from '../../compile/matches.js';
import { Refusal } from '../../control/protocol.js';
import type { Caller, Membership, Terminal } from '../../kernel/membership.js';
import type { Origin, Origins } from '../../kernel/origins.js';
import type { Facts } from '../../policy/model.js';
import type { Account } from '../../sys/accounts.js';
import { Handover } from '../../sys/stored.js';
import type { Faults } from '../faults.js';
import { Signal } from '../signal.js';
import { type Basis, isFirm, type Neighbourhood, withoutSecrets } from './neighbourhood.js';

/** How long the creating process has to join its new neighbourhood. */
const JOIN_TIMEOUT_MS = 60_000;
const ORIGIN_FLAGS = { declared: ORIGIN_DECLARED, matched: 0, learned: ORIGIN_LEARNED };

export class CannotCreate extends Refusal {
  constructor(message: string) {
    super('cannot', message);
  }
}

export interface Declaration {
  tag: string;
  exe: string;
  argv: string[];
  workspace?: Bytes;
  gitDirectory?: Bytes;
  terminal?: Terminal;
}

export type NeighbourhoodOptions = Declaration &
  Basis &
  Pick<Neighbourhood, 'unknown' | 'provisional'> & { account: Account };

/** The facts that a helper reads as a neighbourhood starts. */
export const FACTS_OF_START: (keyof Facts)[] = ['user', 'groups', 'workspace'];

function originOf({ tag, ended, source, dryRun, firmTree = 0, uid, pid }: Neighbourhood): Origin {
  const flags = ORIGIN_FLAGS[source] | (dryRun ? ORIGIN_DRY_RUN : 0);
  return { tag: ended ? 0n : tagDigest(tag), firmTree, flags, uid, pid };
}

export class Registry {
  private readonly handover = new Handover<Neighbourhood>('neighbourhoods');
  private readonly known = this.handover.readAll();
  /** The provisional neighbourhoods that a helper is reading. Each promise resolves when that ends. */
  readonly reading = new Map<number, Promise<void>>();
  /** Those that `stop` has ended. A zombie keeps one on record until its parent waits for it. */
  readonly stopped = new Set<number>();
  private lastId: number;
  private readonly membership: Membership;
  private readonly origins: Origins;
  /** Emitted for each new neighbourhood once its places are known, before any rule is bound to it. */
  readonly created: Signal<[Neighbourhood]>;

  /** Ids are never reused, since the journal holds them. */
  constructor(
    { faults, membership, origins }: { faults: Faults; membership: Membership; origins: Origins },
    lastJournalled: number,
  ) {
    this.membership = membership;
    this.origins = origins;
    this.created = new Signal(faults);
    this.lastId = Math.max(lastJournalled, ...membership.ids(), ...this.known.keys());
    origins.introduceDaemon(this.lastId);
  }

  /** For an id from the kernel, use `Adoption.find`, which also sees neighbourhoods just created there. */
  get(id: number | undefined): Neighbourhood | undefined {
    return this.known.get(id ?? 0);
  }

  has(id: number): boolean {
    return this.known.has(id);
  }

  lives(id: number): boolean {
    return this.known.has(id) && !this.stopped.has(id);
  }

  all(): Neighbourhood[] {
    return [...this.known.values()].sort((one, other) => one.id - other.id);
  }

  /** Outermost first. */
  lineageOf({ lineage }: Pick<Neighbourhood, 'lineage'>): Neighbourhood[] {
    return lineage.flatMap((id) => this.known.get(id) ?? []);
  }

  /** Returns an even id. The kernel allocates the odd ones. */
  newId(): number {
    this.lastId += 2 - (this.lastId % 2);
    return this.lastId;
  }

  /** With `joins`, the creator joins by itself. Otherwise the caller must move tasks in at once. */
  create(creator: Caller, options: NeighbourhoodOptions, { joins = true } = {}): Neighbourhood {
    const outer = this.get(creator.neighbourhood);
    if (creator.neighbourhood && !outer)
      throw new CannotCreate("the caller's neighbourhood is not on record");
    this.checkRoom(creator.uid, outer);

    const id = this.newId();
    const outerTree = outer && (outer.firmTree ?? outer.lineage[0]);
    const firmTree = outerTree || (isFirm(options) ? id : 0);
    const neighbourhood = this.describe([...(outer?.lineage ?? []), id], firmTree, creator, options);
    this.origins.set(id, originOf(neighbourhood));
    this.membership.create(id, {
      ...neighbourhood,
      creator: joins ? creator.pid : 0,
      terminal: options.terminal,
      homeIsUnknown: options.account.home === undefined && options.unknown?.includes('user'),
    });
    this.created.emit(neighbourhood);
    return neighbourhood;
  }

  /** Registers a neighbourhood that the kernel created. It is provisional until `complete`. */
  adopt(lineage: number[], origin: Origin, options: NeighbourhoodOptions): Neighbourhood {
    return this.describe(lineage, origin.firmTree, origin, options);
  }

  /**
   * Corrects the kernel's home and workspace, and returns the neighbourhood unless it is gone. The record
   * changes in place, since events that wait for it hold on to it.
   */
  complete(
    provisional: Neighbourhood,
    {
      account,
      workspace,
      gitDirectory,
    }: Pick<NeighbourhoodOptions, 'account' | 'workspace' | 'gitDirectory'>,
  ): Neighbourhood | undefined {
    const { id } = provisional;
    const places = { ownHome: account.home, workspace, gitDirectory };
    const unknown = provisional.unknown?.filter((fact) => !FACTS_OF_START.includes(fact));
    const known = this.known.get(id);
    for (const record of [provisional, known ?? {}])
      Object.assign(record, {
        user: account.user,
        groups: account.groups,
        places,
        unknown,
        provisional: undefined,
      });
    if (!known) return undefined;
    this.keep(known);
    // If the kernel removed its entry between the read and the write, the write brought it back.
    if (this.membership.correctPlaces(id, places) && this.origins.population(id) === undefined)
      this.membership.remove(id);
    this.created.emit(known);
    return known;
  }

  /** Changes the record in place, as `complete` does. */
  setPod(known: Neighbourhood, pod: string): void {
    this.keep(Object.assign(known, { pod }));
  }

  /** Updates a tag that is not firm: it may become firm, gain confidence, or end. */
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
    { workspace, gitDirectory, terminal: _, account, ...options }: NeighbourhoodOptions,
  ): Neighbourhood {
    const { user, groups, home } = account;
    const around = this.lineageOf({ lineage: lineage.slice(0, -1) }).filter(isFirm);
    return this.keep({
      ...options,
      id: lineage.at(-1) as number,
      lineage,
      firmTree,
      pid,
      uid,
      user,
      groups,
      tags: [...new Set([...around.map(({ tag }) => tag), options.tag])],
      places: { ownHome: home, workspace, gitDirectory },
      recordsFiles: true,
    });
  }

  private keep(neighbourhood: Neighbourhood): Neighbourhood {
    this.handover.write(neighbourhood.id, withoutSecrets(neighbourhood));
    this.known.set(neighbourhood.id, neighbourhood);
    return neighbourhood;
  }

  private checkRoom(uid: number, outer: Neighbourhood | undefined): void {
    if (outer?.lineage.length === MAX_NESTING)
      throw new CannotCreate(`neighbourhoods nest at most ${MAX_NESTING} deep`);
    // A neighbourhood that the kernel created and removed takes no room, though it is not yet reaped.
    const living = [...this.known.values()].filter(({ id }) => id % 2 === 0 || this.tasksIn(id) > 0);
    // One entry is kept for the daemon's own probe.
    if (living.length >= MAX_NEIGHBOURHOODS - 1)
      throw new CannotCreate('this machine has no room for another neighbourhood');
    if (living.filter((other) => other.uid === uid).length >= MAX_PER_USER) {
      throw new CannotCreate(`a user may have at most ${MAX_PER_USER} neighbourhoods`);
    }
  }

  tasksIn(id: number): number {
    return this.membership.occupancy(id)?.tasks ?? 0;
  }

  /** Returns the neighbourhoods with no task left, nested ones included. Nothing can join them again. */
  findEnded(): number[] {
    const ids = [...new Set([...this.membership.ids(), ...this.known.keys()])];
    const depthOf = (id: number): number => this.known.get(id)?.lineage.length ?? MAX_NESTING;
    const needed = new Set([...this.reading.keys()].flatMap((id) => this.known.get(id)?.lineage ?? []));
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
    this.stopped.delete(id);
    this.handover.remove(id);
  }
}
