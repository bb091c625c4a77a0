/** Freezes, thaws and stops whole neighbourhoods. */
import { randomBytes } from 'node:crypto';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Turns } from '../../base/turns.js';
import { Refusal } from '../../control/protocol.js';
import type { Needs } from '../../core/core.js';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import type { Service } from '../../core/service.js';
import type { Task } from '../../kernel/task-list.js';
import { cgroupOf } from '../../sys/process.js';
import { Handover } from '../../sys/stored.js';
import {
  type Cgroup,
  createFrozen,
  dissolve,
  FREEZES,
  type Freeze,
  moveInto,
  processesIn,
} from './frozen-cgroups.js';

/** A list of tasks can miss a child whose parent exits while the list is made. The next list cannot. */
const CLEAN_PASSES = 2;
/** After so many passes forks are halted, which costs a process that forks a SIGCONT. */
const GENTLE_PASSES = 4;
const PATIENCE_MS = 30_000;
const BETWEEN_PASSES_MS = 5;

export class Halting implements Service {
  private readonly handover = new Handover<Freeze>(FREEZES);
  private readonly freezes = this.handover.readAll();
  /** One user's acts take turns, and wait for no other user's. */
  private readonly turns = new Map<number, Turns>();

  constructor(
    private readonly parts: Needs<'faults' | 'halts' | 'membership' | 'reaper' | 'registry' | 'tasks'>,
  ) {}

  /** Removes the cgroups of neighbourhoods that have ended, or were untagged. */
  tick(): void {
    const { faults, registry } = this.parts;
    for (const id of this.freezes.keys())
      if (!registry.has(id)) this.release(id).catch((error: Error) => faults.report('thawing', error));
  }

  /** Returns the neighbourhood whose freeze holds this one: itself, or one around it. */
  frozenBy(id: number): number | undefined {
    return this.parts.registry.get(id)?.lineage.find((each) => this.freezes.get(each)?.isWhole);
  }

  /** The processes that are alive in these neighbourhoods, and in those nested in them. */
  members(ids: number[]): Task[] {
    const { membership, tasks } = this.parts;
    const living = tasks.read().filter(({ neighbourhood, hasExited }) => neighbourhood && !hasExited);
    const inhabited = [...new Set(living.map(({ neighbourhood }) => neighbourhood))];
    const within = new Set(
      inhabited.filter((each) => membership.occupancy(each)?.lineage.some((id) => ids.includes(id))),
    );
    return living.filter(({ neighbourhood }) => within.has(neighbourhood));
  }

  freeze({ id, uid }: Neighbourhood): Promise<void> {
    return this.inTurn(uid, async () => {
      const outer = this.frozenBy(id) ?? id;
      if (outer !== id) return;
      const freeze = this.takeOverFreezes(id);
      const name = `agentguard-frozen-${id}-${randomBytes(4).toString('hex')}`;
      const loose = (): Task[] =>
        this.members([id]).filter(({ thread }) => !freeze.cgroups.includes(cgroupOf(thread) ?? ''));
      const move = (processes: Task[]): Promise<void> => this.move(processes, id, freeze, name);

      let left = await this.untilNone(loose, move, GENTLE_PASSES);
      if (left)
        left = await this.whileForksStop(id, (moved) => this.untilNone(loose, (each) => move(moved(each))));
      await this.releaseStrangers(id, freeze);
      if (left) throw new Refusal('no', `${id} is only partly frozen; "agentguard stop ${id}" ends it`);
      this.keep(id, Object.assign(freeze, { isWhole: true }));
    });
  }

  /** Returns false if nothing was frozen. */
  thaw({ id, uid }: Neighbourhood): Promise<boolean> {
    return this.inTurn(uid, async () => {
      const outer = this.frozenBy(id) ?? id;
      if (outer !== id) throw new Refusal('no', `${id} is frozen as a part of ${outer}; thaw that`);
      const frozen = this.freezesWithin(id);
      for (const each of frozen) await this.release(each);
      return frozen.length > 0;
    });
  }

  /** Returns how many processes were signalled, and those that did not end in time. */
  stopAll({ id, uid }: Neighbourhood): Promise<{ processes: number; survivors: number[] }> {
    const { reaper } = this.parts;
    return this.inTurn(uid, async () => {
      const signalled = new Set<string>();
      const kill = (processes: Task[]): void => {
        for (const { pid, started } of processes) signalled.add(`${pid} ${started}`);
        this.parts.halts.signal(processes, 'SIGKILL');
      };
      const members = (): Task[] => this.members([id]);
      const left = await this.parts.halts.during([id], 'SIGKILL', () => this.untilNone(members, kill));
      reaper.cutOff(id);
      if (!left) for (const each of this.freezesWithin(id)) await this.release(each);
      return { processes: signalled.size, survivors: left?.map(({ pid }) => pid) ?? [] };
    });
  }

