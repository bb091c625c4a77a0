/** What each guard adds to an open, as bars in SVG. */
import type { Figures } from './guest-run.js';
import { added } from './targets.js';

const WORKS = { 'open-seen': 'a file seen before', 'open-first': 'first open in a known directory' };
const GUARDS = { agentguard: 'agentguard', landlock: 'Landlock', apparmor: 'AppArmor' };
const [LABEL_WIDTH, BAR_WIDTH, WIDTH, LINE] = [110, 440, 620, 22];

export function chart(runs: Map<string, Figures>): string {
  const groups = Object.entries(WORKS).flatMap(([work, title]) =>
    [...runs].map(([name, figures]) => ({
      title: `${name}: ${title}`,
      bars: Object.entries(GUARDS).map(([guard, label]) => ({ label, cost: added(figures, guard, work) })),
    })),
  );
  const scale = BAR_WIDTH / Math.max(...groups.flatMap(({ bars }) => bars.map(({ cost }) => cost)));
  let y = LINE;
  const text = (x: number, words: string, style = ''): string =>
    `<text x="${x}" y="${y}"${style}>${words}</text>`;
  const shapes = [text(12, 'Instructions added to one open and close', ' font-size="15" font-weight="bold"')];
  for (const { title, bars } of groups) {
    y += 1.5 * LINE;
    shapes.push(text(12, title, ' font-weight="bold"'));
    for (const { label, cost } of bars) {
      y += LINE;
      const [width, fill] = [Math.round(cost * scale), label === GUARDS.agentguard ? '#1f6feb' : '#9aa4af'];
      shapes.push(
        text(24, label),
        `<rect x="${LABEL_WIDTH}" y="${y - 13}" width="${width}" height="16" fill="${fill}"/>`,
        text(LABEL_WIDTH + width + 6, cost.toLocaleString('en')),
      );
    }
  }
  const size = `width="${WIDTH}" height="${y + LINE}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} role="img" font-family="sans-serif" font-size="13">
<title>Instructions added to one open and close</title>
<rect ${size} fill="#fff"/>
${shapes.join('\n')}
</svg>
`;
}
