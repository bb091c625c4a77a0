import { didYouMean } from '../../base/did-you-mean.js';
import { UNTRUSTED_CONFIG } from '../catalogue.js';
import { quote } from '../diagnostics.js';
import { formatCount, LIMITS } from '../limits.js';
import type { Entry, EntryList, Member } from '../model.js';
import { isListName, normaliseName, parseEntry } from './entry.js';
import { isQuotedAt, Mistake, type Reporter, type Span } from './reporter.js';
import { field, itemsOf, pairsOf, type TextNode, type YamlNode } from './yaml.js';

/** Stands in for what could not be read, so that one fault gives one message. */
export const UNREADABLE: EntryList = { kind: 'list', include: [], except: [] };

/** These built-in lists are newer than policy format 1, so a policy's own list may replace them. */
const LATER_BUILT_INS = [
  'personal files',
  'editor link',
  'internet',
  'ssh agent',
  'policy files',
  'tool directories',
  'agent telemetry',
];

/** If no known list is close to `name`, the hint is `introduction` followed by the known names. */
export function unknownList(name: string, known: Iterable<string>, introduction: string): Mistake {
  if (name === '') return new Mistake('an entry is empty', 'fill it in or remove it');
  return new Mistake(`unknown list ${quote(name)}`, didYouMean(name, known, introduction));
}

/** Says what else an unknown list's name may have meant. Several words are not taken for a file's name. */
function otherReading(written: string): string {
  if (/^\d+$/.test(written)) return `a port goes after a host, as in "localhost:${written}"`;
  if (/\s/.test(written)) return 'define it under "lists"';
  return `for a file, write ${quote(`**/${written}`)}; a host's name has a dot`;
}

interface Definition {
  key: TextNode;
  value: YamlNode;
  list: EntryList;
  /** How many lists deep it goes, itself included. Absent until it has been read. */
  depth?: number;
}

/** Reads named lists, and the entries and list names that rules mention. */
export class ListReader {
  readonly lists: Map<string, EntryList>;
  /** The source position of each of this file's own entries. */
  readonly spans = new Map<Entry, Span>();
  /** The entries that were written in quotes, which says that a space in one is meant. */
  readonly quoted = new Set<Entry>();
  private readonly definitions = new Map<string, Definition>();
  private readonly mentioned = new Set<string>();
  private readonly beingRead: string[] = [];
  private characters = 0;
  private pathParts = 0;

  constructor(
    private readonly reporter: Reporter,
    private readonly builtIn: Map<string, EntryList>,
  ) {
    this.lists = new Map(builtIn);
  }

  get unmentioned(): TextNode[] {
    return [...this.definitions].filter(([name]) => !this.mentioned.has(name)).map(([, { key }]) => key);
  }

  define(section: YamlNode | undefined): void {
    for (const { key, value } of pairsOf(section)) {
      const name = normaliseName(key.text);
      if (!this.isFreeName(name, key)) continue;
      const list: EntryList = { kind: 'list', name, include: [], except: [] };
      this.definitions.set(name, { key, value, list });
      this.lists.set(name, list);
    }
    for (const [name, definition] of this.definitions) this.read(name, definition, definition.key);
  }

  members(node: YamlNode | undefined): Member[] {
    return itemsOf(node).flatMap((item) => {
      if (item.kind !== 'text') return UNREADABLE;
      if (normaliseName(item.text) !== UNTRUSTED_CONFIG)
        return this.resolve(item.text, item, isQuotedAt(this.reporter.text, item));
      this.reporter.error(
        item,
        `"${UNTRUSTED_CONFIG}" depends on what a file holds, so it cannot be part of a list or an exception`,
        `give it a rule of its own, "agents may not read ${UNTRUSTED_CONFIG}", which can have an "except"`,
      );
      return UNREADABLE;
    });
  }