  private inTurn<Result>(uid: number, work: () => Promise<Result>): Promise<Result> {
    const turns = this.turns.get(uid) ?? new Turns();
    this.turns.set(uid, turns);
    return turns.take(work);
  }

  /** Has `deal` with all that `list` gives, again and again. If it gives up, it returns the last list. */
  private async untilNone(
    list: () => Task[],
    deal: (processes: Task[]) => Promise<void> | void,
    passes = Number.POSITIVE_INFINITY,
  ): Promise<Task[] | undefined> {
    const deadline = performance.now() + PATIENCE_MS;
    for (let [pass, clean] = [1, 0]; ; pass++) {
      const processes = list();
      clean = processes.length > 0 ? 0 : clean + 1;
      if (clean === CLEAN_PASSES) return undefined;
      // The first list is dealt with whole, however long that takes.
      if (clean === 0 && (pass > passes || (pass > GENTLE_PASSES && performance.now() > deadline)))
        return processes;
      await deal(processes);
      await sleep(BETWEEN_PASSES_MS * Math.min(pass, 20));
    }
  }

  /** Those that `work` passes through `moved` get SIGCONT afterwards, in case the kernel could not send its own. */
  private async whileForksStop<Result>(
    id: number,
    work: (moved: (processes: Task[]) => Task[]) => Promise<Result>,
  ): Promise<Result> {
    const stopped: Task[] = [];
    const moved = (processes: Task[]): Task[] => {
      for (const each of processes) stopped.push(each);
      return processes;
    };
    try {
      return await this.parts.halts.during([id], 'SIGSTOP', () => work(moved));
    } finally {
      this.parts.halts.signal(stopped, 'SIGCONT');
    }
  }

  private async move(processes: Task[], id: number, freeze: Freeze, name: string): Promise<void> {
    const created = new Set<Cgroup>();
    for (const { pid, thread } of processes) {
      const own = cgroupOf(thread);
      if (own === undefined || freeze.cgroups.includes(own)) continue;
      const frozen = join(own, name);
      // It is stored first, so that the next daemon can thaw whatever this one froze.
      if (!freeze.cgroups.includes(frozen)) {
        freeze.cgroups.push(frozen);
        this.keep(id, freeze);
      }
      try {
        if (!created.has(frozen)) await createFrozen(frozen);
        created.add(frozen);
        await moveInto(frozen, pid);
      } catch (error) {
        const { code } = error as NodeJS.ErrnoException;
        const message = `process ${pid} cannot be frozen: its cgroup gives ${code}; "agentguard stop ${id}" ends it`;
        throw new Refusal('no', message);
      }
    }
  }

  /** A cgroup takes a pid and no descriptor, so a process that was just given a member's pid may have gone in. */
  private async releaseStrangers(id: number, { cgroups }: Freeze): Promise<void> {
    for (const cgroup of cgroups) {
      const held = await processesIn(cgroup);
      const members = new Set(this.members([id]).map(({ pid }) => pid));
      for (const pid of held) if (!members.has(pid)) await moveInto(dirname(cgroup), pid);
    }
  }

  private freezesWithin(id: number): number[] {
    return [...this.freezes.keys()].filter((each) => this.parts.registry.get(each)?.lineage.includes(id));
  }

  private takeOverFreezes(id: number): Freeze {
    const earlier = this.freezesWithin(id);
    const freeze = {
      cgroups: earlier.flatMap((each) => this.freezes.get(each)?.cgroups ?? []),
      isWhole: false,
    };
    this.keep(id, freeze);
    for (const each of earlier) if (each !== id) this.forget(each);
    return freeze;
  }

  private async release(id: number): Promise<void> {
    const { cgroups = [] } = this.freezes.get(id) ?? {};
    this.freezes.delete(id);
    for (const cgroup of cgroups) await dissolve(cgroup);
    this.forget(id);
  }

  private keep(id: number, freeze: Freeze): void {
    this.freezes.set(id, freeze);
    this.handover.write(id, freeze);
  }

  private forget(id: number): void {
    this.freezes.delete(id);
    this.handover.remove(id);
  }
}
