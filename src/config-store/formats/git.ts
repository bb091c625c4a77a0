/** git's config syntax. No library says where a variable stands, and git itself must not be run here. */
import { fromBytes } from '../../policy/bytes.js';
import type { Bytes } from '../../policy/model.js';
import { type Edit, type FileFormat, type Item, lineAt, Unreadable } from './format.js';
import { accepts, advance, patternsOf } from './keys.js';

export interface Variable {
  /** The section, any subsection, and the variable. */
  path: Bytes[];
  name: Bytes;
  /** True where it has no `=`. */
  value: Bytes | true;
  start: number;
  end: number;
}

const BLANK = /[ \t\r\n]+|[#;][^\n]*/y;
const HEADER = /\[([A-Za-z\d.-]*)(?:[ \t\r]+"((?:[^"\\\n]|\\[^\n])*)")?\]/y;
const NAME = /([A-Za-z][A-Za-z\d-]*)[ \t]*(?:(=)|(?=\r?\n|$))/y;
const VALUE_PART = /\\\r?\n|\\$|\\[\s\S]|\r?\n|[ \t\r]|["#;]|[^\\"#; \t\r\n]+/y;
const ESCAPES: Record<string, string> = { '\\n': '\n', '\\t': '\t', '\\b': '\b', '\\\\': '\\', '\\"': '"' };
const BYTE_ORDER_MARK = '\xef\xbb\xbf';

class Scanner {
  at: number;

  constructor(private readonly text: Bytes) {
    this.at = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0;
  }

  take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = this.at;
    const found = token.exec(this.text);
    if (found) this.at = token.lastIndex;
    return found;
  }

  fail(): never {
    throw new Unreadable(`is not valid git config on line ${lineAt(this.text, this.at)}`);
  }

  /** Stops before the comment or the line's end that follows the value. */
  value(): Bytes {
    let [value, spaces, quoted, end] = ['', '', false, this.at];
    for (let found = this.take(VALUE_PART); found; found = this.take(VALUE_PART)) {
      const [part] = found;
      if (/^\r?\n/.test(part) || (!quoted && /^[#;]/.test(part))) break;
      if (!quoted && /^[ \t\r]/.test(part)) {
        if (value) spaces += ' ';
        continue;
      }
      [value, spaces, end] = [value + spaces, '', this.at];
      if (part === '"') quoted = !quoted;
      else if (!part.startsWith('\\')) value += part;
      else if (!/^\\(\r?\n)?$/.test(part)) value += ESCAPES[part] ?? this.fail();
    }
    this.at = end;
    return quoted ? this.fail() : value;
  }
}

function nameOf(path: Bytes[]): Bytes {
  return path.map((part, index) => (index === 1 && path.length === 3 ? part : part.toLowerCase())).join('.');
}

/** git joins the parts with dots and splits at the first and the last, so `[a.b]` is `[a "b"]`. */
function sectionOf(base: Bytes, quoted: Bytes | undefined): Bytes[] {
  const [section = '', ...dotted] = base.split('.');
  const rest = [
    ...dotted.map((part) => part.toLowerCase()),
    ...(quoted === undefined ? [] : [quoted.replace(/\\([^\n])/g, '$1')]),
  ];
  return rest.length > 0 ? [section, rest.join('.')] : [section];
}

export function variablesIn(text: Bytes): Variable[] {
  const scanner = new Scanner(text);
  const variables: Variable[] = [];
  let section: Bytes[] = [];
  // git's names end at a zero byte, so one could make a variable pass for another.
  if (text.includes('\0')) throw new Unreadable('is not text');
  while (scanner.at < text.length) {
    if (scanner.take(BLANK)) continue;
    const start = scanner.at;
    const header = scanner.take(HEADER);
    if (header) {
      if (header[0] === '[]') scanner.fail();
      section = sectionOf(header[1] as Bytes, header[2]);
      continue;
    }
    const [, variable, equals] = scanner.take(NAME) ?? scanner.fail();
    const path = [...section, variable as Bytes];
    variables.push({
      path,
      name: nameOf(path),
      value: equals ? scanner.value() : true,
      start,
      end: scanner.at,
    });
  }
  return variables;
}

function assignments({ path, value }: Edit): Bytes {
  const escaped = (text: Bytes): Bytes =>
    text.replace(
      /[\n\t\b\\"]/g,
      (character) => Object.keys(ESCAPES).find((key) => ESCAPES[key] === character) as string,
    );
  const spelled = (text: Bytes): Bytes =>
    /^ | $|[#;\r]|^$/.test(text) ? `"${escaped(text)}"` : escaped(text);
  return ([value].flat() as Variable['value'][])
    .map((each) => (each === true ? path.at(-1) : `${path.at(-1)} = ${spelled(each)}`))
    .join('\n\t');
}

function headerOf([section, ...rest]: Bytes[]): Bytes {
  return rest.length === 2 ? `[${section} "${rest[0]?.replace(/["\\]/g, '\\$&')}"]` : `[${section}]`;
}

/** With its line, if it has that to itself. */
function cut(text: Bytes, { start, end }: Variable): Bytes {
  const lineStart = text.lastIndexOf('\n', start) + 1;
  const rest = /[ \t\r]*(?:\n|$)/y;
  rest.lastIndex = end;
  const isAlone = /^[ \t]*$/.test(text.slice(lineStart, start)) && rest.test(text);
  return isAlone
    ? text.slice(0, lineStart) + text.slice(rest.lastIndex)
    : text.slice(0, start) + text.slice(end);
}

function set(text: Bytes, edit: Edit): Bytes {
  const [first, ...others] = variablesIn(text).filter(({ name }) => name === nameOf(edit.path));
  const rest = others.reduceRight(cut, text);
  if (edit.value === undefined) return first ? cut(rest, first) : rest;
  if (first) {
    const after = rest.slice(first.end);
    // Nothing may follow a variable that has no value.
    const isBare = [edit.value].flat().at(-1) === true && /^[^\n]/.test(after);
    return rest.slice(0, first.start) + assignments(edit) + (isBare ? '\n' : '') + after;
  }
  // A blank line ends a value that a backslash would continue.
  const ending = /\\\r?\n?$/.test(rest) ? '\n\n' : /[^\n]$/.test(rest) ? '\n' : '';
  return `${rest}${ending}${headerOf(edit.path)}\n\t${assignments(edit)}\n`;
}

export const git: FileFormat = {
  /** A variable that is set several times is one item, with a list of values. */
  items(bytes, reading) {
    const patterns = patternsOf(reading);
    const byName = new Map<Bytes, { path: Bytes[]; values: Variable['value'][] }>();
    for (const { path, name, value } of variablesIn(bytes.toString('latin1'))) {
      const known = byName.get(name) ?? { path, values: [] };
      byName.set(name, known);
      known.values.push(value);
    }
    return [...byName].flatMap(([name, { path, values }]): Item[] =>
      path.reduce(advance, patterns).some((rest) => accepts(rest, values))
        ? [{ path, name, value: values.length === 1 ? values[0] : values }]
        : [],
    );
  },

  edit: (bytes, edits) => Buffer.from(edits.reduce(set, bytes.toString('latin1')), 'latin1'),
  show: fromBytes,
};
