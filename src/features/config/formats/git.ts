/** Finds and edits the entries in git's config. */
import { type Bytes, fromBytes } from '../../../base/bytes.js';
import { ESCAPES, nameOf, type Variable, variablesIn } from '../../../sys/git/config-syntax.js';
import type { Edit, FileFormat, Item } from './format.js';
import { accepts, advance, patternsOf } from './keys.js';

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

/** Removes the variable, and its whole line if nothing else is on it. */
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
