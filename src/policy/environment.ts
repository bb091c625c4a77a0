import { toBytes } from '../base/bytes.js';
import { closesCredentialFiles } from './catalogue.js';
import { quote } from './diagnostics.js';
import { expandBraces, parseGlob } from './glob.js';
import { matchesName } from './glob-match.js';
import { formatCount, LIMITS } from './limits.js';
import type { GlobToken, Policy, Rule } from './model.js';
import { Mistake, type Reporter } from './read/reporter.js';
import { field, itemsOf, type YamlNode } from './read/yaml.js';

function parsePattern(pattern: string): GlobToken[][] {
  if (!/^[^\s=$\p{Cc}]+$/u.test(pattern) || pattern.length > LIMITS.nameLength || /^[^{]*,/.test(pattern)) {
    const suggestion = 'give each name its own item, with no "$" or value, as in [GH_TOKEN, "AWS_*"]';
    throw new Mistake(`${quote(pattern)} is not a pattern for a variable's name`, suggestion);
  }
  return expandBraces(pattern).map(parseGlob);
}

function readPatterns(list: YamlNode | undefined, reporter: Reporter): string[] {
  let count = 0;
  return itemsOf(list).flatMap((item) => {
    if (item.kind !== 'text') return [];
    count += reporter.attempt(item, () => parsePattern(item.text))?.length ?? 1;
    if (count > LIMITS.variablePatterns) {
      reporter.abandon(
        item,
        `more than ${formatCount(LIMITS.variablePatterns)} patterns for variables`,
        'use *',
      );
    }
    return [item.text];
  });
}

export function readEnvironment(
  section: YamlNode | undefined,
  reporter: Reporter,
  rules: Rule[],
): Policy['environment'] {
  const keepNode = field(section, 'keep');
  const drop = readPatterns(field(section, 'drop'), reporter);
  const keep = readPatterns(keepNode, reporter);
  if (keepNode && keep.length > 0 && drop.length === 0 && !rules.some(closesCredentialFiles)) {
    reporter.warn(
      keepNode,
      '"keep" does nothing without "drop" or a rule on reading credential files',
      'to hand on only these, add drop: ["*"]',
    );
  }
  return { drop, keep };
}

export function matcherFor(patterns: string[]): (name: string) => boolean {
  const globs = patterns.flatMap(parsePattern);
  return (name) => globs.some((tokens) => matchesName(tokens, toBytes(name)));
}

/** Returns a test of whether a variable is passed on: it is, unless `drop` matches and `keep` does not. */
export function handsOn(environment: Policy['environment']): (name: string) => boolean {
  const dropped = matcherFor(environment.drop);
  const kept = matcherFor(environment.keep);
  return (name) => !dropped(name) || kept(name);
}
