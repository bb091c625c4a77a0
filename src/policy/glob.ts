/** Parses shell globs into tokens for the compiler. Libraries make regular expressions, which backtrack. */
import { expand } from 'brace-expansion';
import { isAscii, toBytes } from '../base/bytes.js';
import { quote } from './diagnostics.js';
import { formatCount, LIMITS } from './limits.js';
import type { GlobToken } from './model.js';
import { Mistake } from './read/reporter.js';

const TOKEN = /\*+|\?|\[[!^]?(?:\\.|[^\\])(?:\\.|[^\\\]])*\]|\\.|[^*?[\\]+|./gsu;
const ASCII = String.fromCharCode(...Array(128).keys());

function countBraces(pattern: string): number {
  let depth = 0;
  let groups = 0;
  for (const [piece] of pattern.matchAll(/\\.|[{}]/gs)) {
    if (piece === '{') [depth, groups] = [depth + 1, groups + 1];
    if (piece === '}' && --depth < 0) break;
  }
  if (depth === 0) return groups;
  throw new Mistake(
    `the braces in ${quote(pattern)} do not pair up`,
    'write \\{ or \\} for the character itself; inside [ ], put an entry with braces in quotes',
  );
}

/** Backslash escapes other than of braces, commas and dots are left for `parseGlob`. */
export function expandBraces(pattern: string): string[] {
  if (!/[{}]/.test(pattern)) return [pattern];
  const tooMany = (what: string) =>
    new Mistake(`${quote(pattern)} ${what}`, 'use * or [ ], or several entries');
  if (countBraces(pattern) > LIMITS.bracesPerEntry) {
    throw tooMany(`has more than ${LIMITS.bracesPerEntry} pairs of braces`);
  }
  // The library halves each `\\` and leaves `${a,b}` alone, so both are hidden from it behind control
  // characters, which no entry may hold. It cuts its result short in silence, so ask it for one too many.
  const hidden = pattern.replace(/\\\\|\\?\$/g, (piece) => (piece.endsWith('$') ? '\x03' : '\x02'));
  const max = LIMITS.expansionsPerEntry + 1;
  const expansions = expand(hidden, { max, maxLength: 2 * max * LIMITS.entryLength });
  if (expansions.length === max) {
    throw tooMany(`expands to more than ${formatCount(LIMITS.expansionsPerEntry)} entries`);
  }
  if (expansions.reduce((total, { length }) => total + length, 0) > LIMITS.charactersPerEntry) {
    throw tooMany(`expands to more than ${formatCount(LIMITS.charactersPerEntry)} characters`);
  }
  return expansions.map((expansion) => expansion.replaceAll('\x02', '\\\\').replaceAll('\x03', '$'));
}

function parseClass(written: string): GlobToken {
  if (!isAscii(written)) {
    throw new Mistake(`${quote(written)} holds a character outside ASCII`, 'use braces, as in {é,è}');
  }
  if (/^\[.*\[:\w+:\]$/.test(written)) {
    throw new Mistake('named classes such as [:digit:] are not supported', 'write the range, as in [0-9]');
  }
  const negated = /^\[[!^]/.test(written);
  const body = written.slice(negated ? 2 : 1, -1);
  if (body === '')
    throw new Mistake(`${quote(written)} holds no character`, 'write \\[ for the bracket itself');
  let members = '';
  for (const [range, first = '', last = first] of body.matchAll(/\\?(.)(?:-\\?(.))?/gs)) {
    if (last < first) throw new Mistake(`the range ${range} runs backwards`, `write ${last}-${first}`);
    members += ASCII.slice(first.charCodeAt(0), last.charCodeAt(0) + 1);
  }
  return { kind: 'class', negated, members };
}

function literalOf(piece: string, name: string): string {
  if (piece === '[') {
    throw new Mistake(`the "[" in ${quote(name)} is not closed`, 'write \\[ for the bracket itself');
  }
  if (piece === '\\' || /^\\[\p{L}\p{N}]/u.test(piece)) {
    throw new Mistake(
      `a backslash in ${quote(name)} escapes nothing`,
      'separate names with "/", and write \\\\ for a backslash itself',
    );
  }
  return toBytes(piece.startsWith('\\') ? piece.slice(1) : piece);
}

/** Parses one name, after its braces are expanded. */
export function parseGlob(name: string): GlobToken[] {
  if (!/[*?[\\]/.test(name)) return [{ kind: 'text', text: toBytes(name) }];
  const tokens: GlobToken[] = [];
  for (const piece of name.match(TOKEN) ?? []) {
    const previous = tokens.at(-1);
    if (piece.startsWith('*')) tokens.push({ kind: 'star' });
    else if (piece === '?') tokens.push({ kind: 'class', negated: true, members: '' });
    else if (piece.startsWith('[') && piece.length > 1) tokens.push(parseClass(piece));
    else if (previous?.kind === 'text') previous.text += literalOf(piece, name);
    else tokens.push({ kind: 'text', text: literalOf(piece, name) });
  }
  return tokens;
}
