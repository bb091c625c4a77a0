/** The fixed grammar of a rule: SUBJECTS may not VERBS [outside] OBJECT. */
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

export type Sentence =
  | { kind: 'become-root'; subjects: Phrase[] }
  | { kind: 'access'; subjects: Phrase[]; verbs: Verb[]; outside: boolean; object: Phrase };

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

  constructor(readonly sentence: string) {
    this.words = [...sentence.matchAll(/,|[^\s,]+/g)].map(({ 0: word, index }) => ({
      text: word.toLowerCase(),
      start: index,
      end: index + word.length,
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
    /\b((must|shall|should|can|will|do)\s*not|(can|mustn|shouldn|don)['\u2019]?t|may\s+never|maynot)\b/i.exec(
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
  const permission = /\b(may|can)(\s+only)?\b/i.exec(sentence);
  if (permission) {
    const suggestion = 'to allow only some things, write "may not VERB outside LIST", or use "except"';
    return new Mistake('rules only forbid, so each says "may not"', suggestion, spanOf(permission));
  }
  return new Mistake('a rule reads SUBJECTS may not VERBS [outside] OBJECT', EXAMPLE);
}

function takeSubjects(words: Words): Phrase[] {
  const subjects: Phrase[] = [];
  do {
    const subject = words.takeUntil('may', ...JOINERS);
    if (!subject) throw new Mistake('a subject is missing here', EXAMPLE, words.next);
    subjects.push(subject);
  } while (words.takeJoiners());
  if (!words.take('may') || !words.take('not')) throw missingMayNot(words.sentence);
  return subjects;
}

export function suggestVerb(word: string, verbs: string[]): string {
  const synonym = SYNONYMS.find(([pattern]) => pattern.test(word))?.[1];
  return synonym ? `did you mean "${synonym}"?` : didYouMean(word, verbs, 'the verbs are');
}

function takeVerbs(words: Words): Verb[] {
  const verbs = new Set<Verb>();
  do {
    const word = words.next;
    if (!word) throw new Mistake('the rule ends before its verb', EXAMPLE, words.last);
    if (word.text === 'become') {
      throw new Mistake(
        '"become root" cannot share a rule with other verbs',
        'give it a rule of its own',
        word,
      );
    }
    if (!words.take(...VERBS)) {
      throw new Mistake(
        `unknown verb ${quote(word.text)}`,
        suggestVerb(word.text, [...VERBS, 'become root']),
        word,
      );
    }
    verbs.add(word.text as Verb);
    words.take(...PREPOSITIONS);
  } while (words.takeJoiners());
  return [...verbs];
}

function takeObject(words: Words): Phrase {
  words.take('the');
  const object = words.takeUntil();
  if (!object)
    throw new Mistake('the rule ends before its object', 'add a list, a path or a host', words.last);
  if (/^(["'`])(?!.*\1.).+\1$/.test(object.text)) {
    return { text: object.text.slice(1, -1), start: object.start + 1, end: object.end - 1 };
  }
  return object;
}

/** A path may hold spaces, so a second clause would otherwise pass as part of a path that matches nothing. */
export function refuseSecondClause(object: Phrase, sentence: string): void {
  if (isQuotedAt(sentence, object)) return;
  const clause = /(?<!\\)\s(and|or|nor|except|but|unless|when|if|because|may\s+not)\s|,\s/i.exec(
    object.text.replace(/\{[^{}]*\}/g, (group) => '_'.repeat(group.length)),
  );
  if (!clause) return;
  const word = clause[1]?.toLowerCase() ?? 'and';
  const keys: Record<string, string> = {
    except: 'except',
    but: 'except',
    unless: 'when',
    when: 'when',
    if: 'when',
  };
  const key = word === 'because' ? word : keys[word];
  const remedy = key
    ? `write "- rule: SENTENCE" with "${key}:" on the next line`
    : 'put several in a list, or write a rule for each';
  const orQuote = isPathPattern(object.text) ? '; if it is all one path, put the path in quotes' : '';
  const start = object.start + clause.index + (clause[1] ? 1 : 0);
  throw new Mistake('a rule ends with one list or one entry', remedy + orQuote, { start, end: object.end });
}

export function parseSentence(written: string): Sentence {
  if (written.length > LIMITS.entryLength) {
    throw new Mistake(
      `a rule may be at most ${formatCount(LIMITS.entryLength)} characters long`,
      'use a list',
    );
  }
  const trimmed = written.trimEnd();
  // A final dot is a full stop, unless it ends ".." or is all of the object.
  const isFullStop = !/\.\.$|\b(read|write|run|outside|to|of|from)\s+\.$/i.test(trimmed);
  const words = new Words(isFullStop ? trimmed.replace(/\.$/, '') : trimmed);
  if (!/(^|\s)may\s+not(\s|$)/i.test(words.sentence)) throw missingMayNot(words.sentence);
  const subjects = takeSubjects(words);
  if (words.take('become')) {
    words.take('the');
    if (words.take('root') && !words.next) return { kind: 'become-root', subjects };
    throw new Mistake('"become" takes "root" and nothing more', 'write "may not become root"', words.next);
  }
  const verbs = takeVerbs(words);
  const outside = words.take('outside');
  if (outside) words.take('of');
  return { kind: 'access', subjects, verbs, outside, object: takeObject(words) };
}
