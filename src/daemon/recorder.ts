import { readlinkSync } from 'node:fs';
import type { Act } from '../journal/act.js';
import type { Journal, JournalEvent } from '../journal/journal.js';
import type { Channel } from '../kernel/abi.js';
import type { Tree } from '../names/leases.js';
import { type Neighbourhood, treeOf } from '../neighbourhoods/neighbourhood.js';
import type { Rule } from '../policy/model.js';
import type { Generation } from './generation.js';

const REMEMBERED_ACTS = 16_384;

/** Who acted. It is fixed on arrival, since the neighbourhoods may be gone by the time of writing. */
export interface Actor {
  time: Date;
  /** With `pid`, the same in all events of one act. */
  stamp?: number;
  pid: number;
  parentPid?: number;
  exe?: string;
  inDryRun: boolean;
  /** Outermost first, and never empty. */
  lineage: Neighbourhood[];
}

/** Whose objection it is. */
export interface Judge {
  channel: Channel;
  generation: Generation;
}

export interface Deed {
  action: string;
  target: string;
  detail?: string;
  act: Act | undefined;
}

export interface Objection extends Deed {
  rule: Rule | undefined;
  because?: string;
}

type Ruling = Pick<JournalEvent, 'verdict' | 'rule' | 'because' | 'dryRun'>;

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

/** An act is in the journal once for each policy that objects to it, or else once as allowed. */
export class Recorder {
  private readonly objectedTo = new Set<string>();

  constructor(private readonly journal: Journal) {}

  objection(actor: Actor, { channel }: Judge, objection: Objection): void {
    const { rule, because = rule?.because } = objection;
    const deed: Deed = this.wasObjectedTo(actor) ? { ...objection, act: { kind: 'repeat' } } : objection;
    if (this.objectedTo.size >= REMEMBERED_ACTS) this.objectedTo.clear();
    if (actor.stamp) this.objectedTo.add(`${actor.pid} ${actor.stamp}`);
    this.append(actor, deed, {
      verdict: channel === 'enforced' ? 'denied' : 'would-deny',
      rule: rule?.id ?? '',
      because,
      dryRun: channel === 'dry-run',
    });
  }

  allowed(actor: Actor, deed: Deed): void {
    if (deed.act?.kind === 'connect' && this.wasObjectedTo(actor)) return;
    this.append(actor, deed, { verdict: 'allowed', rule: '', dryRun: actor.inDryRun });
  }

  private wasObjectedTo({ pid, stamp }: Actor): boolean {
    return this.objectedTo.has(`${pid} ${stamp}`);
  }

  private append(actor: Actor, { action, target, detail, act }: Deed, ruling: Ruling): void {
    const { id, tags, uid, lineage } = actor.lineage.at(-1) as Neighbourhood;
    const event: JournalEvent = {
      time: actor.time.toISOString(),
      verdict: ruling.verdict,
      action,
      target,
      rule: ruling.rule,
      because: ruling.because,
      detail,
      dryRun: ruling.dryRun,
      count: 1,
      pid: actor.pid,
      parentPid: actor.parentPid,
      exe: actor.exe ?? runningProgram(actor.pid) ?? '',
      neighbourhood: id,
      tags,
      uid,
      lineage,
    };
    this.journal.append(event, { act, lineage: actor.lineage });
  }
}
