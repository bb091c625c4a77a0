/** Turns raw figures into the table's rows. A row whose work was not run is NaN. */
import type { Figures } from './guest-run.js';

const MB = 1e6;

export interface Row {
  work: string;
  figure: number;
  limit: number;
  unit: string;
}

export function added(figures: Figures, guard: string, work: string): number {
  return (figures[`${guard} ${work}`] ?? Number.NaN) - (figures[`bare ${work}`] ?? Number.NaN);
}

export function rowsOf(figures: Figures): Row[] {
  const of = (name: string): number => figures[name] ?? Number.NaN;
  const against = (guard: string, work: string): number =>
    added(figures, 'agentguard', work) / added(figures, guard, work);
  const percent = (work: string, guard = 'agentguard'): number =>
    (100 * added(figures, guard, work)) / of(`bare ${work}`);
  const rows: [string, number, number, string][] = [
    ["Open of a file seen before, against Landlock's added cost", against('landlock', 'open-seen'), 0.6, '×'],
    [
      'The same, while the project holds a secret',
      added(figures, 'beside-secret', 'open-seen') / added(figures, 'landlock', 'open-seen'),
      0.6,
      '×',
    ],
    [
      'The same, with 100 projects and 1,000 approvals',
      added(figures, 'among-approvals', 'open-seen') / added(figures, 'landlock', 'open-seen'),
      0.6,
      '×',
    ],
    ["First open in a known directory, against AppArmor's", against('apparmor', 'open-first'), 1.5, '×'],
    ['10,000 patterns against 10', of('10000-patterns open-seen') - of('10-patterns open-seen'), 60, ''],
    ['Open by an untagged process', added(figures, 'untagged', 'open-seen'), 400, ''],
    ['Read', percent('read'), 3, '%'],
    ['Write', percent('write'), 3, '%'],
    ['Send on a connected socket', percent('send'), 3, '%'],
    ['The same, untagged', percent('send', 'untagged'), 2, '%'],
    ['Connect to an allowed address', percent('connect'), 10, '%'],
    ['The same, untagged', percent('connect', 'untagged'), 2, '%'],
    ['Fork and exec', percent('exec'), 15, '%'],
    ['The same, untagged', percent('exec', 'untagged'), 1.5, '%'],
    ['A C build', percent('build'), 1, '%'],
    ['`git status` on 20,000 files', percent('git'), 5, '%'],
    ['`npm install`', percent('npm'), 1, '%'],
    ['`run -- true`, against `node -e 0`', of('agentguard run') / of('bare node'), 2, '×'],
    ['The same, after a pause', of('agentguard first-run') / of('bare node'), 3, '×'],
    ['`run -- true`, against sandbox-runtime', of('agentguard run') / of('sandbox-runtime run'), 0.5, '×'],
    ['An approval holds, from its key in `watch`', of('agentguard allow-request') / 1e6, 100, ' ms'],
    ['The same, from the start of `agentguard allow`', of('agentguard allow-command') / 1e6, 100, ' ms'],
    ['`check` of the starter policy, against `node -e 0`', of('agentguard check') / of('bare node'), 3, '×'],
    ['`check` of 10,000 patterns and 10,000 names, on the host', of('host check-ms') / 1000, 2, ' s'],
    ['Its peak memory', of('host check-bytes') / MB, 300, ' MB'],
    ['All processes, with one agent at work', of('working proportional') / MB, 100, ' MB'],
    ['The same, with 1,000 neighbourhoods', of('crowded proportional') / MB, 150, ' MB'],
    ['Kernel maps, with 1,000 neighbourhoods', of('crowded maps') / MB, 64, ' MB'],
  ];
  return rows.map(([work, figure, limit, unit]) => ({ work, figure, limit, unit }));
}

function show({ figure, limit, unit }: Row): string {
  const text = `${Number(figure.toPrecision(Math.abs(figure) < 10 ? 2 : 3))}${unit}`;
  return figure > limit ? `**${text}**` : text;
}

/** In Markdown, with a column for each run. A missed target is bold. */
export function table(runs: Map<string, Figures>): string {
  const columns = [...runs.values()].map(rowsOf);
  const lines = (columns[0] ?? []).flatMap(({ work, figure, limit, unit }, index) =>
    Number.isNaN(figure)
      ? []
      : [[work, `${limit}${unit}`, ...columns.map((rows) => show(rows[index] as Row))]],
  );
  const head = ['Work', 'Target', ...runs.keys()];
  return [head, head.map(() => '---'), ...lines].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
