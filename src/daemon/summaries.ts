/** The neighbourhoods as `ps` shows them. */
import type { NeighbourhoodSummary, TagSummary } from '../control/protocol.js';
import { accountOf } from '../host/accounts.js';
import type { Basis, Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import { fromBytes } from '../policy/bytes.js';
import type { Daemon } from './daemon.js';

/** Each tag once, by the innermost that gives it. */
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

export function summariseNeighbourhoods(
  { registry, policies, recognition, learning, reap }: Daemon,
  { uid, within }: { uid?: number; within?: number },
): NeighbourhoodSummary[] {
  const isVisible = (owner: number, lineage: Neighbourhood[]): boolean =>
    (uid === undefined || owner === uid) && (within === undefined || lineage.some(({ id }) => id === within));
  const innermost = (lineage: Neighbourhood[]) => lineage.findLast(({ ended }) => !ended);

  learning.catchUp();
  const unbound = recognition.unbound().flatMap(({ task, exe, id, ...basis }) => {
    const around = recognition.lineageOf(task);
    const outer = innermost(around);
    if (!isVisible(task.uid, around)) return [];
    return {
      id,
      parent: outer?.id ?? null,
      pid: task.pid,
      exe: fromBytes(exe),
      user: accountOf(task.uid).user,
      workspace: null,
      tags: tagsOf([...around, basis]),
      tasks: 0,
      limited: outer !== undefined && policies.limits(outer),
      bound: false,
    };
  });
  reap();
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
      tags: tagsOf(lineage),
      tasks: registry.tasksIn(each.id),
      limited: policies.limits(each),
      bound: true,
    };
  });
  return [...bound, ...unbound];
}
