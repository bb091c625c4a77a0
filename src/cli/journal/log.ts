import { basename } from 'node:path';
import type { StoredEvent } from '../../core/journal/event.js';
import { ask } from '../../daemon/client.js';
import { printable } from '../../policy/diagnostics.js';
import { EXIT } from '../exit.js';
import { type JsonOption, localTime, paint, toJson } from '../output.js';
import { columnsOf, fitted } from './denials.js';
import { openRecord, type SourceOptions } from './record.js';
import { type SelectionOptions, selectionOf } from './selection.js';
import { TimeOrder } from './time-order.js';

interface LogOptions extends JsonOption, SelectionOptions, SourceOptions {
  follow?: boolean;
  wide?: boolean;
  all?: boolean;
  verdict?: string;
  rule?: string;
}

export const COLOURS = {
  denied: 'red',
  'would-deny': 'yellow',
  allowed: 'green',
  asked: 'yellow',
  approved: 'green',
  refused: 'red',
  revoked: 'yellow',
  admin: 'yellow',
  lost: 'red',
} as const;
/** Column widths are fixed, since lines are printed as they come. Longer text shifts its own line. */
const WIDTH = { verdict: 10, action: 7, target: 44, actor: 26, program: 24, host: 40 };
/** In a pipe each event stays on one line, of at most this many columns. */
const PIPE_WIDTH = 200;
const NARROWEST_TERMINAL = 60;
const INDENT = '    ';
/** Longer than an allowed act takes to reach the journal, so that `--follow` can put it in its place. */
const FOLLOW_TICK_MS = 400;

export type Layout = 'wide' | 'pipe' | { columns: number };

function wrapped(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(' ').map((each) => fitted(each, width))) {
    const joined = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && columnsOf(joined) <= width) lines[lines.length - 1] = joined;
    else lines.push(word);
  }
  return lines;
}

/** On a terminal, what does not fit beside the target goes on indented lines below it. */
export function formatEvent(event: StoredEvent, layout: Layout, host?: string): string {
  const { time, verdict, action, count, exe, pid, neighbourhood, rule, because, detail, pod } = event;
  const when = localTime(time);
  const verb = printable(action).padEnd(WIDTH.action);
  const head = `${paint('dim', when)}  ${paint(COLOURS[verdict], verdict.padEnd(WIDTH.verdict))}  ${verb}  `;
  const target = printable(count > 1 ? `${event.target} (${count} times)` : event.target);
  const actor = `by ${fitted(basename(exe), WIDTH.program) || '?'}[${pid}]${neighbourhood ? ` in ${neighbourhood}` : ''}${host === undefined ? '' : ` on ${fitted(host, WIDTH.host)}`}`;
  const reasons = printable(
    [
      !['allowed', 'admin', 'lost'].includes(verdict) && `rule: ${rule}`,
      pod && `pod ${pod}`,
      detail,
      layout === 'wide' && because,
    ]
      .filter(Boolean)
      .join('; '),
  );

  const width = typeof layout === 'object' ? layout.columns : { wide: Infinity, pipe: PIPE_WIDTH }[layout];
  const room = width - columnsOf(`${when}  ${verdict.padEnd(WIDTH.verdict)}  ${verb}  `);
  const inColumns = `${target.padEnd(WIDTH.target)}  ${actor.padEnd(WIDTH.actor)}  ${reasons}`.trimEnd();
  if (columnsOf(inColumns) <= room) return head + inColumns;
  if (layout !== 'pipe') {
    const below = wrapped([actor, reasons].filter(Boolean).join('; '), width - INDENT.length);
    return [head + fitted(target, room), ...below.map((line) => INDENT + paint('dim', line))].join('\n');
  }
  const shared = room - columnsOf(`  ${actor}  `);
  const shortTarget = fitted(target, Math.max(shared >> 1, shared - columnsOf(reasons)));
  return `${head}${shortTarget}  ${actor}  ${fitted(reasons, shared - columnsOf(shortTarget))}`.trimEnd();
}

function layoutOf(wide: boolean | undefined): Layout {
  const { isTTY, columns } = process.stdout;
  if (wide) return 'wide';
  return isTTY && columns > 0 ? { columns: Math.max(columns, NARROWEST_TERMINAL) } : 'pipe';
}

/** Prints each machine's events in turn. Those from exports name their host. */
export async function log(options: LogOptions): Promise<number> {
  const { json, follow, wide, all, verdict, rule } = options;
  const choice = { ...selectionOf(options), all, verdict, rule };
  for (const source of await openRecord(options)) {
    const host = source.machine?.name;
    const order = new TimeOrder((lines) => console.log(lines.join('\n')));
    const print = (event: StoredEvent): void =>
      order.add(event.time, json ? toJson({ ...event, host }) : formatEvent(event, layoutOf(wide), host));
    const ticker = follow ? setInterval(() => order.tick(), FOLLOW_TICK_MS) : undefined;
    try {
      await (follow ? ask('log', { ...choice, follow }, print) : source.log(choice, print));
    } finally {
      clearInterval(ticker);
      order.finish();
    }
  }
  return EXIT.yes;
}
