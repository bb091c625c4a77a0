/** The fixed grammar of a rule, SUBJECTS may not VERBS [outside] OBJECTS, and its plainer forms. */
import { didYouMean } from '../../base/did-you-mean.js';
import { quote } from '../diagnostics.js';
import { formatCount, LIMITS } from '../limits.js';
import type { Verb } from '../model.js';
import { isPathPattern } from './path-entry.js';
import { isQuotedAt, Mistake, type Span } from './reporter.js';

export const VERBS: Verb[] = ['read', 'write', 'run', 'connect', 'listen'];

/** A stretch of the sentence. */
export interface Phrase extends Span {
  text: string;
}

export type Predicate =
  { kind: 'become-root' } | { kind: 'access'; verbs: Verb[]; outside: boolean; object: Phrase };

/** A plain `may` belongs in a policy's tests. */
export type Modal = 'may not' | 'must ask' | 'may';

export type Sentence = Predicate & { subjects: Phrase[]; modal: Modal };

/** `may not` comes first, since a tag's name may hold any of the others. */
const MODALS: [Modal | 'may only', RegExp][] = [
  ['may not', /(?<!\S)may\s+not(?!\S)/i],
  ['may not', /(?<!\S)(can\s*not|must\s+not|(can|mustn)['\u2019]t)(?!\S)/i],
  ['must ask', /(?<!\S)must\s+ask(\s+to)?(?!\S)/i],
  ['may only', /(?<!\S)(may|can)\s+only(?!\S)/i],
  ['may', /(?<!\S)(may|can)(?!\S)(?!\s+never\b)/i],
];
const PLAIN_VERBS = new Map<string, Verb[]>([
  ...VERBS.map((verb): [string, Verb[]] => [verb, [verb]]),
  ['modify', ['write']],
  ['access', ['read', 'write']],
]);

const EXAMPLE = 'for example: agents may not connect outside allowlist';
const JOINERS = [',', 'and', 'or', 'nor'];
const PREPOSITIONS = ['to', 'on', 'from'];
const SYNONYMS: [RegExp, string][] = [
  [/^(exec|execute|launch|start|spawn)$/, 'run'],
  [/^(modify|edit|change|delete|remove|create|overwrite|rename|touch)$/, 'write'],
  [/^(see|view|list|open)$/, 'read'],
  [/^(access|use)$/, 'read or write'],
  [/^(reach|call|contact|fetch|send|talk|download|upload|resolve)$/, 'connect'],
  [/^(bind|serve|accept)$/, 'listen'],
  [/^(sudo|escalate|become)$/, 'become root'],
];

/** The sentence's words in lower case, taken from the front. */
class Words {
  private readonly words: Phrase[];
  private index = 0;

  constructor(
    readonly sentence: string,
    from = 0,
    to = sentence.length,
  ) {
    this.words = [...sentence.slice(from, to).matchAll(/,|[^\s,]+/g)].map(({ 0: word, index }) => ({
      text: word.toLowerCase(),
      start: from + index,
      end: from + index + word.length,
    }));
  }

  get next(): Phrase | undefined {
    return this.words[this.index];
  }

  get last(): Phrase | undefined {
    return this.words.at(-1);
  }

  take(...choices: string[]): boolean {
    const taken = choices.includes(this.next?.text ?? '');
    if (taken) this.index++;
    return taken;
  }

  takeJoiners(): boolean {
    const before = this.index;
    while (this.take(...JOINERS));
    return this.index > before;
  }

  /** The words before the first of `stops`, as written. */
  takeUntil(...stops: string[]): Phrase | undefined {
    const first = this.next;
    let last: Phrase | undefined;
    for (; this.next && !stops.includes(this.next.text); this.index++) last = this.next;
    if (!first || !last) return undefined;
    return { text: this.sentence.slice(first.start, last.end), start: first.start, end: last.end };
  }
}

function missingMayNot(sentence: string): Mistake {
  const spanOf = ({ 0: found, index }: RegExpExecArray) => ({ start: index, end: index + found.length });
  const denial =
    /\b((must|shall|should|will|do)\s*not|(can|mustn|shouldn|don)['\u2019]?t|(may|can|must)\s+never|maynot)\b/i.exec(
      sentence,
    );
  if (denial) {
    const mended = sentence.replace(denial[0], 'may not');
    return new Mistake(
      `a rule says "may not", not ${quote(denial[0])}`,
      `write ${quote(mended)}`,
      spanOf(denial),
    );
  }
  const permission = /\b(may|can)\b/i.exec(sentence);
  if (permission) {
    const suggestion = 'to allow only some things, write "may only VERB LIST", or use "except"';
    return new Mistake('rules only forbid, so each says "may not"', suggestion, spanOf(permission));
  }
  return new Mistake('a rule reads SUBJECTS may not VERBS [outside] OBJECT', EXAMPLE);
}

function takeSubjects(words: Words, modal: Span): Phrase[] {
  const subjects: Phrase[] = [];
  do {
    const subject = words.takeUntil(...JOINERS);
    if (!subject) throw new Mistake('a subject is missing here', EXAMPLE, words.next ?? modal);
    subjects.push(subject);
  } while (words.takeJoiners());
  return subjects;
}

export function suggestVerb(word: string, verbs: string[]): string {
  const synonym = SYNONYMS.find(([pattern]) => pattern.test(word))?.[1];
  return synonym ? `did you mean "${synonym}"?` : didYouMean(word, verbs, 'the verbs are');
}

function takeVerbs(words: Words, modal?: Span): Verb[] {
  const verbs = new Set<Verb>();
  do {
    const word = words.next;
    if (!word) throw new Mistake('the rule ends before its verb', EXAMPLE, words.last ?? modal);
    if (word.text === 'become') {
      throw new Mistake(
        '"become root" cannot share a rule with other verbs',
        'give it a rule of its own',
        word,
      );
    }
    if (!words.take(...PLAIN_VERBS.keys())) {
      throw new Mistake(
        `unknown verb ${quote(word.text)}`,
        suggestVerb(word.text, [...VERBS, 'become root']),
        word,
      );
    }
    for (const verb of PLAIN_VERBS.get(word.text) ?? []) verbs.add(verb);
    words.take(...PREPOSITIONS);
  } while (words.takeJoiners());
  return [...verbs];
}

function unquoted(object: Phrase): Phrase {
  return /^(["'`])(?!.*\1.).+\1$/.test(object.text)
    ? { text: object.text.slice(1, -1), start: object.start + 1, end: object.end - 1 }
    : object;
}

function takeObject(words: Words): Phrase {
  words.take('the');
  const object = words.takeUntil();
  if (!object)
    throw new Mistake('the rule ends before its object', 'add a list, a path or a host', words.last);
  return unquoted(object);
}

/** Splits `a, b or c`, but not inside quotes or braces. */
export function splitObjects(object: Phrase, sentence: string): Phrase[] {
  if (isQuotedAt(sentence, object)) return [object];
  const masked = object.text.replace(/\{[^{}]*\}|(?<!\S)(["'`]).+?\1(?=,?\s|$)/g, (group) =>
    '_'.repeat(group.length),
  );
  const joints = [...masked.matchAll(/(?<!\\)(,?\s+(and|or|nor)|,)\s+((to|on|from)\s+)?(the\s+)?/gi)];
  const starts = [0, ...joints.map(({ 0: joint, index }) => index + joint.length)];
  return starts.map((from, at) => {
    const text = object.text.slice(from, joints[at]?.index);
    const part = { text, start: object.start + from, end: object.start + from + text.length };
    const [first = '', second] = text.toLowerCase().split(/\s+/);
    if (at > 0 && second && (PLAIN_VERBS.has(first) || /^(may|must|can|cannot|become|use)$/.test(first)))
      throw new Mistake('a rule has all its verbs before its objects', 'write a rule for each', part);
    return unquoted(part);
  });
}

/** A path may hold spaces, so a second clause would otherwise pass as part of a path that matches nothing. */
export function refuseSecondClause(object: Phrase, sentence: string): void {
  if (isQuotedAt(sentence, object)) return;
  const clause = /(?<!\\)\s(except|but|unless|when|if|because|may\s+not)\s/i.exec(
    object.text.replace(/\{[^{}]*\}/g, (group) => '_'.repeat(group.length)),
  );
  if (!clause) return;
  const keys: Record<string, string> = {
    except: 'except',
    but: 'except',
    unless: 'when',
    when: 'when',
    if: 'when',
    because: 'because',
  };
  const key = keys[clause[1]?.toLowerCase() ?? ''];
  const remedy = key ? `write "- rule: SENTENCE" with "${key}:" on the next line` : 'write a rule for each';
  const orQuote = isPathPattern(object.text) ? '; if it is all one path, put the path in quotes' : '';
  const start = object.start + clause.index + 1;
  throw new Mistake('a rule ends with its lists or entries', remedy + orQuote, { start, end: object.end });
}

function takePredicate(words: Words, modal?: Span): Predicate {
  if (words.take('become')) {
    words.take('the');
    if (words.take('root') && !words.next) return { kind: 'become-root' };
    throw new Mistake('"become" takes "root" and nothing more', 'write "may not become root"', words.next);
  }
  if (/^use\s+sudo$/i.test(words.sentence.slice(words.next?.start))) return { kind: 'become-root' };
  const verbs = takeVerbs(words, modal);
  const outside = words.take('outside');
  if (outside) words.take('of');
  return { kind: 'access', verbs, outside, object: takeObject(words) };
}

function withoutFullStop(written: string): string {
  if (written.length > LIMITS.entryLength) {
    throw new Mistake(
      `a rule may be at most ${formatCount(LIMITS.entryLength)} characters long`,
      'use a list',
    );
  }
  const trimmed = written.trimEnd();
  // A final dot is a full stop, unless it ends ".." or is all of the object.
  const isFullStop = !/\.\.$|\b(read|write|modify|access|run|outside|to|of|from)\s+\.$/i.test(trimmed);
  return isFullStop ? trimmed.replace(/\.$/, '') : trimmed;
}

/** Reads VERBS OBJECTS alone, as an entry of `allow` has them. */
export function parsePredicate(written: string): Predicate {
  return takePredicate(new Words(withoutFullStop(written)));
}

export function parseSentence(written: string, { permits = false } = {}): Sentence {
  const sentence = withoutFullStop(written);
  const [modal, pattern] = MODALS.find(([, each]) => each.test(sentence)) ?? [];
  const found = pattern?.exec(sentence);
  if (!modal || !found || (modal === 'may' && !permits)) throw missingMayNot(sentence);
  const span = { start: found.index, end: found.index + found[0].length };
  const subjects = takeSubjects(new Words(sentence, 0, span.start), span);
  const predicate = takePredicate(new Words(sentence, span.end), span);
  if (modal !== 'may only') return { ...predicate, subjects, modal };
  if (predicate.kind !== 'access' || predicate.outside)
    throw new Mistake('"may only" takes verbs, and then what is allowed', 'write "may not"', span);
  return { ...predicate, outside: true, subjects, modal: 'may not' };
}
