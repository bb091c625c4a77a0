/** Gives a tag to a process tree that already runs, or takes all its tags away. */
import { accountOfProcess } from '../host/accounts.js';
import { linkOf, terminalOf } from '../host/process.js';
import { workspaceAt } from '../host/workspace.js';
import type { Task, TaskList } from '../kernel/task-list.js';
import { type Basis, isFirm, type Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import { CannotFound, type Registry } from '../neighbourhoods/registry.js';
import { fromBytes } from '../policy/bytes.js';
import type { Bytes } from '../policy/model.js';
import type { Policies } from './policies.js';

/** A pass finds only what was forked during the last one by a task that had not moved yet. */
const MAX_PASSES = 50;

/** Adds the descendants of `members`, by pid, to them. */
export function addDescendants(members: Set<number>, tasks: Task[]): Set<number> {
  const children = new Map<number, number[]>();
  for (const { pid, parent } of tasks) children.get(parent)?.push(pid) ?? children.set(parent, [pid]);
  for (const pid of members) for (const child of children.get(pid) ?? []) members.add(child);
  return members;
}

/** Whether a tag that is held already makes another, on this basis, needless. */
export function standsInFor(held: Basis & { ended?: boolean }, wanted: Basis): boolean {
  if (held.tag !== wanted.tag || held.ended) return false;
  return isFirm(held) || (held.source === wanted.source && !isFirm(wanted));
}

export class Tagger {
  constructor(
    private readonly tasks: TaskList,
    private readonly registry: Registry,
    private readonly policies: Policies,
  ) {}

  lineageOf({ neighbourhood }: Task): Neighbourhood[] {
    const own = this.registry.get(neighbourhood);
    return own ? this.registry.lineageOf(own) : [];
  }

  /** Gives the neighbourhoods that it founded: one inside each that the tree's tasks were in. */
  tag(root: Task, basis: Basis, script?: Bytes): Neighbourhood[] {
    const directory = linkOf(root.pid, 'cwd');
    const particulars = {
      ...basis,
      ...(directory?.startsWith('/') ? workspaceAt(directory, accountOfProcess(root).home) : {}),
      exe: fromBytes(script ?? linkOf(root.pid, 'exe') ?? ''),
      // By now the process may have overwritten them.
      argv: [],
      unknown: ['argv' as const],
      terminal: terminalOf(root.pid),
    };
    const founded = new Map<number, Neighbourhood>();
    this.moveTree(root, new Set([root.pid]), (task) => {
      if (this.lineageOf(task).some((held) => standsInFor(held, basis))) return undefined;
      let inner = founded.get(task.neighbourhood);
      if (!inner) {
        const founder = {
          ...task,
          uid: root.uid,
          pid: task.neighbourhood === root.neighbourhood ? root.pid : task.pid,
        };
        inner = this.registry.found(founder, particulars, { joins: false });
        this.policies.bind(inner);
        founded.set(task.neighbourhood, inner);
      }
      return inner.id;
    });
    return [...founded.values()];
  }

  /** Frees the tree, and every member of a neighbourhood that `root` began. Gives the pids that it freed. */
  untag(root: Task): Set<number> {
    const begun = this.lineageOf(root).filter(({ pid }) => pid === root.pid);
    const members = this.tasks
      .read()
      .filter((task) => this.lineageOf(task).some((each) => begun.includes(each)));
    const freed = new Set<number>();
    this.moveTree(root, new Set([root, ...members].map(({ pid }) => pid)), (task) => {
      if (!task.neighbourhood) return undefined;
      freed.add(task.pid);
      return 0;
    });
    return freed;
  }

  private moveTree(root: Task, members: Set<number>, destination: (task: Task) => number | undefined): void {
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      const tasks = this.tasks.read();
      if (pass === 0 && !tasks.some(({ pid, started }) => pid === root.pid && started === root.started))
        return;
      addDescendants(members, tasks);
      for (const own of addDescendants(new Set([process.pid]), tasks)) members.delete(own);
      const moves = tasks.flatMap((task) => {
        const to = members.has(task.pid) ? destination(task) : undefined;
        return to === undefined ? [] : [{ task, to }];
      });
      if (moves.length === 0) return;
      this.tasks.move(moves);
    }
    throw new CannotFound(
      `some tasks of process ${root.pid} could not be moved; the table of members may be full`,
    );
  }
}
