/** What each guard adds to each piece of work, as bars in SVG. Each group of bars has its own scale. */
import type { Figures } from './guest-run.js';
import { added } from './targets.js';

const TITLE = 'Instructions that each guard adds';
const IN_KERNEL = { agentguard: 'agentguard', landlock: 'Landlock', apparmor: 'AppArmor' };
const SANDBOXES = {
  agentguard: 'agentguard',
  bubblewrap: 'bubblewrap',
  'sandbox-runtime': 'sandbox-runtime',
};
const WORKS = [
  { work: 'open-seen', title: 'Open of a file seen before', guards: IN_KERNEL },
  { work: 'open-first', title: 'First open in a known directory', guards: IN_KERNEL },
  { work: 'exec', title: 'Fork and exec', guards: SANDBOXES },
  { work: 'git', title: 'git status', guards: SANDBOXES },
  { work: 'build', title: 'A C build', guards: SANDBOXES },
  { work: 'npm', title: 'npm install', guards: SANDBOXES },
];
const [LABEL_WIDTH, BAR_WIDTH, COLUMN_WIDTH, LINE] = [145, 170, 385, 20];

function column(name: string, figures: Figures, left: number): { shapes: string[]; height: number } {
  let y = 2.5 * LINE;
  const text = (x: number, words: string, style = ''): string =>
    `<text x="${left + x}" y="${y}"${style}>${words}</text>`;
  const shapes = [text(12, name, ' font-weight="bold"')];
  for (const { work, title, guards } of WORKS) {
    const bars = Object.entries(guards).map(([guard, label]) => ({
      label,
      percent: (100 * added(figures, guard, work)) / (figures[`bare ${work}`] ?? Number.NaN),
    }));
    if (bars.some(({ percent }) => Number.isNaN(percent))) continue;
    const scale = BAR_WIDTH / Math.max(...bars.map(({ percent }) => percent), 1);
    y += 1.5 * LINE;
    shapes.push(text(12, title));
    for (const { label, percent } of bars) {
      y += LINE;
      const width = Math.max(0, Math.round(percent * scale));
      const fill = label === 'agentguard' ? '#1f6feb' : '#9aa4af';
      shapes.push(
        text(24, label),
        `<rect x="${left + LABEL_WIDTH}" y="${y - 12}" width="${width}" height="15" fill="${fill}"/>`,
        text(LABEL_WIDTH + width + 6, `${percent.toFixed(1)}%`),
      );
    }
  }
  return { shapes, height: y + LINE };
}

export function chart(runs: Map<string, Figures>): string {
  const columns = [...runs].map(([name, figures], index) => column(name, figures, index * COLUMN_WIDTH));
  const size = `width="${columns.length * COLUMN_WIDTH}" height="${Math.max(...columns.map(({ height }) => height))}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} role="img" font-family="sans-serif" font-size="13">
<title>${TITLE}</title>
<rect ${size} fill="#fff"/>
<text x="12" y="${LINE}" font-size="15" font-weight="bold">${TITLE}</text>
${columns.flatMap(({ shapes }) => shapes).join('\n')}
</svg>
`;
}
