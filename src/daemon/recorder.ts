import { readlinkSync } from 'node:fs';
import type { Journal } from '../journal/journal.js';
import type { Channel } from '../kernel/abi.js';
import type { Tree } from '../names/leases.js';
import { type Neighbourhood, treeOf } from '../neighbourhoods/neighbourhood.js';
import type { Rule } from '../policy/model.js';
import type { Generation } from './generation.js';

/** Who acted, and under which policy. It is fixed on arrival, since either may be gone by the time of writing. */
export interface Actor {
  time: Date;
  pid: number;
  exe?: string;
  channel: Channel;
  generation: Generation;
  /** Outermost first, and never empty. */
  lineage: Neighbourhood[];
}

export interface Objection {
  action: string;
  target: string;
  rule: Rule | undefined;
  because?: string;
  detail?: string;
}

export function treeOfActor({ lineage }: Pick<Actor, 'lineage'>): Tree {
  const tree = treeOf(lineage.at(-1) as Neighbourhood);
  return lineage.find(({ id }) => id === tree) ?? (lineage[0] as Neighbourhood);
}

export function runningProgram(pid: number): string | undefined {
  try {
    return readlinkSync(`/proc/${pid}/exe`);
  } catch {
    return undefined;
  }
}

export function record(
  journal: Journal,
  actor: Actor,
  { action, target, rule, because, detail }: Objection,
): void {
  const { id, tags, uid, lineage } = actor.lineage.at(-1) as Neighbourhood;
  journal.append({
    time: actor.time.toISOString(),
    verdict: actor.channel === 'enforced' ? 'denied' : 'would-deny',
    action,
    target,
    rule: rule?.id ?? '',
    because: because ?? rule?.because,
    detail,
    dryRun: actor.channel === 'dry-run',
    count: 1,
    pid: actor.pid,
    exe: actor.exe ?? runningProgram(actor.pid) ?? '',
    neighbourhood: id,
    tags,
    uid,
    lineage,
  });
}
