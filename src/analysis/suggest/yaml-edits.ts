/**
 * Adds to a policy's text and keeps its comments and layout. Each edit is also made to the parsed
 * data, and where the text does not come out equal, as with anchors or JSON, the file is written afresh.
 */
import { isDeepStrictEqual } from 'node:util';
import { dump } from 'js-yaml';
import { printable } from '../../policy/diagnostics.js';
import { LoadAbandoned, Reporter } from '../../policy/read/reporter.js';
import { field, itemsOf, pairsOf, parseYaml, type YamlNode } from '../../policy/read/yaml.js';
import type { Addition } from './usage.js';

/** `list` is a list's key as written, and `rule` is a rule's index. */
export type Edit =
  | { kind: 'extend'; list: string; additions: Addition[] }
  | { kind: 'define'; list: string; comment: string; additions: Addition[]; except: string[] }
  | { kind: 'include'; list: string; name: string }
  | { kind: 'except'; rule: number; name: string };

type Data = string | null | Data[] | { [key: string]: Data };
type Mapping = Record<string, Data>;

export function parseText(text: string): YamlNode | undefined {
  const reporter = new Reporter(text);
  try {
    const root = parseYaml(reporter);
    return reporter.hasErrors ? undefined : root;
  } catch (error) {
    if (error instanceof LoadAbandoned) return undefined;
    throw error;
  }
}

function dataOf(node: YamlNode | undefined): Data {
  if (node?.kind === 'text') return node.text;
  if (node?.kind === 'sequence') return node.items.map(dataOf);
  if (node?.kind !== 'mapping') return null;
  return Object.fromEntries(pairsOf(node).map(({ key, value }) => [key.text, dataOf(value)]));
}

function listed(data: Data | undefined): Data[] {
  if (data === undefined || data === null) return [];
  return Array.isArray(data) ? data : [data];
}

function isMapping(data: Data | undefined): data is Mapping {
  return typeof data === 'object' && data !== null && !Array.isArray(data);
}

function editData(root: Mapping, edit: Edit): Mapping {
  if (edit.kind === 'except') {
    const rules = listed(root.rules);
    const written = rules[edit.rule] ?? null;
    const rule = isMapping(written) ? written : { rule: written };
    return {
      ...root,
      rules: rules.with(edit.rule, { ...rule, except: [...listed(rule.except), edit.name] }),
    };
  }
  const lists = isMapping(root.lists) ? root.lists : {};
  const added = edit.kind === 'include' ? [edit.name] : edit.additions.map(({ entry }) => entry);
  const old = lists[edit.list];
  let list: Data = isMapping(old)
    ? { ...old, include: [...listed(old.include), ...added] }
    : [...listed(old), ...added];
  if (edit.kind === 'define' && edit.except.length > 0) list = { include: added, except: edit.except };
  return { ...root, lists: { ...lists, [edit.list]: list } };
}

