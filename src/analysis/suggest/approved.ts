/** Turns the journal's approvals into entries for the rules that asked. */
import { toBytes } from '../../base/bytes.js';
import type { JournalEvent } from '../../core/journal/event.js';
import type { Policy } from '../../policy/model.js';
import { several } from '../replay/unanswered.js';
import type { RuleAdditions } from './needs.js';
import { patternFor } from './spelling.js';

type Answer = Pick<JournalEvent, 'verdict' | 'action' | 'target' | 'rule'>;

/** One approval can open several ports, which are an entry each. */
function entriesFor(target: string, home: string): string[] {
  if (!/^[/@]/.test(target)) {
    const [, host, ports = ''] = /^(.*):([\d,]+)$/.exec(target) ?? [];
    return host ? ports.split(',').map((port) => `${host}:${port}`) : [];
  }
  const isInHome = target.startsWith(`${home}/`);
  const [first, ...names] = toBytes(isInHome ? `~${target.slice(home.length)}` : target).split('/');
  return [
    [first?.startsWith('@') ? `@${patternFor(first.slice(1))}` : first, ...names.map(patternFor)].join('/'),
  ];
}

/** The answers come oldest first. What was revoked afterwards is left out, and so is becoming root. */
export function approvedAdditions(policy: Policy, answers: Answer[], home: string): RuleAdditions[] {
  return policy.rules.flatMap((rule, index) => {
    if (rule.kind !== 'access' || !rule.ask) return [];
    const counts = new Map<string, number>();
    for (const { verdict, target } of answers.filter((answer) => answer.rule === rule.id))
      for (const entry of entriesFor(target, home)) {
        if (verdict === 'approved') counts.set(entry, (counts.get(entry) ?? 0) + 1);
        if (verdict === 'revoked') counts.delete(entry);
      }
    return (['paths', 'hosts'] as const).flatMap((kind) => {
      const additions = [...counts]
        .filter(([entry]) => /^[/~@]/.test(entry) === (kind === 'paths'))
        .map(([entry, count]) => ({ entry, comment: `approved ${several(count, 'time')}` }));
      return additions.length > 0 ? { index, rule, kind, additions, omitted: 0 } : [];
    });
  });
}
