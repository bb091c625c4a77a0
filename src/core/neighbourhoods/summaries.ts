/** The neighbourhoods as `ps` shows them. */
import { fromBytes } from '../../base/bytes.js';
import type { Scope } from '../../control/request.js';
import type { Needs } from '../core.js';
import type { Basis, Neighbourhood } from './neighbourhood.js';

export interface TagSummary {
  name: string;
  source: string;
  /** Only a learned tag has these two. */
  confidence?: number;
  evidence?: string[];
  /** The tag ends with the dry run. */
  dryRun?: true;
}

export interface NeighbourhoodSummary {
  id: number;
  parent: number | null;
  pid: number;
  exe: string;
  user: string;
  workspace: string | null;
  tags: TagSummary[];
  tasks: number;
  /** An enforced rule applies to it. */
  limited: boolean;
  /** False for a tag that is only shown: the kernel has no neighbourhood for it. */
  bound: boolean;
  /** Present once the first process, `pid`, has ended: the processes that are left. */
  survivors?: number[];
  frozen?: true;
  pod?: string;
}

/** Lists each tag once, as the innermost neighbourhood with that tag has it. */
function tagsOf(bases: (Basis & { ended?: boolean })[]): TagSummary[] {
  const held = bases.filter(({ ended }) => !ended);
  return held
    .filter((basis) => basis === held.findLast(({ tag }) => tag === basis.tag))
    .map(({ tag, source, confidence, evidence, dryRun }) => ({
      name: tag,
      source,
      confidence,
      evidence,
      dryRun: dryRun || undefined,
    }));
}

/** Returns the processes that are left in each neighbourhood whose first process has ended, by its id. */
export function findSurvivors({
  recognition,
  registry,
}: Needs<'recognition' | 'registry'>): Map<number, number[]> {
  const tasks = recognition.taggedTasks();
  const survivors = new Map<number, number[]>(registry.all().map(({ id }) => [id, []]));
  for (const { pid, neighbourhood } of tasks) {
    survivors.get(neighbourhood)?.push(pid);
    // A first process may since have moved into a nested neighbourhood.
    for (const id of registry.get(neighbourhood)?.lineage ?? [])
      if (registry.get(id)?.pid === pid) survivors.delete(id);
  }
  return survivors;
}

export async function summariseNeighbourhoods(
  {
    accounts,
    policies,
    reaper,
    recognition,
    registry,
  }: Needs<'accounts' | 'policies' | 'reaper' | 'recognition' | 'registry'>,
  { uid, within }: Scope,
): Promise<NeighbourhoodSummary[]> {
  const isVisible = (owner: number, lineage: Neighbourhood[]): boolean =>
    (uid === undefined || owner === uid) && (within === undefined || lineage.some(({ id }) => id === within));
  const innermost = (lineage: Neighbourhood[]) => lineage.findLast(({ ended }) => !ended);

  const found = await recognition.unbound(uid ?? registry.get(within)?.uid);
  // A harness's own tag that no rule uses is shown on its agent's line.
  const isHarness = ({ tag }: Basis): boolean =>
    policies.all().some(({ policy }) => policy.tags.get(tag)?.isHarness);
  const shown = found.filter((each) => !isHarness(each));
  const harnessesOf = (pid: number): Basis[] =>
    found.filter((each) => isHarness(each) && each.task.pid === pid);
  await Promise.all(shown.map(({ task }) => accounts.has(task.uid) || accounts.lookUp(task.uid)));
  const unbound = shown.flatMap(({ task, exe, id, ...basis }) => {
    const around = recognition.lineageOf(task);
    const outer = innermost(around);
    if (!isVisible(task.uid, around)) return [];
    return {
      id,
      parent: outer?.id ?? null,
      pid: task.pid,
      exe: fromBytes(exe),
      user: accounts.known(task.uid).user,
      workspace: null,
      tags: tagsOf([...around, basis, ...harnessesOf(task.pid)]),
      tasks: 0,
      limited: outer !== undefined && policies.limits(outer),
      bound: false,
    };
  });
  await reaper.reap();
  const survivors = findSurvivors({ recognition, registry });
  const bound = registry.all().flatMap((each) => {
    const lineage = registry.lineageOf(each);
    if (each.ended || !isVisible(each.uid, lineage)) return [];
    return {
      id: each.id,
      parent: innermost(lineage.slice(0, -1))?.id ?? null,
      pid: each.pid,
      exe: each.exe,
      user: each.user,
      workspace: each.places.workspace === undefined ? null : fromBytes(each.places.workspace),
      tags: tagsOf([...lineage, ...harnessesOf(each.pid)]),
      tasks: registry.tasksIn(each.id),
      limited: policies.limits(each),
      bound: true,
      survivors: survivors.get(each.id),
      pod: each.pod,
    };
  });
  return [...bound, ...unbound];
}
