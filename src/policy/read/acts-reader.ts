/** Reads the two sections that name exact acts: `tests`, and a layer's `allow`. */
import { withPorts } from '../exact-act.js';
import { formatCount, LIMITS } from '../limits.js';
import type { ExactAct, Policy, PolicyTest } from '../model.js';
import { BECOMING_ROOT, parseExactAct } from './exact-target.js';
import { Mistake, type Reporter } from './reporter.js';
import { type RuleContext, readSubjects } from './rule-reader.js';
import { type Predicate, parsePredicate, parseSentence, splitObjects } from './sentence.js';
import { itemsOf, type TextNode, type YamlNode } from './yaml.js';

const HTTPS = 443;

function actsOf(predicate: Predicate, sentence: string): ExactAct[] {
  if (predicate.kind === 'become-root') return [BECOMING_ROOT];
  if (predicate.outside) throw new Mistake('this names no exact target', 'leave out "outside" and "only"');
  const objects = splitObjects(predicate.object, sentence);
  return predicate.verbs.flatMap((verb) => objects.map(({ text }) => parseExactAct(verb, text)));
}

function linesOf(section: YamlNode | undefined, name: string, most: number, reporter: Reporter): TextNode[] {
  const items = itemsOf(section);
  const excess = items[most];
  if (excess) reporter.abandon(excess, `"${name}" may have at most ${formatCount(most)} items`);
  return items.filter((item) => item.kind === 'text');
}

export function readTests(section: YamlNode | undefined, context: RuleContext): PolicyTest[] {
  const { reporter } = context;
  return linesOf(section, 'tests', LIMITS.tests, reporter).flatMap(
    (source) =>
      reporter.attempt(source, (): PolicyTest => {
        const sentence = parseSentence(source.text, { permits: true });
        return {
          sentence: source.text.trim(),
          tags: readSubjects(sentence.subjects, source, context),
          expected: sentence.modal,
          acts: actsOf(sentence, source.text).map((act) => withPorts(act, [HTTPS])),
          ...reporter.position(source.start),
        };
      }) ?? [],
  );
}

export function readAllow(section: YamlNode | undefined, reporter: Reporter): Policy['allow'] {
  const read = (source: TextNode): [string, ExactAct][] => {
    const [act, ...others] = actsOf(parsePredicate(source.text), source.text);
    if (!act || others.length > 0)
      throw new Mistake('an item of "allow" has one verb and one target', 'give each its own item');
    return [[source.text.trim(), withPorts(act)]];
  };
  const lines = linesOf(section, 'allow', LIMITS.layer.allow, reporter);
  return new Map(lines.flatMap((source) => reporter.attempt(source, () => read(source)) ?? []));
}
