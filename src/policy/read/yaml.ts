/** YAML as a tree with each value's position. Every scalar is text: `no` and `1.10` stay as written. */
import {
  type AliasEvent,
  EVENT_ID,
  type Event,
  getScalarValue,
  type MappingEvent,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
  YAMLException,
} from 'js-yaml';
import { quote } from '../diagnostics.js';
import { formatCount, LIMITS } from '../limits.js';
import { type Reporter, type Span, START_OF_FILE } from './reporter.js';
import { explainSyntaxError } from './yaml-syntax.js';

export interface TextNode extends Span {
  kind: 'text';
  text: string;
}
export interface SequenceNode extends Span {
  kind: 'sequence';
  items: YamlNode[];
}
export interface MappingNode extends Span {
  kind: 'mapping';
  pairs: Map<string, { key: TextNode; value: YamlNode }>;
}
/** A `broken` node has been reported already. */
export type YamlNode = TextNode | SequenceNode | MappingNode | (Span & { kind: 'empty' | 'broken' });

export function field(node: YamlNode | undefined, key: string): YamlNode | undefined {
  return node?.kind === 'mapping' ? node.pairs.get(key)?.value : undefined;
}

export function textField(node: YamlNode | undefined, key: string): TextNode | undefined {
  const value = field(node, key);
  return value?.kind === 'text' ? value : undefined;
}

export function pairsOf(node: YamlNode | undefined) {
  return node?.kind === 'mapping' ? [...node.pairs.values()] : [];
}

/** Returns a sequence's items. A single value counts as a list of one. */
export function itemsOf(node: YamlNode | undefined): YamlNode[] {
  if (node === undefined || node.kind === 'empty') return [];
  return node.kind === 'sequence' ? node.items : [node];
}

class TreeBuilder {
  private next = 0;
  private values = 0;
  /** Where the last thing read ends: an empty value has no place of its own. */
  private offset = 0;
  private readonly anchors = new Map<string, { node: YamlNode; values: number }>();

  constructor(
    private readonly events: Event[],
    private readonly reporter: Reporter,
  ) {}

  documents(): YamlNode[] {
    const documents: YamlNode[] = [];
    while (this.events[this.next++]?.type === EVENT_ID.DOCUMENT) {
      while (!this.atEndOfCollection()) documents.push(this.node());
    }
    return documents.filter((document) => document.kind !== 'empty');
  }

  private atEndOfCollection(): boolean {
    if (this.events[this.next]?.type !== EVENT_ID.POP) return false;
    this.next++;
    return true;
  }

  private node(inSequence = false): YamlNode {
    const event = this.events[this.next++] as AliasEvent | ScalarEvent | SequenceEvent | MappingEvent;
    if (event.type === EVENT_ID.ALIAS) return this.alias(event);
    const valuesBefore = this.values;
    this.count(1);
    let node: YamlNode;
    if (event.type === EVENT_ID.SCALAR) node = this.scalar(event, inSequence);
    else node = event.type === EVENT_ID.SEQUENCE ? this.sequence(event) : this.mapping(event);
    if (event.tagStart >= 0) node = this.tagged(node, { start: event.tagStart, end: event.tagEnd });
    if (event.anchorStart >= 0) {
      const name = this.reporter.text.slice(event.anchorStart, event.anchorEnd);
      this.anchors.set(name, { node, values: this.values - valuesBefore });
    }
    return node;
  }

  private count(values: number): void {
    this.values += values;
    if (this.values <= LIMITS.yamlValues) return;
    this.reporter.abandon(
      { start: this.offset - 1, end: this.offset },
      `the policy has more than ${formatCount(LIMITS.yamlValues)} values, with its aliases written out`,
      'share entries through a named list instead of a YAML alias',
    );
  }

  private alias(event: AliasEvent): YamlNode {
    const span = { start: event.anchorStart - 1, end: event.anchorEnd };
    const written = this.reporter.text.slice(span.start, span.end);
    const anchor = this.anchors.get(written.slice(1));
    this.offset = span.end;
    this.count(anchor?.values ?? 1);
    if (anchor) return anchor.node;
    this.reporter.error(
      span,
      `YAML reads ${written.slice(0, 80)} as an alias, and no anchor above it has that name`,
      `if it is a pattern, put it in quotes: ${quote(written)}`,
    );
    return { kind: 'broken', ...span };
  }

