import { closeSync, constants, fchmodSync, fstatSync, ftruncateSync, openSync, writeFileSync } from 'node:fs';
import { fromBytes } from '../../base/bytes.js';
import { ask } from '../../daemon/client.js';
import { printable } from '../../policy/diagnostics.js';
import { findWorkspace } from '../../sys/git/workspace.js';
import { EXIT } from '../exit.js';
import { printJson } from '../output.js';
import { type FilterOptions, filterOf } from './filter.js';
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
  { all, ...options }: FilterOptions & { all?: boolean },
): Promise<number> {
  const chosen = filterOf(options);
  if (all && chosen.workspace) throw usageError('--all and --workspace exclude each other');
  const current = all || chosen.workspace ? undefined : findWorkspace('.').workspace;
  const filter = { ...chosen, workspace: current ? fromBytes(current) : chosen.workspace };
  if (current)
    console.error(
      `agentguard: exporting the receipts of ${printable(fromBytes(current))}; --all adds the others`,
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
