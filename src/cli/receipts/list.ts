import { commandLine } from '../../analysis/verify/commands.js';
import { fitsFilter, isGap, isRunning, type Receipt } from '../../features/receipts/receipt.js';
import { printable } from '../../policy/diagnostics.js';
import { EXIT } from '../exit.js';
import { type JsonOption, localTime, paint, printJson } from '../output.js';
import { type FilterOptions, filterOf } from './filter.js';
import { describeGap, eachEntry, type SourceOptions } from './source.js';

const MAX_COMMAND_LENGTH = 200;

export function shortly(command: string): string {
  return printable(
    command.length > MAX_COMMAND_LENGTH ? `${command.slice(0, MAX_COMMAND_LENGTH)}…` : command,
  );
}

function printReceipt(receipt: Receipt): void {
  const { id, start, exit, signal, cwd } = receipt;
  const status = signal ?? (exit === null ? (isRunning(receipt) ? 'running' : 'unknown') : `exit ${exit}`);
  console.log(
    [
      String(id).padStart(6),
      paint('dim', localTime(start)),
      paint(exit === 0 ? 'green' : signal || exit ? 'red' : 'yellow', status.padEnd('exit 127'.length)),
      shortly(commandLine(receipt)),
      paint('dim', `in ${cwd ?? '(unknown)'}`),
    ].join('  '),
  );
}

export async function list(options: JsonOption & SourceOptions & FilterOptions): Promise<number> {
  const { since, ...filter } = filterOf(options);
  let isEmpty = true;
  await eachEntry(options, { since }, (entry) => {
    if (!isGap(entry) && !fitsFilter(entry, filter)) return;
    isEmpty &&= isGap(entry);
    // With --json, gaps go to standard error, so that each line of output is a receipt.
    if (isGap(entry)) (options.json ? console.error : console.log)(paint('yellow', describeGap(entry)));
    else (options.json ? printJson : printReceipt)(entry);
  });
  if (isEmpty && !options.json) console.log('No receipts. "agentguard run -- COMMAND" gives some.');
  return EXIT.yes;
}
