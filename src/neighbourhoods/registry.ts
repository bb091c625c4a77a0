/** The neighbourhoods that exist. The kernel holds their members; this holds what is known about them. */
import { realPath } from '../host/real-path.js';
import { Handover } from '../host/stored.js';
import { MAX_NEIGHBOURHOODS, MAX_NESTING } from '../kernel/abi.js';
import { addon } from '../kernel/addon.js';
import { fitsPrefix } from '../kernel/encoding.js';
import type { Caller, Membership, Terminal } from '../kernel/membership.js';
import { toBytes } from '../policy/bytes.js';
import type { Bytes } from '../policy/model.js';
import type { Neighbourhood } from './neighbourhood.js';

export const MAX_PER_USER = 1024;
/** How long a founder has to join. */
const JOIN_TIMEOUT_MS = 60_000;

export class CannotFound extends Error {}

export interface Declaration {
  tag: string;
  exe: string;
  argv: string[];
  workspace?: Bytes;
  gitDirectory?: Bytes;
  terminal?: Terminal;
}

export class Registry {
  private readonly handover = new Handover<Neighbourhood>('neighbourhoods');
  private readonly known = this.handover.readAll();
  private lastId: number;

  /** Ids are never reused, since the journal holds them. */
  constructor(
    private readonly membership: Membership,
    lastJournalled: number,
  ) {
    const inKernel = new Set(membership.ids());
    this.lastId = Math.max(lastJournalled, ...inKernel, ...this.known.keys());
    for (const id of this.known.keys()) if (!inKernel.has(id)) this.remove(id);
  }

  get(id: number | undefined): Neighbourhood | undefined {
    return id === undefined ? undefined : this.known.get(id);
  }

  all(): Neighbourhood[] {
    return [...this.known.values()].sort((one, other) => one.id - other.id);
  }

  /** Outermost first. */
  lineageOf({ lineage }: Neighbourhood): Neighbourhood[] {
    return lineage.flatMap((id) => this.known.get(id) ?? []);
  }

  newId(): number {
    return ++this.lastId;
  }

  found(caller: Caller, { tag, exe, argv, workspace, gitDirectory, terminal }: Declaration): Neighbourhood {
    const outer = this.get(caller.neighbourhood);
    if (caller.neighbourhood !== undefined && !outer)
      throw new CannotFound("the caller's neighbourhood is not on record");
    this.checkRoom(caller.uid, outer);

    const user = addon().lookUpUser(caller.uid);
    const home = user?.home.startsWith('/') ? realPath(toBytes(user.home)) : '/';
    const id = this.newId();
    const neighbourhood: Neighbourhood = {
      id,
      lineage: [...(outer?.lineage ?? []), id],
      pid: caller.pid,
      exe,
      argv,
      uid: caller.uid,
      user: user?.name ?? String(caller.uid),
      groups: user?.groups ?? [],
      tag,
      tags: [...new Set([...(outer?.tags ?? []), tag])],
      source: 'declared',
      places: { ownHome: home !== '/' && fitsPrefix(home) ? home : undefined, workspace, gitDirectory },
    };
    this.handover.write(id, neighbourhood);
    this.known.set(id, neighbourhood);
    this.membership.found(id, { ...neighbourhood, founder: caller.pid, terminal });
    return neighbourhood;
  }

  private checkRoom(uid: number, outer: Neighbourhood | undefined): void {
    if (outer?.lineage.length === MAX_NESTING)
      throw new CannotFound(`neighbourhoods nest at most ${MAX_NESTING} deep`);
    // One is kept for the daemon's own probe.
    if (this.known.size >= MAX_NEIGHBOURHOODS - 1)
      throw new CannotFound('this machine has no room for another neighbourhood');
    if ([...this.known.values()].filter((other) => other.uid === uid).length >= MAX_PER_USER) {
      throw new CannotFound(`a user may have at most ${MAX_PER_USER} neighbourhoods`);
    }
  }

  tasksIn(id: number): number {
    return this.membership.occupancy(id)?.tasks ?? 0;
  }

  /** The ids that have no task left, and no nested neighbourhood that has. Such a one stays empty. */
  findEnded(): number[] {
    const ids = [...new Set([...this.membership.ids(), ...this.known.keys()])].sort(
      (one, other) => one - other,
    );
    const needed = new Set<number>();
    // Outermost first: a task that moves inwards meanwhile is then counted at least once.
    for (const id of ids) {
      const occupancy = this.membership.occupancy(id);
      if (!occupancy || (occupancy.tasks === 0 && (occupancy.joined || occupancy.ageMs > JOIN_TIMEOUT_MS)))
        continue;
      for (const around of occupancy.lineage) needed.add(around);
    }
    return ids.filter((id) => !needed.has(id));
  }

  remove(id: number): void {
    this.membership.remove(id);
    this.known.delete(id);
    this.handover.remove(id);
  }
}
