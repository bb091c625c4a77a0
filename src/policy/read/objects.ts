/** Reads a rule's objects: lists, entries, programs by name, and ports. */
import { nearest } from '../../base/did-you-mean.js';
import { UNTRUSTED_CONFIG } from '../catalogue.js';
import { quote } from '../diagnostics.js';
import type { EntryList, Member, Verb } from '../model.js';
import { argumentsMistake, hasBareSpace, isCommandLine } from './command-lines.js';
import { isListName, normaliseName } from './entry.js';
import { type ListReader, UNREADABLE } from './list-reader.js';
import { holdsSeveralPaths, isPathEntry } from './path-entry.js';
import { isQuotedAt, Mistake, type Reporter, type Span } from './reporter.js';
import { type Phrase, type Predicate, refuseSecondClause, splitObjects } from './sentence.js';
import type { TextNode } from './yaml.js';

type Access = Extract<Predicate, { kind: 'access' }>;

interface Context {
  reporter: Reporter;
  lists: ListReader;
}

const PROGRAM_NAME = /^[\w+][\w.+-]*$/;
const PORTS = /^ports?\s+\d/i;

/** Refuses an object that is more than one entry, and warns of words that become part of a path. */
function checkWording(object: Phrase, verbs: Verb[], source: TextNode, reporter: Reporter): void {
  const { text } = object;
  refuseSecondClause(object, source.text);
  const isPath = isPathEntry(text) && !holdsSeveralPaths(text);
  // A command line that does read as a path is left to `checkIdleRules`, since stored policies have them.
  if (verbs.includes('run')) {
    if (isPath || !isCommandLine(text)) return;
    const { message, suggestion } = argumentsMistake(text);
    throw new Mistake(message, suggestion, object);
  }
  if (isPath && hasBareSpace(text) && !isQuotedAt(source.text, object)) {
    reporter.warn(
      reporter.narrow(source, object),
      `all of ${quote(text)} is read as one path`,
      'remove the words that are no part of it, or put the path in quotes',
    );
  }
}

/**
 * An entry covers all beneath it, so what merely lies in a directory of such a name is left out. The
 * absolute entries are there so that a link, such as python3, is followed.
 */
function programsNamed(names: string[], span: Span, { lists }: Context): EntryList {
  const any = names.length > 1 ? `{${names.join()}}` : names[0];
  const entries = (pattern: string): Member[] => lists.resolve(pattern, span, false);
  const inDirectory: EntryList = {
    kind: 'list',
    include: entries(`**/${any}/*`),
    except: entries(`**/${any}/**/${any}`),
  };
  return {
    kind: 'list',
    programs: names,
    include: [...entries(`**/${any}`), ...entries(`/{usr/local/,usr/,}{bin,sbin}/${any}`)],
    except: [inDirectory],
  };
}

function warnOfProgram(name: string, outside: boolean, span: Span, { reporter, lists }: Context): void {
  const like = nearest(name, lists.lists.keys());
  if (like)
    reporter.warn(span, `${quote(name)} is read as a program's name`, `did you mean the list "${like}"?`);
  if (outside)
    reporter.warn(span, `an agent can give any program the name ${quote(name)}`, 'write its whole path');
}

function readParts({ verbs, outside, object }: Access, source: TextNode, context: Context): Member[] {
  const { reporter, lists } = context;
  const isList = ({ text }: Phrase): boolean => lists.lists.has(normaliseName(text));
  const parts = isList(object) ? [object] : splitObjects(object, source.text);
  const takesPorts =
    PORTS.test(object.text) && verbs.every((verb) => verb === 'listen' || verb === 'connect');
  const programs: string[] = [];
  const members = parts.flatMap((part, index) => {
    const span = reporter.narrow(source, part);
    const resolve = (text: string): Member[] => lists.resolve(text, span, isQuotedAt(source.text, part));
    if (parts.length > 1 && normaliseName(part.text) === UNTRUSTED_CONFIG)
      throw new Mistake(
        `"${UNTRUSTED_CONFIG}" cannot share a rule with other objects`,
        'give it a rule of its own',
        part,
      );
    if (isList(part)) return resolve(part.text);
    const ports = takesPorts && /^(?:ports?\s+)?(\d[\d-]*)$/i.exec(part.text)?.[1];
    if (ports) return [`0.0.0.0/0:${ports}`, `[::]/0:${ports}`].flatMap(resolve);
    if (verbs.join() === 'run' && PROGRAM_NAME.test(part.text)) {
      warnOfProgram(part.text, outside, span, context);
      programs.push(part.text);
      return [];
    }
    checkWording(part, verbs, source, reporter);
    if (index > 0 && isListName(part.text) && isPathEntry(parts[index - 1]?.text ?? '')) {
      const suggestion = 'if it is part of the path before it, put that path in quotes';
      throw new Mistake(`unknown list ${quote(normaliseName(part.text))}`, suggestion, part);
    }
    return resolve(part.text);
  });
  if (programs.length === 0) return members;
  return [...members, programsNamed(programs, reporter.narrow(source, object), context)];
}

export function readObject(access: Access, source: TextNode, context: Context): Member {
  const members = context.reporter.attempt(source, () => readParts(access, source, context));
  if (members && members.length > 1) return { kind: 'list', include: members, except: [] };
  return members?.[0] ?? UNREADABLE;
}
