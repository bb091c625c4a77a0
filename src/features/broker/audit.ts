/** Journals what the broker gives and refuses, under the neighbourhood that asked. */
import type { Needs } from '../../core/core.js';
import { runningProgram } from '../../core/events/recorder.js';

export interface AuditEntry {
  action: 'lease' | 'secret' | 'do';
  /** The heading of the policy's entry, as in "secret anthropic". */
  grant: string;
  target: string;
  detail?: string;
  refusal?: string;
  count?: number;
}

/** Logs nothing for a caller outside any neighbourhood. */
export function audit(
  { adoption, journal, registry }: Needs<'adoption' | 'journal' | 'registry'>,
  { neighbourhood: id, pid, exe }: { neighbourhood?: number; pid: number; exe?: string },
  { action, grant, target, detail, refusal, count = 1 }: AuditEntry,
): void {
  const neighbourhood = adoption.find(id);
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
      count,
      pid,
      exe: exe ?? runningProgram(pid) ?? '',
      neighbourhood: neighbourhood.id,
      tags,
      uid,
      lineage,
    },
    { lineage: registry.lineageOf(neighbourhood) },
  );
}
