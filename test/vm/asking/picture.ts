/** Draws a screen that tmux captured as SVG, for the README. */
const CELL = { width: 8.4, height: 18 };
const MARGIN = 14;
/** Browsers collapse plain spaces. */
const NO_BREAK_SPACE = '\u00a0';
const PLAIN = '#e6edf3';
const COLOURS: Record<string, string> = {
  31: '#ff7b72',
  32: '#7ee787',
  33: '#e3b341',
  36: '#79c0ff',
  39: PLAIN,
};

export function pictureOf(screen: string, columns: number): string {
  let style = { fill: PLAIN, bold: false, dim: false };
  const lines = screen.replace(/\n$/, '').split('\n');
  const texts = lines.flatMap((line, row) => {
    let column = 0;
    return `m${line}`.split('\x1b[').flatMap((piece) => {
      const end = piece.indexOf('m');
      for (const code of end > 0 ? piece.slice(0, end).split(';') : []) {
        if (code === '0') style = { fill: PLAIN, bold: false, dim: false };
        style = {
          fill: COLOURS[code] ?? style.fill,
          bold: style.bold || code === '1',
          dim: style.dim || code === '2',
        };
      }
      const text = piece.slice(end + 1);
      const [x, length] = [MARGIN + column * CELL.width, [...text].length];
      column += length;
      if (!text.trim()) return [];
      const place = `x="${x.toFixed(1)}" y="${MARGIN + (row + 0.8) * CELL.height}" textLength="${(length * CELL.width).toFixed(1)}"`;
      const look = `fill="${style.fill}"${style.bold ? ' font-weight="bold"' : ''}${style.dim ? ' opacity="0.6"' : ''}`;
      return `<text ${place} ${look}>${text.replace(/[&<>]/g, (each) => `&#${each.charCodeAt(0)};`).replaceAll(' ', NO_BREAK_SPACE)}</text>`;
    });
  });
  const size = `width="${Math.ceil(columns * CELL.width + 2 * MARGIN)}" height="${lines.length * CELL.height + 2 * MARGIN}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="ui-monospace, Menlo, DejaVu Sans Mono, monospace" font-size="14">`,
    '<title>agentguard watch, with a request that waits</title>',
    `<rect ${size} rx="8" fill="#0d1117"/>`,
    ...texts,
    '</svg>\n',
  ].join('\n');
}
