/** Tags what already runs, and knows of the tags that bind nothing. */
import { Refusal } from '../control/protocol.js';
import { linkOf } from '../host/process.js';
import type { Task, TaskList } from '../kernel/task-list.js';
import { type Basis, countsUnder, type Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import type { Registry } from '../neighbourhoods/registry.js';
import { tagsWithRules } from '../policy/match.js';
import type { Bytes } from '../policy/model.js';
import type { Faults } from './faults.js';
import type { Generation } from './generation.js';
import type { Policies } from './policies.js';
import { recognise } from './running-programs.js';
import { addDescendants, standsInFor, Tagger } from './tagger.js';

/** A tag that no rule is held to, so that the kernel has no neighbourhood for it. */
export interface UnboundTag extends Basis {
  id: number;
  task: Task;
  exe: Bytes;
}

interface Parts {
  faults: Faults;
  policies: Policies;
  registry: Registry;
  tasks: TaskList;
}

function keyOf({ pid, started }: Task, tag = ''): string {
  return `${pid} ${started} ${tag}`;
}

/** The daemon's own, and root's that start programs for other users, as service and login managers do. */
function servesOthers({ pid, uid }: Task, tasks: Task[]): boolean {
  if (uid === 0 && tasks.some((child) => child.parent === pid && child.uid !== 0)) return true;
  return addDescendants(new Set([process.pid]), tasks).has(pid);
}

export class Recognition {
  private readonly tagger: Tagger;
  private learned = new Map<string, UnboundTag>();
  private matchedIds = new Map<string, number>();
  private freed = new Set<string>();

  constructor(private readonly parts: Parts) {
    this.tagger = new Tagger(parts.tasks, parts.registry, parts.policies);
  }

  findTask(pid: number): Task | undefined {
    return this.parts.tasks.read().find((task) => task.pid === pid);
  }

  lineageOf(task: Task): Neighbourhood[] {
    return this.tagger.lineageOf(task);
  }

  /** After each `apply`, and when a dry run ends. */
  review(): void {
    const { policies, registry, tasks } = this.parts;
    for (const generation of [policies.get('applied'), policies.get('dry-run')]) {
      if (generation) this.bindMatches(generation);
    }
    const tried = policies.get('dry-run')?.policy;
    const stillTried = tried ? tagsWithRules(tried) : [];
    for (const each of registry.all()) {
      if (each.dryRun && !each.ended && !stillTried.includes(each.tag))
        policies.bind(registry.revise(each, { ended: true }));
    }
    this.forgetEnded(tasks.read());
    for (const [key, { task, id: _, exe, ...basis }] of this.learned) {
      if (this.binds(basis) && this.learned.delete(key)) this.attempt(task, basis, exe);
    }
  }

  declare(pid: number, tag: string): Neighbourhood[] {
    if (pid === 1) throw new Refusal('usage', 'a tag on process 1 would fall on the whole machine');
    return this.tagger.tag(this.requireTask(pid), { tag, source: 'declared' });
  }

  /** Gives how many processes it freed. The classifier leaves them alone from then on. */
  untag(pid: number): number {
    const root = this.requireTask(pid);
    const tasks = this.parts.tasks.read();
    const tree = addDescendants(new Set([pid]), tasks);
    const freed = this.tagger.untag(root);
    for (const [key, { task }] of this.learned)
      if (tree.has(task.pid) && this.learned.delete(key)) freed.add(task.pid);
    for (const task of tasks) if (freed.has(task.pid)) this.freed.add(keyOf(task));
    return freed.size;
  }

  /** Gives the lineage under which `ps` shows the tag, or nothing if the process has it already or may not have it. */
  learn(seen: Task, basis: Basis, exe: Bytes): number[] | undefined {
    const { policies, registry } = this.parts;
    const tasks = this.parts.tasks.read();
    this.forgetEnded(tasks);
    const task = tasks.find((each) => keyOf(each) === keyOf(seen));
    if (!task || this.freed.has(keyOf(task)) || servesOthers(task, tasks)) return undefined;
    // A dry run's tag must not keep the applied policy from giving its own.
    const isEnforced = this.binds(basis, [policies.get('applied') ?? []].flat());
    const lineage = this.lineageOf(task).filter(({ ended, dryRun }) => !ended && !(dryRun && isEnforced));
    // A dry run's lower threshold may have given the tag before the applied policy's was reached.
    const earlier = lineage.find(
      ({ pid, tag, source }) => pid === task.pid && tag === basis.tag && source === 'learned',
    );
    if (earlier && (earlier.confidence ?? 0) < (basis.confidence ?? 0))
      policies.bind(registry.revise(earlier, basis));
    // Inside a neighbourhood, only an unknown agent is news.
    if (lineage.some(({ tag }) => basis.tag !== 'agent' || tag === 'agent')) return undefined;

    const wasShown = this.learned.delete(keyOf(task, basis.tag));
    if (this.binds(basis)) return this.attempt(task, basis, exe)[0]?.lineage;
    if (this.isCovered(task, basis, [...this.learned.values()], tasks)) return undefined;
    const id = registry.newId();
    this.learned.set(keyOf(task, basis.tag), { ...basis, id, task, exe });
    return wasShown ? undefined : [...lineage.map((each) => each.id), id];
  }

  unbound(): UnboundTag[] {
    const { policies, registry } = this.parts;
    const tasks = this.parts.tasks.read();
    this.forgetEnded(tasks);
    const ruled = policies.all().flatMap(({ policy }) => tagsWithRules(policy));
    const found: UnboundTag[] = [];
    const ids = new Map<string, number>();
    for (const generation of policies.all()) {
      const tags = [...generation.policy.tags.keys()].filter((tag) => !ruled.includes(tag));
      for (const { task, tag, exe } of recognise(tasks, generation, tags)) {
        const basis: Basis = { tag, source: 'matched' };
        if (this.freed.has(keyOf(task)) || this.isCovered(task, basis, found, tasks)) continue;
        const id = this.matchedIds.get(keyOf(task, tag)) ?? registry.newId();
        ids.set(keyOf(task, tag), id);
        found.push({ ...basis, id, task, exe });
      }
    }
    this.matchedIds = ids;
    return [
      ...found,
      ...[...this.learned.values()].filter((each) => !this.isCovered(each.task, each, found, tasks)),
    ];
  }

  private isCovered(task: Task, basis: Basis, unbound: UnboundTag[], tasks: Task[]): boolean {
    if (this.lineageOf(task).some((held) => standsInFor(held, basis))) return true;
    const roots = unbound.filter(({ tag }) => tag === basis.tag).map((each) => each.task.pid);
    return addDescendants(new Set(roots), tasks).has(task.pid);
  }

  private binds(basis: Basis, generations = this.parts.policies.all()): boolean {
    return generations.some(
      ({ policy }) => countsUnder(basis, policy, false) && tagsWithRules(policy).includes(basis.tag),
    );
  }

  private bindMatches(generation: Generation): void {
    const { policies, registry, tasks } = this.parts;
    const dryRun = generation.source.layer === 'dry-run';
    for (const { task: seen, tag, exe } of recognise(
      tasks.read(),
      generation,
      tagsWithRules(generation.policy),
    )) {
      // Its parent's tag may have moved it since.
      const task = tasks.read().find((each) => keyOf(each) === keyOf(seen));
      if (!task) continue;
      const tried = this.lineageOf(task).find(
        (each) => each.dryRun && !each.ended && each.tag === tag && each.pid === task.pid,
      );
      if (!tried) this.attempt(task, { tag, source: 'matched', dryRun }, exe);
      else if (!dryRun) policies.bind(registry.revise(tried, { dryRun: false }));
    }
  }

  private attempt(task: Task, basis: Basis, exe: Bytes): Neighbourhood[] {
    try {
      return this.tagger.tag(task, basis, exe);
    } catch (error) {
      const message = `process ${task.pid} is not tagged "${basis.tag}": ${(error as Error).message}`;
      this.parts.faults.report('tagging', new Error(message));
      return [];
    }
  }

  private requireTask(pid: number): Task {
    const task = this.findTask(pid);
    if (!task || linkOf(pid, 'exe') === undefined) throw new Refusal('usage', `no process ${pid} is running`);
    if (addDescendants(new Set([process.pid]), this.parts.tasks.read()).has(pid))
      throw new Refusal('usage', `process ${pid} is agentguard's own`);
    return task;
  }

  private forgetEnded(tasks: Task[]): void {
    const living = new Set(tasks.map((task) => keyOf(task)));
    this.learned = new Map([...this.learned].filter(([, { task }]) => living.has(keyOf(task))));
    this.freed = new Set([...this.freed].filter((key) => living.has(key)));
  }
}
