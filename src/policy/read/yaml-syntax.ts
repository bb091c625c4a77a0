/** Turns the YAML parser's complaints into the slips that people make in a policy. */
import type { YAMLException } from 'js-yaml';
import { quote } from '../diagnostics.js';
import { LIMITS } from '../limits.js';
import type { Span } from './reporter.js';

interface Explanation {
  span: Span;
  message: string;
  suggestion: string;
}

const NON_PRINTABLE = /(?![\t\n\r\x85])[\p{Cc}\p{Cs}\ufffe\uffff]/u;

const ODD_SPACE = String.raw`[\u00a0\u1680\u2000-\u200b\u202f\u205f\u3000]`;
const KEY = String.raw`\w[\w ]{0,200}`;
/** A line up to an odd space that stands in its indentation, after a dash, or beside a key's colon. */
const UP_TO_ODD_SPACE = new RegExp(`^[ -]*(?:(?:${KEY}: *)?${ODD_SPACE}|${KEY}${ODD_SPACE}(?=:))`, 'm');

/** Finds the first no-break or other odd space that stands where YAML needs a plain one. */
export function explainOddSpace(text: string): Explanation | undefined {
  const found = UP_TO_ODD_SPACE.exec(text);
  if (!found) return undefined;
  const end = found.index + found[0].length;
  const code = text
    .charCodeAt(end - 1)
    .toString(16)
    .toUpperCase()
    .padStart(4, '0');
  return {
    span: { start: end - 1, end },
    message: `this is a no-break or other non-ASCII space, U+${code}`,
    suggestion: 'YAML needs plain spaces; replace each one in the file',
  };
}

function lineAround(text: string, offset: number): { start: number; line: string } {
  const before = text.slice(0, offset);
  const start = Math.max(before.lastIndexOf('\n'), before.lastIndexOf('\r')) + 1;
  return { start, line: text.slice(start, start + LIMITS.entryLength).split(/[\r\n]/)[0] ?? '' };
}

function suggestFor(reason: string, line: string): string {
  if (/escape|hexadecimal/.test(reason)) return 'use single quotes, in which a backslash is itself';
  if (/quoted scalar/.test(reason)) return 'a quote on this line or above is not closed';
  if (/[\u2018\u2019\u201c\u201d]/.test(line)) return 'replace the curly quotes with straight ones';
  if (/^\s*```/.test(line)) return 'remove the Markdown fence';
  if (/^(<{7}|={7}|>{7})/.test(line)) return 'resolve the merge conflict';
  if (/^\s*[\u2013\u2014\u2022]/.test(line)) return 'start each item with a plain "- "';
  if (/^\s*-[^\s-]/.test(line)) return 'put a space after the dash';
  if (/^\s*[\w ]+:[^\s]/.test(line)) return 'put a space after the colon';
  const value = /^\s*(?:- +(?:\w+: +)?|[\w ]+: +)(\S.*)$/.exec(line)?.[1]?.trim() ?? '';
  if (/^(?:[@%`*!{]|\[[\da-f:]*:)/i.test(value) || /^[^"'[{].*: /.test(value)) {
    return `put the value in quotes: ${value.includes('"') ? `'${value.slice(0, 200)}'` : quote(value)}`;
  }
  if (/^["']/.test(value)) return 'put the whole value in one pair of quotes';
  if (/flow collection|node content/.test(reason) || value.startsWith('[')) {
    return 'close each "[" and "{", separate items with commas, and quote any that holds [ ] { } or starts with @ or *';
  }
  return 'indent the items of a list alike, start each with "- ", and close each quote and bracket above';
}

export function explainSyntaxError(text: string, { reason, mark }: YAMLException): Explanation {
  const offset = Math.min(mark?.position ?? 0, text.trimEnd().length);
  const at = (start: number) => ({ start, end: start + 1 });
  if (reason.includes('maxDepth')) {
    const message = `the policy is nested more than ${LIMITS.yamlDepth} levels deep`;
    return { span: at(offset), message, suggestion: 'a list includes another by its name' };
  }
  if (/non-printable|null byte|valid JSON character/.test(reason) && NON_PRINTABLE.test(text)) {
    const span = at(text.search(NON_PRINTABLE));
    return { span, message: 'the file holds a control character', suggestion: 'save it as plain UTF-8 text' };
  }
  const { start, line } = lineAround(text, offset);
  const tabIndent = /^ *\t/.exec(line)?.[0];
  if (tabIndent) {
    const span = at(start + tabIndent.length - 1);
    return { span, message: 'this line is indented with a tab', suggestion: 'YAML needs plain spaces' };
  }
  // The parser may notice an odd space only on a later line.
  const oddSpace = explainOddSpace(text.slice(0, start + line.length));
  if (oddSpace) return oddSpace;
  const message = `not valid YAML: ${reason.slice(0, 200)}`;
  return { span: at(offset), message, suggestion: suggestFor(reason, line) };
}
