import { didYouMean } from '../../base/did-you-mean.js';
import type { ConditionCompiler } from '../condition.js';
import { quote } from '../diagnostics.js';
import { formatCount, LIMITS } from '../limits.js';
import type { Mode, Policy, Rule } from '../model.js';
import { findTag } from '../tags.js';
import { normaliseName } from './entry.js';
import type { ListReader } from './list-reader.js';
import { readObject } from './objects.js';
import type { Reporter, Span } from './reporter.js';
import { type Modal, type Phrase, parseSentence } from './sentence.js';
import { field, itemsOf, type TextNode, textField, type YamlNode } from './yaml.js';

/** A rule, and where its parts stand in the file. */
export interface PlacedRule {
  rule: Rule;
  sentence: Span;
  object: Span;
}

export interface RuleContext {
  reporter: Reporter;
  lists: ListReader;
  tags: Policy['tags'];
  defaultMode: Mode;
  /** Present if any rule has a `when`. */
  conditions?: ConditionCompiler;
}

export function readMode(node: YamlNode, fallback: Mode): Mode {
  const written = textField(node, 'mode')?.text;
  return written === 'enforce' || written === 'audit' ? written : fallback;
}

export function readSubjects(
  subjects: Phrase[],
  source: TextNode,
  { reporter, tags }: Pick<RuleContext, 'reporter' | 'tags'>,
): string[] {
  const found = subjects.flatMap((subject) => {
    const tag = findTag(subject.text, tags);
    if (tag !== undefined) return [tag];
    const name = normaliseName(subject.text);
    const suggestion = didYouMean(
      name.replace(/s$/, ''),
      tags.keys(),
      'define it under "tags", or use one of:',
    );
    reporter.error(reporter.narrow(source, subject), `unknown tag ${quote(name)}`, suggestion);
    return [];
  });
  return [...new Set(found)];
}

function readCondition(node: YamlNode, { reporter, conditions }: RuleContext) {
  const source = textField(node, 'when');
  return source && conditions?.compile(source, reporter);
}

export function readAsk(node: YamlNode, modal: Modal, reporter: Reporter): Rule['ask'] {
  const written = textField(node, 'ask');
  const text = written?.text.trim() ?? String(modal === 'must ask');
  if (/^(true|yes)$/i.test(text)) return true;
  if (/^(false|no)$/i.test(text)) {
    if (written && modal === 'must ask')
      reporter.error(written, 'the sentence says "must ask"', 'write "may not", or remove "ask"');
    return undefined;
  }
  if (written && !/^[^\p{C}:,[\]]{1,200}$/u.test(text))
    reporter.error(written, `${quote(text)} is not a group's name`, 'write true, or one group');
  return text;
}

function readRule(node: YamlNode, context: RuleContext): PlacedRule | undefined {
  const { reporter } = context;
  const source = node.kind === 'text' ? node : textField(node, 'rule');
  const except = context.lists.members(field(node, 'except'));
  const when = readCondition(node, context);
  const parsed = source && reporter.attempt(source, () => parseSentence(source.text));
  if (!source || !parsed) return undefined;
  const sentence = source.text.trim();
  const because = textField(node, 'because')?.text.trim();
  const ask = readAsk(node, parsed.modal, reporter);
  const common = {
    id: textField(node, 'id')?.text.trim() ?? sentence,
    sentence,
    tags: readSubjects(parsed.subjects, source, context),
    mode: readMode(node, context.defaultMode),
    ...(when && { when }),
    ...(ask && { ask }),
    ...(because && { because }),
    ...reporter.position(source.start),
  };
  if (parsed.kind === 'become-root') {
    const [first] = itemsOf(field(node, 'except'));
    if (first) reporter.error(first, '"become root" takes no "except"', 'to spare some users, use "when"');
    return { rule: { kind: 'become-root', ...common }, sentence: source, object: source };
  }
  const { verbs, outside } = parsed;
  const object = readObject(parsed, source, context);
  const rule: Rule = { kind: 'access', ...common, verbs, outside, object, except };
  return { rule, sentence: source, object: reporter.narrow(source, parsed.object) };
}

function checkIds(nodes: YamlNode[], reporter: Reporter): void {
  const seen = new Map<string, TextNode>();
  for (const node of nodes.flatMap((rule) => textField(rule, 'id') ?? [])) {
    const id = node.text.trim();
    const earlier = seen.get(id);
    if (id === '' || id.length > LIMITS.nameLength || /\p{Cc}/u.test(id)) {
      reporter.error(
        node,
        `an id has 1 to ${LIMITS.nameLength} characters, on one line`,
        'for example: stay-home',
      );
    } else if (earlier) {
      const { line } = reporter.position(earlier.start);
      reporter.error(node, `the rule on line ${line} has the id ${quote(id)} too`, 'give each rule its own');
    } else seen.set(id, node);
  }
}

export function readRules(nodes: YamlNode[], context: RuleContext): PlacedRule[] {
  const excess = nodes[LIMITS.rules];
  if (excess) {
    const message = `the policy has more than ${formatCount(LIMITS.rules)} rules`;
    context.reporter.abandon(excess, message, 'put the objects of like rules in one list');
  }
  checkIds(nodes, context.reporter);
  return nodes.flatMap((node) => readRule(node, context) ?? []);
}
