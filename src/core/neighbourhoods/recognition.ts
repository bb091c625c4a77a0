/** Tags processes that are already running, and tracks tags that no rule uses. */
import type { Bytes } from '../../base/bytes.js';
import { Turns } from '../../base/turns.js';
import { Refusal } from '../../control/protocol.js';
import type { Task } from '../../kernel/task-list.js';
import { tagsWithRules } from '../../policy/match.js';
import { linkOf } from '../../sys/process.js';
import type { Faults } from '../faults.js';
import type { Generation } from '../generations/generation.js';
import type { Policies } from '../generations/policies.js';
import type { Service } from '../service.js';
import type { SurveyHelpers } from '../survey/helper/client.js';
import { type Basis, countsUnder, type Neighbourhood } from './neighbourhood.js';
import { recognise } from './running-programs.js';
import { addDescendants, standsInFor, Tagger, type TaggerParts } from './tagger.js';

/** A tag under which no rule applies, so the kernel has no neighbourhood for it. */
export interface UnboundTag extends Basis {
  id: number;
  task: Task;
  exe: Bytes;
}

interface Parts extends TaggerParts {
  faults: Faults;
  helpers: SurveyHelpers;
  policies: Policies;
}

function keyOf({ pid, started }: Task, tag = ''): string {
  return `${pid} ${started} ${tag}`;
}

/** True for the daemon's processes, and for root's with another user's child, such as login managers. */
function servesOthers({ pid, uid }: Task, tasks: Task[]): boolean {
  if (uid === 0 && tasks.some((child) => child.parent === pid && child.uid !== 0)) return true;
  return addDescendants(new Set([process.pid]), tasks).has(pid);
}

export class Recognition implements Service {
  private readonly tagger: Tagger;
  private readonly turns = new Turns();
  private learned = new Map<string, UnboundTag>();
  private matchedIds = new Map<string, { id: number; task: Task }>();
  private freed = new Set<string>();

  constructor(private readonly parts: Parts) {
    this.tagger = new Tagger(parts);
  }

  findTask(pid: number): Task | undefined {
    return this.parts.tasks.read().find((task) => task.pid === pid);
  }

  /** Returns one task for each process that is in a neighbourhood. */
  taggedTasks(): Task[] {
    return this.parts.tasks.read().filter(({ neighbourhood }) => neighbourhood !== 0);
  }

  lineageOf(task: Task): Neighbourhood[] {
    return this.tagger.lineageOf(task);
  }

  policyChanged(): Promise<void> {
    return this.turns.take(() => this.followPolicies());
  }

  private async followPolicies(): Promise<void> {
    const { policies, registry, tasks } = this.parts;
    for (const generation of [policies.get('applied'), policies.get('dry-run')]) {
      if (generation) await this.bindMatches(generation);
    }
    const stillTried = policies.get('dry-run')?.matchedTags ?? [];
    for (const each of registry.all()) {
      if (each.dryRun && !each.ended && !stillTried.includes(each.tag))
        policies.bind(registry.revise(each, { ended: true }));
    }
    this.forgetEnded(tasks.read());
    for (const [key, { task, id: _, exe, ...basis }] of this.learned) {
      if (this.binds(basis) && this.learned.delete(key)) await this.attempt(task, basis, exe);
    }
  }

  declare(pid: number, tag: string): Promise<Neighbourhood[]> {
    if (pid === 1) throw new Refusal('usage', 'a tag on process 1 would fall on the whole machine');
    return this.tagger.tag(this.requireTask(pid), { tag, source: 'declared' });
  }

  /** Tags a running process as the kernel would have at its exec. A failure is a fault in `status`. */
  async match(task: Task, tag: string): Promise<void> {
    await this.attempt(task, { tag, source: 'matched' });
  }

  /** Returns how many processes it untagged. The classifier leaves them alone from then on. */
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

  /** Adds a learned tag. Returns its lineage, or undefined if the process has the tag or may not get it. */
  async learn(seen: Task, basis: Basis, exe: Bytes): Promise<number[] | undefined> {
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
    // Inside a neighbourhood, the only tag to learn is `agent`, and only if the lineage lacks it.
    if (lineage.some(({ tag }) => basis.tag !== 'agent' || tag === 'agent')) return undefined;

    const wasShown = this.learned.delete(keyOf(task, basis.tag));
    if (this.binds(basis)) return (await this.attempt(task, basis, exe))[0]?.lineage;
    if (this.isCovered(task, basis, [...this.learned.values()], tasks)) return undefined;
    const id = registry.newId();
    this.learned.set(keyOf(task, basis.tag), { ...basis, id, task, exe });
    return wasShown ? undefined : [...lineage.map((each) => each.id), id];
  }

  /** With a uid, only that user's processes are read. */
  async unbound(uid?: number): Promise<UnboundTag[]> {
    const { helpers, policies, registry } = this.parts;
    const tasks = this.parts.tasks.read();
    this.forgetEnded(tasks);
    const ruled = policies.all().flatMap(({ matchedTags }) => matchedTags);
    const found: UnboundTag[] = [];
    const own = tasks.filter((task) => uid === undefined || task.uid === uid);
    for (const generation of policies.all()) {
      const tags = [...generation.policy.tags.keys()].filter((tag) => !ruled.includes(tag));
      for (const { task, tag, exe } of await recognise(helpers, own, generation, tags)) {
        const basis: Basis = { tag, source: 'matched' };
        if (this.freed.has(keyOf(task)) || this.isCovered(task, basis, found, tasks)) continue;
        const id = this.matchedIds.get(keyOf(task, tag))?.id ?? registry.newId();
        this.matchedIds.set(keyOf(task, tag), { id, task });
        found.push({ ...basis, id, task, exe });
      }
    }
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

  private async bindMatches(generation: Generation): Promise<void> {
    const { helpers, policies, registry, tasks } = this.parts;
    const dryRun = generation.source.layer === 'dry-run';
    for (const { task: seen, tag, exe } of await recognise(
      helpers,
      tasks.read(),
      generation,
      generation.matchedTags,
    )) {
      // Tagging its parent may have moved the task since the list was read.
      const task = tasks.read().find((each) => keyOf(each) === keyOf(seen));
      if (!task) continue;
      const tried = this.lineageOf(task).find(
        (each) => each.dryRun && !each.ended && each.tag === tag && each.pid === task.pid,
      );
      if (!tried) await this.attempt(task, { tag, source: 'matched', dryRun }, exe);
      else if (!dryRun) policies.bind(registry.revise(tried, { dryRun: false }));
    }
  }

  private async attempt(task: Task, basis: Basis, exe?: Bytes): Promise<Neighbourhood[]> {
    try {
      return await this.tagger.tag(task, basis, exe);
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
    this.matchedIds = new Map([...this.matchedIds].filter(([, { task }]) => living.has(keyOf(task))));
    this.freed = new Set([...this.freed].filter((key) => living.has(key)));
  }
}
