import { basename } from 'node:path';
import { ask } from '../control/client.js';
import type { StoredEvent } from '../journal/event.js';
import { printable } from '../policy/diagnostics.js';
import { EXIT } from './exit.js';
import { type JsonOption, localTime, paint, toJson } from './output.js';
import { type SelectionOptions, selectionOf } from './selection.js';

interface LogOptions extends JsonOption, SelectionOptions {
  follow?: boolean;
  all?: boolean;
  verdict?: string;
  rule?: string;
}

const COLOURS = { denied: 'red', 'would-deny': 'yellow', allowed: 'green' } as const;
/** Fixed, since lines are printed as they come. Longer text pushes the rest of its own line along. */
const WIDTH = { verdict: 10, action: 7, target: 44, actor: 26 };

function formatEvent(event: StoredEvent): string {
  const { time, verdict, action, target, count, exe, pid, neighbourhood, rule, because, detail } = event;
  const reasons = [verdict !== 'allowed' && `rule: ${rule}`, detail, because].filter(Boolean).join('; ');
  const actor = printable(`by ${basename(exe) || '?'}[${pid}] in ${neighbourhood}`);
  const columns = [
    paint('dim', localTime(time)),
    paint(COLOURS[verdict], verdict.padEnd(WIDTH.verdict)),
    printable(action).padEnd(WIDTH.action),
    printable(count > 1 ? `${target} (${count} times)` : target).padEnd(WIDTH.target),
    paint('dim', reasons ? actor.padEnd(WIDTH.actor) : actor),
  ];
  return [...columns, printable(reasons)].join('  ').trimEnd();
}

export async function log({
  json,
  follow = false,
  all,
  verdict,
  rule,
  ...selection
}: LogOptions): Promise<number> {
  // What arrives together is written together.
  const lines: string[] = [];
  await ask('log', { ...selectionOf(selection), follow, all, verdict, rule }, (event) => {
    if (lines.push(json ? toJson(event) : formatEvent(event)) === 1)
      queueMicrotask(() => console.log(lines.splice(0).join('\n')));
  });
  return EXIT.yes;
}
