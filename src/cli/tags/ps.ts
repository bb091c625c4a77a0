import type { NeighbourhoodSummary, TagSummary } from '../../core/neighbourhoods/summaries.js';
import { ask } from '../../daemon/client.js';
import { printable } from '../../policy/diagnostics.js';
import { EXIT } from '../exit.js';
import { type JsonOption, printJson, printTable } from '../output.js';
import { type ShownNeighbourhood, withInheritedSecrets } from '../run/inherited-secrets.js';
import { survivorLines } from './survivors.js';

function describeTag({ name, source, confidence, dryRun }: TagSummary): string {
  const sureness = confidence === undefined ? '' : ` ${confidence.toFixed(2)}`;
  return `${name} (${source}${sureness}${dryRun ? ', dry run' : ''})`;
}

function printEvidence(all: NeighbourhoodSummary[]): void {
  for (const { id, tags } of all) {
    const { name, evidence } = tags.at(-1) ?? {};
    if (evidence)
      console.log([`\n${id} was taken for "${name}" on this evidence:`, ...evidence].join('\n  '));
  }
}

function printInheritedSecrets(all: ShownNeighbourhood[]): void {
  for (const { id, inheritedSecrets: names = [] } of all) {
    if (names.length > 0)
      console.log(
        `\n${id} was not started by "agentguard run", and inherited ${printable(names.join(', '))}.`,
      );
  }
}

function printSurvivors(all: NeighbourhoodSummary[]): void {
  for (const { id, pid, survivors = [] } of all) {
    if (survivors.length === 0) continue;
    const heading = `\nThe first process of ${id} (${pid}) has ended, and left these running:`;
    console.log([heading, ...survivorLines(survivors)].join('\n'));
  }
}

function rowsOf(all: NeighbourhoodSummary[], siblings: NeighbourhoodSummary[], depth: number): string[][] {
  return siblings.flatMap(
    ({ id, pid, user, tags, tasks, limited, bound, workspace, exe, survivors, frozen, pod }) => [
      [
        `${depth > 0 ? `${'  '.repeat(depth - 1)}└ ` : ''}${id}`,
        survivors ? 'ended' : String(pid),
        user,
        tags.map(describeTag).join(', '),
        limited ? 'yes' : 'no',
        bound ? `${tasks}${frozen ? ', frozen' : ''}` : '-',
        bound ? (workspace ?? '(none)') : '-',
        pod ? `${exe} in pod ${pod}` : exe,
      ],
      ...rowsOf(
        all,
        all.filter(({ parent }) => parent === id),
        depth + 1,
      ),
    ],
  );
}

export async function ps({ json }: JsonOption): Promise<number> {
  const all = await withInheritedSecrets(await ask('ps', {}));
  // A user may see a neighbourhood and not the one around it.
  const outermost = all.filter(({ parent }) => !all.some(({ id }) => id === parent));
  if (json) all.forEach(printJson);
  else if (all.length === 0)
    console.log(
      'No neighbourhoods. A known agent gets one as it starts, as does "agentguard run -- COMMAND".',
    );
  else {
    printTable([
      ['ID', 'PID', 'USER', 'TAGS', 'LIMITED', 'TASKS', 'WORKSPACE', 'PROGRAM'],
      ...rowsOf(all, outermost, 0),
    ]);
    printSurvivors(all);
    printEvidence(all);
    printInheritedSecrets(all);
  }
  return EXIT.yes;
}
