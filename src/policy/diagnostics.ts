export interface Diagnostic {
  severity: 'error' | 'warning';
  message: string;
  /** Both counted from 1. Columns and lengths count UTF-16 code units, as editors do. */
  line: number;
  column: number;
  length: number;
  suggestion?: string;
  /** The rule or entry is well formed, but protects nothing. */
  idle?: true;
}

export const LINE_BREAK = /\r\n|\r|\n/g;

const SHOWN_BEFORE = 80;
const SHOWN_AFTER = 120;
const SGR = { error: '1;31', warning: '1;33', place: '1', gutter: '2', help: '1;36' };

/** Spells out control characters, and invisible ones that could disguise or reorder a line. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return code < 0x80 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u{${code.toString(16)}}`;
  });
}

/** Quotes a value for a message, cut short if it is long. */
export function quote(text: string): string {
  return `"${text.length > 80 ? `${text.slice(0, 77)}...` : text}"`;
}

export function terminalWidth(text: string): number {
  const wide = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}]/gu;
  return [...text.replace(/\p{Mn}/gu, '').replace(wide, '  ')].length;
}

function excerpt(sourceLine: string, { column, length }: Diagnostic) {
  const show = (from: number, to: number) => printable(sourceLine.slice(from, to).replaceAll('\t', '  '));
  const start = column - 1;
  const first = Math.max(0, start - SHOWN_BEFORE);
  const last = start + SHOWN_AFTER;
  const before = (first > 0 ? '...' : '') + show(first, start);
  return {
    source: before + show(start, last) + (sourceLine.length > last ? '...' : ''),
    indent: ' '.repeat(terminalWidth(before)),
    underline: '^'.repeat(Math.max(1, terminalWidth(show(start, Math.min(last, start + length))))),
  };
}

/** Ends with a line break, unless there is nothing to say. */
export function formatDiagnostics(
  file: string,
  text: string,
  diagnostics: Diagnostic[],
  { colour = false }: { colour?: boolean } = {},
): string {
  if (diagnostics.length === 0) return '';
  const paint = (role: keyof typeof SGR, part: string) =>
    colour ? `\x1b[${SGR[role]}m${part}\x1b[0m` : part;
  const sourceLines = text.split(LINE_BREAK);
  const blocks = diagnostics.map((diagnostic) => {
    const { severity, message, line, column, suggestion } = diagnostic;
    const { source, indent, underline } = excerpt(sourceLines[line - 1] ?? '', diagnostic);
    const margin = ' '.repeat(String(line).length);
    const place = paint('place', `${printable(file)}:${line}:${column}:`);
    const lines = [`${place} ${paint(severity, `${severity}:`)} ${printable(message)}`];
    if (source.trim() !== '') {
      lines.push(`  ${paint('gutter', `${line} |`)} ${source}`);
      lines.push(`  ${paint('gutter', `${margin} |`)} ${indent}${paint(severity, underline)}`);
    }
    if (suggestion) lines.push(`  ${paint('help', 'help:')} ${printable(suggestion)}`);
    return `${lines.join('\n')}\n`;
  });
  return blocks.join('\n');
}
