import { isAscii } from '../../base/bytes.js';
import { quote } from '../diagnostics.js';
import { expandBraces, parseGlob } from '../glob.js';
import type { PathEntry, Segment } from '../model.js';
import { Mistake } from './reporter.js';

export function isPathPattern(text: string): boolean {
  return /^(\/|@|\*\*\/|[~.](\/|$))/.test(text);
}

/** Unlike a pattern, an entry may open with braces, as in `{~,/etc}/a`. */
export function isPathEntry(text: string): boolean {
  return isPathPattern(text) || /^\{(\/|\*\*\/|[~.][/,])/.test(text);
}

function anchorOf(pattern: string): PathEntry['anchor'] {
  if (pattern.startsWith('~')) return 'home';
  if (pattern.startsWith('.')) return 'workspace';
  return pattern.startsWith('@') ? 'abstract' : 'root';
}

function parsePattern(pattern: string, text: string): PathEntry {
  const anchor = anchorOf(pattern);
  const segments: Segment[] = [];
  for (const name of pattern.slice(anchor === 'root' ? 0 : 1).split('/')) {
    if (name === '' || (name === '.' && anchor !== 'abstract')) continue;
    if (name === '..' && anchor !== 'abstract') {
      throw new Mistake(`${quote(text)} holds "..", which no real path does`, 'write the path it leads to');
    }
    if (name !== '**') segments.push({ kind: 'name', tokens: parseGlob(name) });
    else if (segments.at(-1)?.kind !== 'any-depth') segments.push({ kind: 'any-depth' });
  }
  if (anchor === 'abstract' && segments.length === 0) {
    throw new Mistake('"@" needs the name of an abstract socket after it', 'for all of them, write "@**"');
  }
  return { kind: 'path', anchor, segments, text };
}

/** Linux compares bytes, and an accent has two spellings that look alike, so both are covered. */
function spellings(pattern: string): string[] {
  return isAscii(pattern) ? [pattern] : [pattern, pattern.normalize('NFC'), pattern.normalize('NFD')];
}

export function holdsSeveralPaths(text: string): boolean {
  return /(?<!\\)\s(\/|~\/|\.\/|\*\*\/)|[,;](~\/|\*\*\/)/.test(text.replace(/\{[^{}]*\}/g, '{}'));
}

export function parsePathEntry(text: string): PathEntry[] {
  if (holdsSeveralPaths(text)) {
    throw new Mistake(
      `${quote(text)} looks like several paths in one entry`,
      'give each its own item in a list; if the space belongs to the name, put a backslash before it',
    );
  }
  const patterns = new Set(expandBraces(text).flatMap(spellings));
  return [...patterns].map((pattern) => {
    if (isPathPattern(pattern)) return parsePattern(pattern, text);
    throw new Mistake(`${quote(pattern)} is not a path`, 'start it with /, ~/, ./ or **/');
  });
}
