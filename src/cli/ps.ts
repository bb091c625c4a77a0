import { ask } from '../control/client.js';
import type { NeighbourhoodSummary } from '../control/protocol.js';
import { EXIT } from './exit.js';
import { type JsonOption, printJson, printTable } from './output.js';

function rowsOf(all: NeighbourhoodSummary[], siblings: NeighbourhoodSummary[], depth: number): string[][] {
  return siblings.flatMap(({ id, pid, user, tags, tasks, limited, workspace, exe }) => [
    [
      `${depth > 0 ? `${'  '.repeat(depth - 1)}└ ` : ''}${id}`,
      String(pid),
      user,
      tags.map(({ name, source }) => `${name} (${source})`).join(', '),
      limited ? 'yes' : 'no',
      String(tasks),
      workspace ?? '(none)',
      exe,
    ],
    ...rowsOf(
      all,
      all.filter(({ parent }) => parent === id),
      depth + 1,
    ),
  ]);
}

export async function ps({ json }: JsonOption): Promise<number> {
  const all = await ask('ps', {});
  // A user may see a neighbourhood and not the one around it.
  const outermost = all.filter(({ parent }) => !all.some(({ id }) => id === parent));
  if (json) all.forEach(printJson);
  else if (all.length === 0) console.log('No neighbourhoods. "agentguard run -- COMMAND" starts one.');
  else
    printTable([
      ['ID', 'PID', 'USER', 'TAGS', 'LIMITED', 'TASKS', 'WORKSPACE', 'PROGRAM'],
      ...rowsOf(all, outermost, 0),
    ]);
  return EXIT.yes;
}
