/** Tags a running process tree, or removes all its tags. */

import { type Bytes, fromBytes } from '../../base/bytes.js';
import type { MountTable } from '../../kernel/mount-table.js';
import type { Task, TaskList } from '../../kernel/task-list.js';
import { linkOf } from '../../sys/process.js';
import type { Accounts } from '../survey/accounts.js';
import type { ProcessStart } from '../survey/helper/protocol.js';
import type { Adoption } from './adoption.js';
import { type Basis, isFirm, type Neighbourhood } from './neighbourhood.js';
import { CannotCreate, FACTS_OF_START, type Registry } from './registry.js';
import type { Starts } from './starts.js';

/** Each pass moves only the tasks that a not yet moved task forked during the previous pass. */
const MAX_PASSES = 50;

/** Adds the pids of all descendants of `members` to that set, and returns it. */
export function addDescendants(members: Set<number>, tasks: Task[]): Set<number> {
  const children = new Map<number, number[]>();
  for (const { pid, parent } of tasks) children.get(parent)?.push(pid) ?? children.set(parent, [pid]);
  for (const pid of members) for (const child of children.get(pid) ?? []) members.add(child);
  return members;
}

/** Whether the tag `held` makes it needless to add `wanted`. */
export function standsInFor(held: Basis & { ended?: boolean }, wanted: Basis): boolean {
  if (held.tag !== wanted.tag || held.ended) return false;
  return isFirm(held) || (held.source === wanted.source && !isFirm(wanted));
}

export interface TaggerParts {
  accounts: Accounts;
  adoption: Adoption;
  mounts: MountTable;
  registry: Registry;
  starts: Starts;
  tasks: TaskList;
}

export class Tagger {
  constructor(private readonly parts: TaggerParts) {}

  lineageOf({ neighbourhood }: Task): Neighbourhood[] {
    const own = this.parts.adoption.find(neighbourhood);
    return own ? this.parts.registry.lineageOf(own) : [];
  }

  /** Returns the neighbourhoods that it created: one inside each that the tree's tasks were in. */
  async tag(root: Task, basis: Basis, script?: Bytes): Promise<Neighbourhood[]> {
    const { accounts, mounts, starts, tasks } = this.parts;
    const hasTag = (task: Task): boolean => this.lineageOf(task).some((held) => standsInFor(held, basis));
    const running = tasks.read();
    const tree = addDescendants(new Set([root.pid]), running);
    if (running.every((task) => !tree.has(task.pid) || hasTag(task))) return [];

    const { pid, uid } = root;
    const exe = fromBytes(script ?? linkOf(pid, 'exe') ?? '');
    const around = this.lineageOf(root).map(({ id }) => id);
    const process = { pid, uid, directory: mounts.workingDirectoryOf(pid) };
    // A process whose files do not answer is tagged all the same, under the stricter reading.
    const read = await starts.read(process, around).catch(() => undefined);
    const start: ProcessStart = read ?? { account: accounts.known(uid) };
    const { own: _, ...facts } = start;
    // By now the process may have overwritten its arguments.
    const options = {
      ...basis,
      ...facts,
      exe,
      argv: [],
      unknown: ['argv' as const, ...(read ? [] : FACTS_OF_START)],
    };
    const created = new Map<number, Neighbourhood>();
    this.moveTree(root, new Set([root.pid]), (task) => {
      if (hasTag(task)) return undefined;
      let inner = created.get(task.neighbourhood);
      if (!inner) {
        const creator = {
          ...task,
          uid: root.uid,
          pid: task.neighbourhood === root.neighbourhood ? root.pid : task.pid,
        };
        inner = this.parts.registry.create(creator, options, { joins: false });
        starts.bind(inner, start);
        created.set(task.neighbourhood, inner);
      }
      return inner.id;
    });
    if (read && created.size > 0) starts.coverLater(read);
    return [...created.values()];
  }

  /** Untags the tree, and every member of a neighbourhood that `root` started. Returns their pids. */
  untag(root: Task): Set<number> {
    const begun = this.lineageOf(root).filter(({ pid }) => pid === root.pid);
    const members = this.parts.tasks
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
      const tasks = this.parts.tasks.read();
      if (pass === 0 && !tasks.some(({ pid, started }) => pid === root.pid && started === root.started))
        return;
      addDescendants(members, tasks);
      for (const own of addDescendants(new Set([process.pid]), tasks)) members.delete(own);
      const moves = tasks.flatMap((task) => {
        const to = members.has(task.pid) ? destination(task) : undefined;
        return to === undefined ? [] : [{ task, to }];
      });
      if (moves.length === 0) return;
      this.parts.tasks.move(moves);
    }
    throw new CannotCreate(
      `some tasks of process ${root.pid} could not be moved; the table of members may be full`,
    );
  }
}
