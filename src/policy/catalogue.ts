/** The harnesses' configuration files, as policies/harnesses/ describes them. */
import { readdirSync, readFileSync } from 'node:fs';
import { CORE_SCHEMA, load, mergeTag } from 'js-yaml';
import { expandBraces } from './glob.js';
import type { Rule } from './model.js';

const HARNESSES = new URL('../../policies/harnesses/', import.meta.url);

export const AGENT_CONFIG = 'agent config';
export const UNTRUSTED_CONFIG = 'untrusted config';

/** The evaluator says which names such a rule covers. The kernel lifts it from the files that are cleared. */
export function isTrustRule(rule: Rule): boolean {
  return rule.kind === 'access' && rule.object.kind === 'list' && rule.object.name === UNTRUSTED_CONFIG;
}

export const FORMATS = ['json', 'toml', 'yaml', 'git', 'markdown', 'opaque'] as const;
export type Format = (typeof FORMATS)[number];

/** With `matching`, only a string that this expression finds something in makes an entry. */
export type KeyPattern = string | { key: string; matching: string };

/** How a file's execution-bearing entries are found. docs/config.md explains each field. */
export interface Reading {
  format: Format;
  keys?: KeyPattern[];
  dottedKeys?: boolean;
  perProject?: string;
  inline?: string;
  opaqueIf?: string;
}

interface WrittenFile extends Reading {
  /** It starts with `/`, `~/` or `./`. One that ends in a slash is a directory, with all beneath it. */
  path: string;
  tier: string;
  only?: string;
  mixed?: boolean;
}

export interface Harness {
  name: string;
  title: string;
  /** Those that override come first. */
  files: WrittenFile[];
  /** Keys whose values add up across tiers. */
  merged?: string[];
  mountPoints?: Record<string, string>;
}

/** One path, with its braces expanded. */
export interface CatalogueFile extends WrittenFile {
  harness: Harness;
}

const UNDOABLE: Format[] = ['json', 'git'];

function faultIn({ path, tier, format, keys, mixed }: WrittenFile): string | undefined {
  if (!/^[~.]?\//.test(path) || path.includes('**')) return 'a path starts with /, ~/ or ./, and has no **';
  if (!tier) return 'it has no tier';
  if (!FORMATS.includes(format)) return `its format is not one of ${FORMATS.join(', ')}`;
  if (format !== 'opaque' && !keys?.length) return 'it has no keys';
  if (mixed && !UNDOABLE.includes(format)) return `only ${UNDOABLE.join(' and ')} files can be mixed`;
  return undefined;
}

export function parseHarness(name: string, text: string): CatalogueFile[] {
  const harness = { name, ...(load(text, { schema: CORE_SCHEMA.withTags(mergeTag) }) as object) } as Harness;
  return harness.files.flatMap((file) => {
    const fault = faultIn(file);
    if (fault) throw new Error(`the catalogue of ${name} is wrong at ${file.path}: ${fault}`);
    return expandBraces(file.path).map((path) => ({ ...file, path, harness }));
  });
}

let files: CatalogueFile[] | undefined;

export function catalogue(): CatalogueFile[] {
  files ??= readdirSync(HARNESSES)
    .filter((file) => file.endsWith('.yaml'))
    .sort()
    .flatMap((file) =>
      parseHarness(file.replace('.yaml', ''), readFileSync(new URL(file, HARNESSES), 'utf8')),
    );
  return files;
}

/** What a clone can bring. */
export function needsTrust({ path, mixed }: CatalogueFile): boolean {
  return path.startsWith('./') && !mixed;
}

function asEntry(path: string): string {
  return path.replace(/^\.\//, '**/').replace(/\/$/, '');
}

/** The entries that the catalogue gives a built-in list. */
export function catalogueEntries(list: string): string[] {
  if (list === UNTRUSTED_CONFIG)
    return [
      ...new Set(
        catalogue()
          .filter(needsTrust)
          .map(({ path }) => asEntry(path)),
      ),
    ];
  if (list !== AGENT_CONFIG) return [];
  const entries = catalogue().flatMap(({ path, mixed }) => {
    if (!mixed) return asEntry(path);
    // Nothing can lie beneath a file, so this forbids only putting a symbolic link at its name.
    return path.includes('*') ? [] : `${asEntry(path)}/*`;
  });
  const all = new Set(entries);
  return [...all].filter((entry) => !entry.startsWith('~/') || !all.has(`**${entry.slice(1)}`));
}