  resolve(written: string, span: Span, isQuoted: boolean): Member[] {
    const text = /\\\s$/.test(written) ? written.trimStart() : written.trim();
    if (isListName(text)) return [this.named(text, span)];
    const warn = (message: string, suggestion?: string) => this.reporter.warn(span, message, suggestion);
    const entries = this.reporter.attempt({ start: span.start, end: span.end, text }, () =>
      parseEntry(text, warn),
    );
    for (const entry of entries ?? []) {
      this.spans.set(entry, span);
      if (isQuoted) this.quoted.add(entry);
    }
    this.characters += (entries?.length ?? 1) * text.length;
    this.pathParts += (entries?.length ?? 1) * (text.match(/[/*?[]/g)?.length ?? 0);
    this.checkTotals(span);
    return entries ?? [UNREADABLE];
  }

  private checkTotals(span: Span): void {
    const check = (total: number, limit: number, what: string) => {
      if (total <= limit) return;
      const message = `the policy has more than ${formatCount(limit)} ${what}, with braces expanded`;
      this.reporter.abandon(
        span,
        message,
        'list a directory, a "*." name or a network instead of its members',
      );
    };
    check(this.spans.size, LIMITS.entries, 'entries');
    check(this.characters, LIMITS.entryCharacters, 'characters in its entries');
    check(this.pathParts, LIMITS.pathParts, 'slashes and wildcards');
  }

  private isFreeName(name: string, key: TextNode): boolean {
    const refuse = (reason: string, suggestion: string) => {
      this.reporter.error(key, `a list cannot be called ${quote(key.text)}: ${reason}`, suggestion);
      return false;
    };
    if (this.builtIn.has(name) && !LATER_BUILT_INS.includes(name)) {
      return refuse('that list is built in', `call yours "my ${name}", and put "${name}" in it to extend it`);
    }
    if (this.definitions.has(name))
      return refuse('another has that name', 'case and spacing make no difference');
    if (name === '' || name.length > LIMITS.nameLength || /[\p{Cc}\p{Cf}]/u.test(name)) {
      return refuse('that is no name', `use 1 to ${LIMITS.nameLength} visible characters`);
    }
    if (!isListName(name))
      return refuse('it reads as an entry', 'use words with no dot, slash, colon or star');
    if (/^(to|on|from|of|outside|and|or|nor)( |$)/.test(name)) {
      return refuse('its first word belongs to the grammar of a rule', 'start it with another word');
    }
    return true;
  }

  private named(written: string, span: Span): EntryList {
    const name = normaliseName(written);
    const definition = this.definitions.get(name);
    this.mentioned.add(name);
    if (definition) return this.read(name, definition, span);
    const builtIn = this.builtIn.get(name);
    if (builtIn) return builtIn;
    const fallback = `${otherReading(written)}. The lists are`;
    const { message, suggestion } = unknownList(name, this.lists.keys(), fallback);
    this.reporter.error(span, message, suggestion);
    return UNREADABLE;
  }

  private read(name: string, definition: Definition, span: Span): EntryList {
    const { list, value } = definition;
    if (this.beingRead.includes(name)) {
      const cycle = [...this.beingRead.slice(this.beingRead.indexOf(name)), name].join(' > ');
      this.reporter.error(
        span,
        `the list ${quote(name)} includes itself: ${cycle}`,
        'remove one of these mentions',
      );
      return UNREADABLE;
    }
    if (this.beingRead.length + (definition.depth ?? 1) > LIMITS.listDepth) {
      const message = `lists are nested more than ${LIMITS.listDepth} deep`;
      this.reporter.abandon(span, message, 'name the inner lists directly in the outer one');
    }
    if (definition.depth !== undefined) return list;
    this.beingRead.push(name);
    const include = value.kind === 'mapping' ? field(value, 'include') : value;
    list.include = include && include.kind !== 'empty' ? this.members(include) : [UNREADABLE];
    list.except = this.members(field(value, 'except'));
    this.beingRead.pop();
    const depthOf = (member: Member) =>
      (member.kind === 'list' && this.definitions.get(member.name ?? '')?.depth) || 0;
    definition.depth =
      1 + [...list.include, ...list.except].reduce((most, next) => Math.max(most, depthOf(next)), 0);
    return list;
  }
}
