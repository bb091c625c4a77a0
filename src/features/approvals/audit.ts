/** Journals each request and each answer. */
import type { Needs } from '../../core/core.js';
import type { ASKING_VERDICTS } from '../../core/journal/event.js';
import type { Request } from './queue.js';

export interface AuditEntry extends Pick<Request, 'uid' | 'lineage' | 'tags' | 'pid' | 'exe'> {
  verdict: (typeof ASKING_VERDICTS)[number];
  action: string;
  target: string;
  /** Each gets an event. */
  rules: string[];
  detail: string;
  because?: string;
}

/** An event needs a neighbourhood, so an answer that concerns none gets an id of its own. */
export function audit(
  { journal, registry }: Needs<'journal' | 'registry'>,
  { rules, ...entry }: AuditEntry,
): void {
  const lineage = entry.lineage.length > 0 ? entry.lineage : [registry.newId()];
  const common = {
    time: new Date().toISOString(),
    dryRun: false,
    count: 1,
    neighbourhood: lineage.at(-1) as number,
  };
  for (const rule of rules)
    journal.append({ ...entry, ...common, lineage, rule }, { lineage: registry.lineageOf({ lineage }) });
}
