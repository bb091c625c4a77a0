/** What `explain` adds for `untrusted config`, whose verdict rests on the file as well as its name. */
import type { Target } from '../../policy/model.js';
import { rowsOf, targetAt } from '../config/source.js';

export async function trustIn(target: Target): Promise<{ cleared: boolean; note: string }> {
  const file = target.kind === 'path' && target.paths[0] ? targetAt(target.paths[0]) : undefined;
  if (!file)
    return { cleared: false, note: 'there is no such file; one that named no command would need no trust' };
  if (file.isDirectory) return { cleared: true, note: 'a directory needs no trust' };
  const {
    rows: [row],
    fromDaemon,
  } = await rowsOf(file);
  if (!row) return { cleared: true, note: 'it names no command, so it needs no trust' };
  if (row.trusted) return { cleared: true, note: 'its entries are trusted' };
  if (row.problem) return { cleared: false, note: `it ${row.problem}` };
  const note = fromDaemon
    ? '"agentguard config trust" shows its entries, and accepts them'
    : 'it needs trust, and the daemon is not running to say whether it has that';
  return { cleared: false, note };
}
