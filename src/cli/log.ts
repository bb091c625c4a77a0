import { basename } from 'node:path';
import { ask } from '../control/client.js';
import type { StoredEvent } from '../journal/event.js';
import { printable } from '../policy/diagnostics.js';
import { CommandError, EXIT } from './exit.js';
import { type JsonOption, paint, printJson } from './output.js';

interface LogOptions extends JsonOption {
  follow?: boolean;
  since?: string;
  verdict?: string;
}

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
const AGE =
  /^(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)(?: ago)?$/i;
const TIME = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?$/;

/** A time with no zone is local, and so is a date alone. */
export function parseSince(written: string, now = Date.now()): string {
  const text = written.trim();
  const [, amount, unit] = AGE.exec(text) ?? [];
  let time = Number.NaN;
  if (unit)
    time = Math.max(0, now - Number(amount) * (UNIT_SECONDS[unit.charAt(0).toLowerCase()] as number) * 1000);
  else if (TIME.test(text)) time = Date.parse(text.length === 10 ? `${text}T00:00` : text.replace(' ', 'T'));
  if (Number.isNaN(time)) {
    throw new CommandError(
      `--since takes an age such as 10m or a time such as 2026-01-31T09:00, not "${written}"`,
      EXIT.usage,
    );
  }
  return new Date(time).toISOString();
}

function localTime(time: string): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 19)
    .replace('T', ' ');
}

function printEvent({
  time,
  verdict,
  action,
  target,
  count,
  exe,
  pid,
  rule,
  because,
  detail,
}: StoredEvent): void {
  const act = `${action.padEnd(7)} ${target}${count > 1 ? ` (${count} times)` : ''}`;
  const reasons = [`rule: ${rule}`, detail, because].filter((reason) => reason !== undefined);
  console.log(
    [
      paint('dim', localTime(time)),
      paint(verdict === 'denied' ? 'red' : 'yellow', verdict.padEnd('would-deny'.length)),
      printable(act),
      paint('dim', `by ${basename(exe) || '?'}[${pid}]`),
      printable(reasons.join('; ')),
    ].join('  '),
  );
}

export async function log({ json, follow = false, since, verdict }: LogOptions): Promise<number> {
  const filter = { follow, verdict, since: since === undefined ? undefined : parseSince(since) };
  await ask('log', filter, json ? printJson : printEvent);
  return EXIT.yes;
}
