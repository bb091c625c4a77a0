import { closeSync, constants, fchmodSync, fstatSync, ftruncateSync, openSync, writeFileSync } from 'node:fs';
import { fromBytes } from '../../base/bytes.js';
import { ask } from '../../daemon/client.js';
import { printable } from '../../policy/diagnostics.js';
import { findWorkspace } from '../../sys/git/workspace.js';
import { EXIT } from '../exit.js';
import { parseTime } from '../journal/selection.js';
import { printJson } from '../output.js';
import { usageError } from './source.js';

/** Forces mode 0600 on a regular file, even an existing one, since receipts hold command lines. */
function openPrivately(file: string): number {
  const descriptor = openSync(file, constants.O_WRONLY | constants.O_CREAT, 0o600);
  if (fstatSync(descriptor).isFile()) {
    fchmodSync(descriptor, 0o600);
    ftruncateSync(descriptor);
  }
  return descriptor;
}

export async function exportReceipts(
  file: string | undefined,
  { since, all }: { since?: string; all?: boolean },
): Promise<number> {
  const workspace = all ? undefined : findWorkspace('.').workspace;
  const filter = {
    since: since === undefined ? undefined : parseTime('--since', since),
    workspace: workspace && fromBytes(workspace),
  };
  if (filter.workspace)
    console.error(
      `agentguard: exporting the receipts of ${printable(filter.workspace)}; --all adds the others`,
    );
  if (file === undefined || file === '-') {
    await ask('exportReceipts', filter, printJson);
    return EXIT.yes;
  }
  let descriptor: number | undefined;
  let failure: unknown;
  await ask('exportReceipts', filter, (envelope) => {
    try {
      // Opened only now, so that a refusal leaves an earlier export as it was.
      if (!failure) descriptor ??= openPrivately(file);
      if (!failure) writeFileSync(descriptor as number, `${JSON.stringify(envelope)}\n`);
    } catch (error) {
      failure = error;
    }
  });
  if (descriptor !== undefined) closeSync(descriptor);
  if (failure) throw usageError(`cannot write ${file}: ${(failure as Error).message}`);
  return EXIT.yes;
}