  private tagged(node: YamlNode, span: Span): YamlNode {
    const tag = this.reporter.text.slice(span.start, span.end);
    if (/^!!(str|seq|map|int|float)$/.test(tag)) return node;
    this.reporter.error(
      span,
      `YAML reads ${tag.slice(0, 80)} as a type tag`,
      'put the whole value in quotes; to leave an entry out of a list, use "except"',
    );
    return { kind: 'broken', ...span };
  }

  private scalar(event: ScalarEvent, inSequence: boolean): YamlNode {
    if (event.valueStart < 0) return { kind: 'empty', start: this.offset, end: this.offset };
    const { valueStart: start, valueEnd: end } = event;
    const text = getScalarValue(this.reporter.text, event);
    this.offset = end;
    // An alias of a long text costs as much to read as many short ones.
    this.count(text.length >> 6);
    // As an item, a bare `~` can only mean the home directory. As a key's value it is YAML's null.
    const isNull = /^(|null|Null|NULL)$/.test(text) || (text === '~' && !inSequence);
    if (isNull && event.style === SCALAR_STYLE.PLAIN) return { kind: 'empty', start, end };
    return { kind: 'text', text, start, end };
  }

  private sequence({ start }: SequenceEvent): SequenceNode {
    const items: YamlNode[] = [];
    this.offset = start;
    while (!this.atEndOfCollection()) {
      const item = this.node(true);
      items.push(item.kind === 'empty' && item.start === item.end ? this.bareDash(item) : item);
    }
    return { kind: 'sequence', items, start, end: this.offset };
  }

  private bareDash(item: YamlNode): YamlNode {
    const dash = /^[ \t]*-(?=\s|$)/m.exec(this.reporter.text.slice(this.offset, this.offset + 1000));
    if (!dash) return item;
    this.offset += dash.index + dash[0].length;
    return { kind: 'empty', start: this.offset - 1, end: this.offset };
  }

  private mapping({ start }: MappingEvent): MappingNode {
    const pairs: MappingNode['pairs'] = new Map();
    const merged: YamlNode[] = [];
    this.offset = start;
    while (!this.atEndOfCollection()) {
      const key = this.node();
      const value = this.node();
      if (key.kind === 'broken') continue;
      if (key.kind !== 'text') {
        this.reporter.error(key, 'a key must be text', 'if this is one entry, put all of it in quotes');
      } else if (key.text === '<<') merged.push(value);
      else this.addPair(pairs, key, value);
    }
    for (const source of merged.flatMap(itemsOf)) {
      if (source.kind !== 'mapping' && source.kind !== 'broken') {
        this.reporter.error(source, '"<<" merges only mappings', 'to include a list, write its name');
      }
      for (const pair of pairsOf(source)) if (!pairs.has(pair.key.text)) pairs.set(pair.key.text, pair);
    }
    return { kind: 'mapping', pairs, start, end: this.offset };
  }

  private addPair(pairs: MappingNode['pairs'], key: TextNode, value: YamlNode): void {
    const earlier = pairs.get(key.text);
    if (!earlier) {
      pairs.set(key.text, { key, value: value.kind === 'empty' ? { ...key, kind: 'empty' } : value });
      return;
    }
    const { line } = this.reporter.position(earlier.key.start);
    this.reporter.error(key, `duplicate key ${quote(key.text)}`, `merge it with the one on line ${line}`);
  }
}

const POLICY = {
  noun: 'policy',
  ifEmpty: 'run "agentguard init" for a starter policy, or write "rules: []" for one that forbids nothing',
};

/** With no `ifEmpty`, which is the advice for an empty file, such a file is valid. */
export function parseYaml(
  reporter: Reporter,
  { noun, ifEmpty }: { noun: string; ifEmpty?: string } = POLICY,
): YamlNode {
  let events: Event[];
  try {
    events = parseEvents(reporter.text, { maxDepth: LIMITS.yamlDepth });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const { span, message, suggestion } = explainSyntaxError(reporter.text, error);
    return reporter.abandon(span, message, suggestion);
  }
  const [document, second] = new TreeBuilder(events, reporter).documents();
  if (!document && !ifEmpty) return { kind: 'empty', ...START_OF_FILE };
  if (!document) return reporter.abandon(START_OF_FILE, `the ${noun} is empty`, ifEmpty);
  if (second) {
    reporter.error(
      second,
      `a ${noun} is one YAML document, and a second starts here`,
      'remove the "---" above',
    );
  }
  return document;
}
