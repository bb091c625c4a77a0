/** The options that choose among receipts. */
import { resolve } from 'node:path';
import { fromBytes, toBytes } from '../../base/bytes.js';
import type { ReceiptFilter } from '../../features/receipts/receipt.js';
import { realPath } from '../../sys/real-path.js';
import { selectionOf } from '../journal/selection.js';
import { usageError } from './source.js';

export type FilterOptions = Partial<Record<keyof ReceiptFilter | 'since', string>>;

export function parseCommit(option: string, written: string): string {
  if (/^[\da-f]{7,64}$/i.test(written.trim())) return written.trim().toLowerCase();
  throw usageError(
    `${option} takes at least 7 digits of a commit's id, as "git rev-parse HEAD" gives it, not "${written}"`,
  );
}

export function filterOf({
  workspace,
  commit,
  ...options
}: FilterOptions): ReceiptFilter & { since?: string } {
  const { since, neighbourhood } = selectionOf(options);
  if (workspace === '') throw usageError('--workspace takes a directory');
  return {
    ...{ since, neighbourhood },
    workspace: workspace && fromBytes(realPath(toBytes(resolve(workspace)))),
    commit: commit === undefined ? undefined : parseCommit('--commit', commit),
  };
}
