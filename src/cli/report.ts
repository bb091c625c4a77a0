import { writeFileSync } from 'node:fs';
import { printable } from '../policy/diagnostics.js';
import { Sensitive } from '../replay/sensitive.js';
import { Digest } from '../report/digest.js';
import { renderReport } from '../report/html.js';
import { CommandError, EXIT } from './exit.js';
import type { JsonOption } from './output.js';
import { describeSystemError } from './policy-file.js';
import { readRecord, thisHost } from './record.js';
import { type SelectionOptions, selectionOf } from './selection.js';

interface ReportOptions extends JsonOption, SelectionOptions {
  output?: string;
}

/** It shows what only its user, or root, may see. */
const OWNER_ONLY = 0o600;

export async function report({ output, json, ...options }: ReportOptions): Promise<number> {
  const selection = selectionOf(options);
  const digest = new Digest(selection, await Sensitive.load(thisHost));
  const data = digest.finish(await readRecord(selection, digest));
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
