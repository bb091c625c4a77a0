import { type Difference, differences } from '../../features/receipts/difference.js';
import type { Receipt } from '../../features/receipts/receipt.js';
import { EXIT } from '../exit.js';
import { type JsonOption, paint, printJson } from '../output.js';
import { linesOf } from './show.js';
import { findReceipt, type SourceOptions } from './source.js';

function printDifference(
  a: Receipt,
  b: Receipt,
  { field, unknown, onlyA = [], onlyB = [] }: Difference,
): void {
  // If two PATHs differ only in order, no item is on one side alone, so print both whole.
  const inPart = unknown.length === 0 && onlyA.length + onlyB.length > 0;
  console.log(field);
  for (const line of inPart ? onlyA : linesOf(a, field)) console.log(paint('red', `  - ${line}`));
  for (const line of inPart ? onlyB : linesOf(b, field)) console.log(paint('green', `  + ${line}`));
}

export async function diff(
  first: string,
  second: string,
  options: JsonOption & SourceOptions,
): Promise<number> {
  const a = await findReceipt(first, options);
  const b = await findReceipt(second, options);
  const found = differences(a, b);
  const differs = found.some(({ unknown }) => unknown.length === 0);
  if (options.json) found.forEach(printJson);
  else {
    for (const difference of found) printDifference(a, b, difference);
    if (!differs) console.log('They differ in nothing that is known of both.');
  }
  return differs ? EXIT.no : EXIT.yes;
}
