/** Finds the catalogue's key patterns in a parsed file. */
import { Unreadable } from '../../../base/unreadable.js';
import type { KeyPattern, Reading } from '../../../policy/catalogue.js';
import { type Item, isTable } from './format.js';

const MAX_DEPTH = 64;
/** Aliases let a small YAML file stand for a huge one. */
const MAX_VALUES = 1_000_000;

/** What is left of a pattern. `**` stands for any number of keys. */
interface Rest {
  steps: (RegExp | '*' | '**')[];
  matching?: RegExp;
}

function compile(pattern: KeyPattern): Rest {
  const { key, matching } = typeof pattern === 'string' ? { key: pattern, matching: undefined } : pattern;
  const literal = (text: string): string => text.replace(/\W/g, '\\$&');
  const steps = key.split('.').map((step) => {
    if (step === '*' || step === '**') return step;
    return new RegExp(`^${step.split('*').map(literal).join('.*')}$`, 'is');
  });
  return { steps, matching: matching === undefined ? undefined : new RegExp(matching) };
}

export function patternsOf({ keys = [], perProject }: Reading): Rest[] {
  const patterns = keys.map(compile);
  const prefix = perProject ? compile(`${perProject}.*`).steps : [];
  return patterns.map((pattern) => ({ ...pattern, steps: [...prefix, ...pattern.steps] }));
}

/** Returns what is left of the patterns that match `key`. A finished pattern matches every deeper key. */
export function advance(patterns: Rest[], key: string): Rest[] {
  return patterns.flatMap((rest): Rest[] => {
    const [step, ...steps] = rest.steps;
    if (step === undefined) return [rest];
    if (step === '**') return [rest, ...advance([{ ...rest, steps }], key)];
    return step === '*' || step.test(key) ? [{ ...rest, steps }] : [];
  });
}

export function accepts({ steps, matching }: Rest, value: unknown): boolean {
  if (steps.length > 0) return false;
  return !matching || [value].flat().some((each) => typeof each === 'string' && matching.test(each));
}

/** Empty values are skipped: harnesses write them as defaults, and they run nothing. */
function isEmpty(value: unknown): boolean {
  return value === null || (typeof value === 'object' && Object.keys(value).length === 0);
}

/** Returns a copy that holds only JSON types. Throws if the document is too deep or too large. */
function plain(document: unknown): unknown {
  let values = 0;
  const copy = (value: unknown, depth: number): unknown => {
    if (depth > MAX_DEPTH) throw new Unreadable(`is nested more than ${MAX_DEPTH} deep`);
    if (++values > MAX_VALUES) throw new Unreadable('holds too many values');
    if (Array.isArray(value)) return value.map((each) => copy(each, depth + 1));
    if (value instanceof Date) return value.toISOString();
    if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value)))
      return String(value);
    if (!isTable(value)) return value;
    // A harness that merges its tiers might take what is under this key for the file's own.
    if (Object.hasOwn(value, '__proto__')) throw new Unreadable('has a key called __proto__');
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, copy(each, depth + 1)]));
  };
  return copy(document, 0);
}

export function itemsIn(document: unknown, reading: Reading): Item[] {
  const root = plain(document ?? {});
  if (!isTable(root)) throw new Unreadable('does not hold keys and values at its top level');
  const items: Item[] = [];
  const visit = (table: Record<string, unknown>, above: string[], patterns: Rest[]): void => {
    for (const [key, value] of Object.entries(table)) {
      const rests = (reading.dottedKeys ? key.split('.') : [key]).reduce(advance, patterns);
      if (rests.length === 0 || isEmpty(value)) continue;
      const path = [...above, key];
      const open = rests.filter(({ steps }) => steps.length > 0);
      // A list or a string where a table belongs is shown whole, since a harness may take either.
      const standsForTable = !isTable(value) && open.some(({ steps }) => steps[0] === '*');
      if (standsForTable || rests.some((rest) => accepts(rest, value))) items.push({ path, value });
      else if (isTable(value)) visit(value, path, open);
    }
  };
  visit(root, [], patternsOf(reading));
  return items;
}
