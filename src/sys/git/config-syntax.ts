/** Parses git's config syntax. No library reports a variable's position, and git must not be run here. */
import type { Bytes } from '../../base/bytes.js';
import { lineAt, Unreadable } from '../../base/unreadable.js';

export interface Variable {
  /** The section, any subsection, and the variable. */
  path: Bytes[];
  name: Bytes;
  /** `true` for a variable with no `=`. */
  value: Bytes | true;
  start: number;
  end: number;
}

const BLANK = /[ \t\r\n]+|[#;][^\n]*/y;
const HEADER = /\[([A-Za-z\d.-]*)(?:[ \t\r]+"((?:[^"\\\n]|\\[^\n])*)")?\]/y;
const NAME = /([A-Za-z][A-Za-z\d-]*)[ \t]*(?:(=)|(?=\r?\n|$))/y;
const VALUE_PART = /\\\r?\n|\\$|\\[\s\S]|\r?\n|[ \t\r]|["#;]|[^\\"#; \t\r\n]+/y;
export const ESCAPES: Record<string, string> = {
  '\\n': '\n',
  '\\t': '\t',
  '\\b': '\b',
  '\\\\': '\\',
  '\\"': '"',
};
/** Each name repeats its section's, so a small file with a long section could make gigabytes of names. */
const MAX_NAME_BYTES_IN_ALL = 16 << 20;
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

export function nameOf(path: Bytes[]): Bytes {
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
  let nameBytes = 0;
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
    const name = nameOf(path);
    nameBytes += name.length;
    if (nameBytes > MAX_NAME_BYTES_IN_ALL) throw new Unreadable('has too many long names');
    variables.push({
      path,
      name,
      value: equals ? scanner.value() : true,
      start,
      end: scanner.at,
    });
  }
  return variables;
}