/** Quotes the entry if YAML needs that. A JSON string is valid YAML, as entries hold no control character. */
function scalar(entry: string): string {
  return /^(?:[a-z/]|[~.]\/|\d+\.)[\w./*+:-]*(?<!:)(?: \w+)*$/i.test(entry) ? entry : JSON.stringify(entry);
}

/** YAML allows no noncharacter, even in a comment. */
export function commentLine(text: string): string {
  return `# ${printable(text).replace(/\p{Noncharacter_Code_Point}/gu, '?')}`.trimEnd();
}

function itemLines(additions: Addition[]): string[] {
  return additions.map(({ entry, comment }) => `- ${scalar(entry)} ${commentLine(comment)}`);
}

function indented(lines: string[], columns: number): string[] {
  return lines.map((line) => ' '.repeat(columns) + line);
}

/** Applies one edit and returns the new text. The parsed offsets are stale after that. */
class Editor {
  constructor(
    private readonly text: string,
    private readonly root: YamlNode,
  ) {}

  apply(edit: Edit): string | undefined {
    if (edit.kind === 'define') return this.define(edit);
    if (edit.kind === 'except') return this.except(itemsOf(field(this.root, 'rules'))[edit.rule], edit.name);
    const value = field(field(this.root, 'lists'), edit.list);
    const members = value?.kind === 'mapping' ? field(value, 'include') : value;
    if (edit.kind === 'include') return this.addName(members, edit.name);
    return members && this.addItems(members, itemLines(edit.additions));
  }

  private splice(start: number, end: number, inserted: string): string {
    return this.text.slice(0, start) + inserted + this.text.slice(end);
  }

  private lineStart(offset: number): number {
    return this.text.slice(0, offset).lastIndexOf('\n') + 1;
  }

  private column(offset: number): number {
    return offset - this.lineStart(offset);
  }

  /** A node's span leaves out the quotes. */
  private withQuotes({ start, end }: YamlNode): [number, number] {
    return /["']/.test(this.text[start - 1] ?? '') ? [start - 1, end + 1] : [start, end];
  }

  private afterLineOf(offset: number, lines: string[]): string {
    const end = this.text.indexOf('\n', offset);
    return this.splice(end, end, lines.map((line) => `\n${line}`).join(''));
  }

  private addItems(sequence: YamlNode, lines: string[]): string {
    return this.afterLineOf(sequence.end, indented(lines, this.column(sequence.start)));
  }

  private addName(members: YamlNode | undefined, name: string): string | undefined {
    if (members?.kind === 'text')
      return this.splice(...this.withQuotes(members), `[${JSON.stringify(members.text)}, ${name}]`);
    if (members?.kind !== 'sequence') return undefined;
    if (this.text[members.start] !== '[') return this.addItems(members, [`- ${name}`]);
    const last = members.items.at(-1);
    const at = last ? this.withQuotes(last)[1] : members.start + 1;
    return this.splice(at, at, last ? `, ${name}` : name);
  }

  private except(rule: YamlNode | undefined, name: string): string | undefined {
    if (!rule) return undefined;
    if (field(rule, 'except')) return this.addName(field(rule, 'except'), name);
    const start = rule.kind === 'text' ? this.withQuotes(rule)[0] : rule.start;
    const sentence = field(rule, 'rule') ?? rule;
    const extended = this.afterLineOf(sentence.end, indented([`except: [${name}]`], this.column(start)));
    return rule.kind === 'text' ? `${extended.slice(0, start)}rule: ${extended.slice(start)}` : extended;
  }

  private define({ list, comment, additions, except }: Edit & { kind: 'define' }): string {
    const items = itemLines(additions);
    const body =
      except.length > 0 ? ['include:', ...indented(items, 2), `except: [${except.join(', ')}]`] : items;
    const lines = [commentLine(comment), `${list}:`, ...indented(body, 2)];
    const keys = pairsOf(this.root).map(({ key }) => key);
    const position = keys.findIndex((key) => key.text === 'lists');
    if (position < 0) {
      const at = this.lineStart(keys.find((key) => key.text === 'rules')?.start ?? 0);
      return this.splice(at, at, `${['lists:', ...indented(lines, 2)].join('\n')}\n\n`);
    }
    const next = keys[position + 1];
    const before = this.text.slice(0, next && this.lineStart(next.start)).split('\n');
    // Blank lines and comments at the margin belong to the next key.
    const last = before.findLastIndex((line) => /^(?!#).*\S/.test(line));
    const end = before.slice(0, last + 1).join('\n').length;
    const lists = field(this.root, 'lists');
    if (lists?.kind !== 'mapping') return this.afterLineOf(end, indented(lines, 2));
    return this.afterLineOf(end, ['', ...indented(lines, this.column(lists.start))]);
  }
}

function editInPlace(original: string, edits: Edit[]): string | undefined {
  let text: string | undefined = original;
  let root = parseText(text);
  for (const edit of edits) {
    if (!root || text === undefined) return undefined;
    const expected = editData(dataOf(root) as Mapping, edit);
    text = new Editor(text, root).apply(edit);
    root = text === undefined ? undefined : parseText(text);
    if (!isDeepStrictEqual(dataOf(root), expected)) return undefined;
  }
  return text;
}

/** Returns the policy dumped in plain block layout, without the empty values that would break an edit. */
function rewritten(text: string): string {
  const { lists, ...root } = dataOf(parseText(text)) as Mapping;
  const rules = listed(root.rules).map((rule) =>
    isMapping(rule) ? Object.fromEntries(Object.entries(rule).filter(([, value]) => value !== null)) : rule,
  );
  const hasLists = isMapping(lists) && Object.keys(lists).length > 0;
  return dump({ ...(hasLists && { lists }), ...root, rules }, { lineWidth: -1 });
}

/** `text` is a valid policy that ends in a line feed, and has no other line ends. */
export function applyEdits(text: string, edits: Edit[]): { text: string; keptLayout: boolean } {
  const inPlace = editInPlace(text, edits);
  if (inPlace !== undefined) return { text: inPlace, keptLayout: true };
  const afresh = editInPlace(rewritten(text), edits);
  return {
    text: afresh ?? dump(edits.reduce(editData, dataOf(parseText(text)) as Mapping)),
    keptLayout: false,
  };
}
