import { writeFileSync } from 'node:fs';
import { Sensitive } from '../../analysis/replay/sensitive.js';
import { Digest } from '../../analysis/report/digest.js';
import { renderReport } from '../../analysis/report/html.js';
import { ask } from '../../daemon/client.js';
import { isGap } from '../../features/receipts/receipt.js';
import { printable } from '../../policy/diagnostics.js';
import { CommandError, describeSystemError, EXIT } from '../exit.js';
import type { JsonOption } from '../output.js';
import { readRecord, thisHost } from './record.js';
import { type SelectionOptions, selectionOf } from './selection.js';

interface ReportOptions extends JsonOption, SelectionOptions {
  output?: string;
}

/** A report holds events that only this user, or root, may see. */
const OWNER_ONLY = 0o600;

export async function report({ output, json, ...options }: ReportOptions): Promise<number> {
  const selection = selectionOf(options);
  const digest = new Digest(selection, await Sensitive.load(thisHost));
  const gaps = await readRecord(selection, digest);
  const problem = await ask('receipts', { since: selection.since }, (entry) => {
    if (!isGap(entry)) digest.receipt(entry);
  }).then(
    () => undefined,
    ({ message }: Error) => printable(`Command lines are missing: ${message}`),
  );
  const data = digest.finish(gaps);
  if (problem) data.notes.push(problem);
  const text = json ? `${JSON.stringify(data)}\n` : renderReport(data);
  if (output === undefined || output === '-') {
    process.stdout.write(text);
    return EXIT.yes;
  }
  try {
    writeFileSync(output, text, { mode: OWNER_ONLY });
  } catch (error) {
    throw new CommandError(printable(`cannot write ${output}: ${describeSystemError(error)}`), EXIT.usage);
  }
  return EXIT.yes;
}
