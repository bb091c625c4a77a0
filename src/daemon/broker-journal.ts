/** Journals what the broker gives and refuses, under the neighbourhood that asked. */
import type { Core } from './daemon.js';
import { runningProgram } from './recorder.js';

export interface Dealing {
  action: 'lease' | 'secret' | 'do';
  /** The heading of the policy's entry, as in "secret anthropic". */
  grant: string;
  target: string;
  detail?: string;
  refusal?: string;
}

/** A caller in no neighbourhood has no journal. */
export function journalDealing(
  { journal, registry }: Core,
  { neighbourhood: id, pid }: { neighbourhood?: number; pid: number },
  { action, grant, target, detail, refusal }: Dealing,
): void {
  const neighbourhood = registry.get(id);
  if (!neighbourhood) return;
  const { tags, uid, lineage } = neighbourhood;
  journal.append(
    {
      time: new Date().toISOString(),
      verdict: refusal === undefined ? 'allowed' : 'denied',
      action,
      target,
      rule: grant,
      because: refusal,
      detail,
      dryRun: false,
      count: 1,
      pid,
      exe: runningProgram(pid) ?? '',
      neighbourhood: neighbourhood.id,
      tags,
      uid,
      lineage,
    },
    { lineage: registry.lineageOf(neighbourhood) },
  );
}
