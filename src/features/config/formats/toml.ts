import { parse, stringify, TomlError } from 'smol-toml';
import { attempt } from '../../../base/attempt.js';
import { Unreadable } from '../../../base/unreadable.js';
import { type Edit, type FileFormat, isTable } from './format.js';
import { itemsIn } from './keys.js';
import { textOf } from './text.js';

/** The most lines in one statement. Each further line costs another parse of them all. */
const MAX_STATEMENT_LINES = 400;

/** A header, an assignment, or a line with neither. */
interface Statement {
  text: string;
  isHeader: boolean;
  /** The full key path of what the statement defines. Empty for a comment. */
  path: string[];
}

const read = (text: string) => parse(text, { integersAsBigInt: 'asNeeded' });

function keysOf(parsed: unknown): string[] {
  const [only, ...others] = isTable(parsed) ? Object.entries(parsed) : [];
  return only && others.length === 0 ? [only[0], ...keysOf(only[1])] : [];
}

/** The library gives no positions, so a statement is the fewest lines that parse alone. */
function statementsIn(text: string): Statement[] {
  const statements: Statement[] = [];
  let [lines, table]: [string[], string[]] = [[], []];
  for (const line of text.split(/(?<=\n)/)) {
    if (lines.push(line) > MAX_STATEMENT_LINES) throw new Unreadable('has a value too long to edit');
    const written = lines.join('');
    const parsed = attempt(() => read(written));
    if (!parsed) continue;
    const [isHeader, keys] = [/^\s*\[/.test(written), keysOf(parsed)];
    if (isHeader) table = keys;
    statements.push({ text: written, isHeader, path: isHeader || !keys[0] ? keys : [...table, ...keys] });
    lines = [];
  }
  return statements;
}

const startsWith = (path: string[], start: string[]): boolean => start.every((key, at) => path[at] === key);

const nested = (path: string[], value: unknown) =>
  path.reduceRight<unknown>((inner, key) => ({ [key]: inner }), value);

/** A plain value goes under its table's header if there is one. All else goes at the end. */
function set(text: string, { path, value }: Edit): string {
  const kept = statementsIn(text.replace(/[^\n]$/, '$&\n')).filter((each) => !startsWith(each.path, path));
  const texts = kept.map((each) => each.text);
  if (value === undefined) return texts.join('');
  const written = `${stringify(nested(path, value)).trim()}\n`;
  const parent = path.slice(0, -1);
  const assignment = `${stringify(nested(path.slice(-1), value)).trim()}\n`;
  const header = kept.findIndex((each) => each.isHeader && each.path.join('\0') === parent.join('\0'));
  if (assignment.startsWith('[') || (header < 0 && parent.length > 0)) return `${texts.join('')}\n${written}`;
  return texts.toSpliced(header + 1, 0, assignment).join('');
}

export const toml: FileFormat = {
  items(bytes, reading) {
    try {
      return itemsIn(read(textOf(bytes)), reading);
    } catch (error) {
      if (!(error instanceof TomlError)) throw error;
      const fault = /redefine/.test(error.message.split('\n')[0] ?? '')
        ? 'has a duplicate key'
        : 'is not valid TOML';
      throw new Unreadable(`${fault} on line ${error.line}`);
    }
  },

  edit: (bytes, edits) => Buffer.from(edits.reduce(set, textOf(bytes))),
};
