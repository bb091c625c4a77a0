/** What the `secrets` and `actions` sections have in common. */
import { didYouMean } from '../../base/did-you-mean.js';
import { quote } from '../diagnostics.js';
import { formatCount, LIMITS } from '../limits.js';
import type { Grant, Policy } from '../model.js';
import { Mistake, type Reporter } from '../read/reporter.js';
import { field, itemsOf, pairsOf, type TextNode, type YamlNode } from '../read/yaml.js';
import { findTag } from '../tags.js';

export interface GrantContext {
  reporter: Reporter;
  tags: Policy['tags'];
}

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };
const DURATION_PART =
  /(\d+(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) ?/g;

/** Runs a parser over a value, if it is text: the schema has reported any other kind. */
export function readText<Result>(
  node: YamlNode | undefined,
  reporter: Reporter,
  parse: (text: string, node: TextNode) => Result,
): Result | undefined {
  if (node?.kind !== 'text') return undefined;
  return reporter.attempt(node, () => {
    if (node.text.length <= LIMITS.entryLength) return parse(node.text, node);
    throw new Mistake(`this is over ${formatCount(LIMITS.entryLength)} characters long`);
  });
}

export function readEach<Result>(
  list: YamlNode | undefined,
  reporter: Reporter,
  parse: (text: string, node: TextNode) => Result,
): Result[] {
  return capped(itemsOf(list), list, reporter).flatMap((item) => {
    const result = readText(item, reporter, parse);
    return result === undefined ? [] : [result];
  });
}

export function entriesOf(mapping: YamlNode | undefined, reporter: Reporter) {
  return capped(pairsOf(mapping), mapping, reporter);
}

function capped<Item>(items: Item[], node: YamlNode | undefined, reporter: Reporter): Item[] {
  if (node && items.length > LIMITS.grantItems)
    reporter.abandon(node, `this has more than ${LIMITS.grantItems} items`);
  return items;
}

export function parseDuration(text: string): number {
  const written = text.trim().toLowerCase();
  const seconds = [...written.matchAll(DURATION_PART)].reduce(
    (total, [, amount, unit = '']) => total + Number(amount) * (SECONDS[unit.charAt(0)] ?? 0),
    0,
  );
  if (written === '' || written.replace(DURATION_PART, '') !== '')
    throw new Mistake(`${quote(text)} is not a length of time`, 'give a unit, as in 90s, 15m or 1h30m');
  if (seconds < 1 || seconds > LIMITS.grantSeconds)
    throw new Mistake(`${quote(text)} is not between a second and a day`);
  return seconds;
}

/** A secret's name is also its file's. */
export function isGrantName(name: string): boolean {
  return /^[A-Za-z0-9][\w.-]{0,63}$/.test(name);
}

export function parseGrantName(text: string): string {
  if (isGrantName(text)) return text;
  throw new Mistake(
    `${quote(text)} cannot name a secret or an action`,
    'use up to 64 ASCII letters, digits, dots, hyphens and underscores',
  );
}

export function parseVariableName(text: string): string {
  if (/^[A-Za-z_]\w{0,199}$/.test(text)) return text;
  throw new Mistake(`${quote(text)} is not a variable's name`, 'write the name alone, with no "$" or value');
}

export function parseFullPath(text: string, contents: string): string {
  if (text.startsWith('/')) return text;
  throw new Mistake(`${quote(text)} is not a full path`, `name a file of ${contents}`);
}

export function parseYesOrNo(text: string): boolean {
  if (/^(true|yes|on|false|no|off)$/i.test(text.trim())) return /^(true|yes|on)$/i.test(text.trim());
  throw new Mistake(`${quote(text)} is neither true nor false`);
}

export function parseAccountName(text: string): string {
  if (/^[^\s,:*%\p{C}][^,:*\p{C}]{0,199}$/u.test(text) && text === text.trim()) return text;
  throw new Mistake(
    `${quote(text)} is not one user's or group's name`,
    'give each its own item, with no pattern, as in [dev, ci]',
  );
}

function parseTags(text: string, tags: Policy['tags']): string[] {
  return text.split(/,\s*(?:and\s|or\s)?|\s(?:and|or)\s/i).map((written) => {
    const tag = findTag(written, tags);
    if (tag !== undefined) return tag;
    const name = written.trim();
    throw new Mistake(
      `the policy has no tag ${quote(name)}`,
      didYouMean(name.replace(/s$/, ''), tags.keys(), 'the tags are'),
    );
  });
}

export function readGrant(key: TextNode, node: YamlNode, { reporter, tags }: GrantContext): Grant {
  readText(key, reporter, parseGrantName);
  const [users, groups] = [field(node, 'users'), field(node, 'groups')];
  if (node.kind === 'mapping' && itemsOf(users).length + itemsOf(groups).length === 0) {
    reporter.error(
      key,
      `${quote(key.text)} names no "users" or "groups"`,
      'anyone can declare a tag, so say whose: users: [dev]',
    );
  }
  return {
    name: key.text,
    tags: readEach(field(node, 'for'), reporter, (text) => parseTags(text, tags)).flat(),
    users: readEach(users, reporter, parseAccountName),
    groups: readEach(groups, reporter, parseAccountName),
  };
}
