import { quote } from './diagnostics.js';
import { HARNESSES } from './lapses.js';
import { formatCount, LIMITS } from './limits.js';
import type { Policy, ProgramMatch } from './model.js';
import { isCommandLine } from './read/command-lines.js';
import { normaliseName, parseEntry } from './read/entry.js';
import { Mistake, type Reporter } from './read/reporter.js';
import { field, itemsOf, pairsOf, type TextNode, textField, type YamlNode } from './read/yaml.js';

export const BUILT_IN_TAGS = ['agent', 'browser', 'dev tool'];

/** The tag that `written` names, in the singular or the plural and in any letter case. */
export function findTag(written: string, tags: Policy['tags']): string | undefined {
  const name = normaliseName(written);
  const singulars = [name.replace(/s$/, ''), name.replace(/es$/, ''), name.replace(/ies$/, 'y')];
  const plurals = [`${name}s`, `${name}es`, name.replace(/y$/, 'ies')];
  return [name, ...singulars, ...plurals].find((form) => tags.has(form));
}

function readPattern(node: TextNode | undefined, reporter: Reporter): string | undefined {
  if (!node) return undefined;
  return reporter.attempt(node, () => {
    const isFullPath = /^(\/|~\/|\*\*\/)/.test(node.text);
    if (isCommandLine(node.text)) {
      const message = `a match sees no arguments, so ${quote(node.text)} matches no program`;
      const suggestion = 'give the path of the program, or of its script, alone';
      if (!isFullPath) throw new Mistake(message, suggestion);
      reporter.idle(node, message, suggestion);
    }
    if (!isFullPath) {
      const suggestion = `start it with / or ~/, or write ${quote(`**/${node.text}`)} for anywhere`;
      throw new Mistake(`${quote(node.text)} is not a full path`, suggestion);
    }
    if (parseEntry(node.text).length > LIMITS.bracesPerEntry) {
      throw new Mistake(
        `a match may expand to at most ${LIMITS.bracesPerEntry} paths`,
        'use *, or several matches',
      );
    }
    return node.text;
  });
}

/** A bare path names a program or a script, so it gives one match for each. */
function readMatches(node: YamlNode, reporter: Reporter): ProgramMatch[] {
  if (node.kind === 'text') {
    const path = readPattern(node, reporter);
    return [{ exe: path }, { script: path }];
  }
  const match: ProgramMatch = {};
  for (const key of ['exe', 'script', 'cgroup'] as const) {
    const pattern = readPattern(textField(node, key), reporter);
    if (pattern !== undefined) match[key] = pattern;
  }
  const user = textField(node, 'user');
  return [user ? { ...match, user: user.text } : match];
}

function isTagName(name: string): boolean {
  return (
    name.length <= LIMITS.nameLength &&
    /^[\p{L}\p{N}][\p{L}\p{M}\p{N} _-]*$/u.test(name) &&
    !/(^| )(and|or|nor|may)( |$)/.test(name)
  );
}

export function readTags(section: YamlNode | undefined, reporter: Reporter): Policy['tags'] {
  const tags: Policy['tags'] = new Map(BUILT_IN_TAGS.map((name) => [name, { match: [] }]));
  const defined = new Set<string>();
  let matches = 0;
  for (const { key, value } of pairsOf(section)) {
    const name = findTag(key.text, tags) ?? normaliseName(key.text);
    if (!isTagName(name)) {
      const suggestion = 'use letters, digits, spaces and hyphens, without the words and, or, nor and may';
      reporter.error(key, `a tag cannot be called ${quote(key.text)}`, suggestion);
    } else if (defined.has(name)) {
      reporter.error(key, `the tag ${quote(name)} is defined twice`, 'case and plurals make no difference');
    }
    const items = itemsOf(field(value, 'match'));
    matches += items.length;
    if (defined.add(name).size > LIMITS.tags || matches > LIMITS.tags) {
      reporter.abandon(key, `the policy has more than ${formatCount(LIMITS.tags)} tags or matches`);
    }
    tags.set(name, { match: items.flatMap((item) => readMatches(item, reporter)) });
  }
  // Last, so that a policy's own tag of such a name wins.
  for (const name of HARNESSES) if (!findTag(name, tags)) tags.set(name, { match: [], isHarness: true });
  return tags;
}

/** A harness's tag is given beside `agent`, so whoever has the one has the other. */
export function withImpliedTags(tag: string, tags: Policy['tags']): string[] {
  return tags.get(tag)?.isHarness ? ['agent', tag] : [tag];
}
