import { closeSync, openSync, writeFileSync } from 'node:fs';
import { ask } from '../control/client.js';
import { EXIT } from './exit.js';
import { printJson } from './output.js';
import { usageError } from './receipts-source.js';
import { parseTime } from './selection.js';

export async function exportReceipts(file: string | undefined, options: { since?: string }): Promise<number> {
  const filter = { since: options.since === undefined ? undefined : parseTime('--since', options.since) };
  if (file === undefined || file === '-') {
    await ask('exportReceipts', filter, printJson);
    return EXIT.yes;
  }
  let descriptor: number | undefined;
  let failure: unknown;
  await ask('exportReceipts', filter, (envelope) => {
    try {
      // Opened only now, so that a refusal leaves an earlier export as it was.
      if (!failure) descriptor ??= openSync(file, 'w');
      if (!failure) writeFileSync(descriptor as number, `${JSON.stringify(envelope)}\n`);
    } catch (error) {
      failure = error;
    }
  });
  if (descriptor !== undefined) closeSync(descriptor);
  if (failure) throw usageError(`cannot write ${file}: ${(failure as Error).message}`);
  return EXIT.yes;
}
