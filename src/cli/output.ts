/** Writes to standard output. All text is made printable, since confined processes choose names. */
import { styleText } from 'node:util';
import { toJson } from '../base/json-text.js';
import { printable } from '../policy/diagnostics.js';

export { toJson };

export interface JsonOption {
  json?: boolean;
}

export type Colour = 'red' | 'green' | 'yellow' | 'dim';

export function wantsColour(stream: NodeJS.WriteStream): boolean {
  return Boolean(stream.isTTY) && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

export function paint(colour: Colour, text: string): string {
  return wantsColour(process.stdout)
    ? styleText(colour, printable(text), { validateStream: false })
    : printable(text);
}

export function printJson(value: object): void {
  console.log(toJson(value));
}

export function printTable(rows: string[][]): void {
  const cells = rows.map((row) => row.map(printable));
  const width = (column: number): number => Math.max(...cells.map((row) => row[column]?.length ?? 0));
  const widths = (cells[0] ?? []).map((_, column) => width(column));
  for (const row of cells)
    console.log(
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    );
}

export function countOf(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function localTime(time: string): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 19)
    .replace('T', ' ');
}
