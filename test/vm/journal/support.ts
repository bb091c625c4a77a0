import type { Group } from '../../../src/analysis/replay/tally.js';
import type { StoredEvent } from '../../../src/core/journal/event.js';
import type { Guest } from '../harness/index.js';
import { jsonLines } from '../support/command-line.js';

export async function now(guest: Guest): Promise<string> {
  return (await guest.must(['date', '-u', '+%FT%T.%3NZ'])).trim();
}

/** Sorted and without repeats, as "ACTION TARGET: RULE". */
export function deniedIn(events: StoredEvent[]): string[] {
  const denied = events.filter(({ verdict }) => verdict === 'denied');
  return [...new Set(denied.map(({ action, target, rule }) => `${action} ${target}: ${rule}`))].sort();
}

/** What `replay --json` prints as dev, with the newly denied in the same form. */
export async function replay(guest: Guest, words: string) {
  const { status, stdout, stderr } = await guest.exec(`agentguard replay --json ${words}`, { user: 'dev' });
  if (stderr) throw new Error(stderr);
  const lines = jsonLines(stdout);
  const newlyDenied = (lines.slice(0, -1) as Group[])
    .filter(({ change }) => change === 'newly-denied')
    .flatMap(({ rule, targets }) => targets.map(({ action, target }) => `${action} ${target}: ${rule}`));
  return { status, newlyDenied: newlyDenied.sort(), totals: lines.at(-1) };
}
