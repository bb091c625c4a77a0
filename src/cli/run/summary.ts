/** What `run` says once its command has ended. */
import { type Denials, fitted } from '../journal/denials.js';
import { countOf } from '../output.js';

const RULES_SHOWN = 3;
const ACTS_SHOWN = 2;

function linesFor(heading: string, denials: Denials, width: number): string[] {
  if (denials.count === 0) return [];
  const rules = denials.byRule();
  const lines = rules.slice(0, RULES_SHOWN).flatMap(({ rule, acts }) => [
    `  ${fitted(rule, width - 2)}`,
    ...acts.slice(0, ACTS_SHOWN).map(({ action, target, count }, index) => {
      const more =
        index === ACTS_SHOWN - 1 && acts.length > ACTS_SHOWN ? `, and ${acts.length - ACTS_SHOWN} more` : '';
      const ending = `${count > 1 ? ` (${count} times)` : ''}${more}`;
      return `    ${action} ${fitted(target, Math.max(20, width - 5 - action.length - ending.length))}${ending}`;
    }),
  ]);
  const others =
    rules.length > RULES_SHOWN ? [`  and under ${countOf(rules.length - RULES_SHOWN, 'other rule')}`] : [];
  return [`agentguard ${heading} ${countOf(denials.count, 'act')}:`, ...lines, ...others];
}

/** Returns no lines if nothing was denied or would have been. */
export function summaryLines(id: number, denied: Denials, audited: Denials, width: number): string[] {
  const lines = [...linesFor('denied', denied, width), ...linesFor('would have denied', audited, width)];
  return lines.length > 0 ? [...lines, `For all of them: agentguard log --neighbourhood ${id}`] : [];
}

/**
 * The shell does not wait for the summary, and may have printed its prompt. So this makes room above
 * the cursor's line, writes there without wrapping, and goes back.
 */
export function aboveCursor(lines: string[]): string {
  const { length } = lines;
  const makeRoom = `${'\x1bD'.repeat(length)}\x1b[${length}A\x1b7\x1b[${length}L`;
  return `${makeRoom}\x1b[?7l\r${lines.join('\n\r')}\x1b[?7h\x1b8\x1b[${length}B`;
}
