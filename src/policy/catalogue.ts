/** The harnesses' configuration files, as policies/harnesses/ describes them. */
import { readdirSync, readFileSync } from 'node:fs';
import { CORE_SCHEMA, load, mergeTag } from 'js-yaml';
import { expandBraces } from './glob.js';
import { PROJECT_LAYER, USER_LAYER } from './layers.js';
import type { AccessRule, Member, Rule, Verb } from './model.js';

const HARNESSES = new URL('../../policies/harnesses/', import.meta.url);
const SECRETS = new URL('../../policies/project-secrets.yaml', import.meta.url);

export const AGENT_CONFIG = 'agent config';
export const UNTRUSTED_CONFIG = 'untrusted config';

/** Whether the rule is on `untrusted config`. The kernel lifts such a rule from files that are cleared. */
export function isTrustRule(rule: Rule): boolean {
  return rule.kind === 'access' && rule.object.kind === 'list' && rule.object.name === UNTRUSTED_CONFIG;
}

/** Whether `member` is or includes the named list. A list that is nested many times is visited once. */
export function holdsList(member: Member, name: string, visited = new Set<Member>()): boolean {
  if (member.kind !== 'list' || visited.has(member)) return false;
  visited.add(member);
  return member.name === name || member.include.some((each) => holdsList(each, name, visited));
}

/** Whether the rule's object is the list of that name, or includes it. */
function isOnList(rule: Rule, name: string): rule is AccessRule {
  return rule.kind === 'access' && !rule.outside && holdsList(rule.object, name);
}

export function forbidsList(rule: Rule, verb: Verb, name: string): boolean {
  return isOnList(rule, name) && rule.verbs.includes(verb);
}

export const forbidsCredentials = (rule: Rule): boolean => isOnList(rule, 'credential files');
export const forbidsStartupFiles = (rule: Rule): boolean => isOnList(rule, 'startup files');

/** Under such a rule, `run` also withholds the variables that hold secrets. */
export const closesCredentialFiles = (rule: Rule): boolean => forbidsList(rule, 'read', 'credential files');

export const FORMATS = ['json', 'toml', 'yaml', 'git', 'markdown', 'opaque', 'secret', 'layer'] as const;
export type Format = (typeof FORMATS)[number];

/** With `matching`, only a string that matches this regular expression counts as an entry. */
export type KeyPattern = string | { key: string; matching: string };

/** How a file's execution-bearing entries are found. docs/reference/config.md explains each field. */
export interface Reading {
  format: Format;
  keys?: KeyPattern[];
  dottedKeys?: boolean;
  perProject?: string;
  inline?: string;
  opaqueIf?: string;
  /** An opaque file that matches this regular expression has no entry. */
  harmlessIf?: string;
  /** A file of settings, which is a secret only while it holds a token. */
  secretIfToken?: boolean;
}

interface WrittenFile extends Reading {
  /** It starts with `/`, `~/` or `./`. One that ends in a slash is a directory, with all beneath it. */
  path: string;
  tier: string;
  only?: string;
  mixed?: boolean;
  /** A git hook, which `startup files` protects. */
  hook?: boolean;
}

export interface Harness {
  name: string;
  title: string;
  /** Files that override others come first. */
  files: WrittenFile[];
  /** Keys whose values add up across tiers. */
  merged?: string[];
  mountPoints?: Record<string, string>;
}

/** One path, with its braces expanded. */
export interface CatalogueFile extends WrittenFile {
  harness: Harness;
}

export const UNDOABLE: Format[] = ['json', 'toml', 'git'];

function faultIn({ path, tier, format, keys, mixed }: WrittenFile): string | undefined {
  if (!/^[~.]?\//.test(path) || path.includes('**')) return 'a path starts with /, ~/ or ./, and has no **';
  if (!tier) return 'it has no tier';
  if (!FORMATS.includes(format)) return `its format is not one of ${FORMATS.join(', ')}`;
  if (format !== 'opaque' && format !== 'secret' && !keys?.length) return 'it has no keys';
  if (mixed && !UNDOABLE.includes(format)) return `only ${UNDOABLE.join(', ')} files can be mixed`;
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

let secrets: CatalogueFile[] | undefined;

/** Returns the file names under which projects keep secrets. Not every such file holds one. */
export function secretFiles(): CatalogueFile[] {
  secrets ??= parseHarness('secrets', readFileSync(SECRETS, 'utf8'));
  return secrets;
}

/** The layers' files, which are watched only to learn who changes them. */
export function layerFiles(): CatalogueFile[] {
  const harness = { name: 'agentguard', title: 'agentguard', files: [] };
  return [
    { path: USER_LAYER, tier: 'user', format: 'layer', harness },
    { path: PROJECT_LAYER, tier: 'project', format: 'layer', harness },
  ];
}

export function isConfigFormat(format: Format): boolean {
  return format !== 'secret' && format !== 'layer';
}

/** Whether the file is project config that a clone can bring, so that the user must trust it first. */
export function needsTrust({ path, mixed, hook, format }: CatalogueFile): boolean {
  return path.startsWith('./') && !mixed && !hook && isConfigFormat(format);
}

/** A single file of the user's, in which a harness saves preferences beside entries. */
export function isUserSettings({ path, mixed, format }: CatalogueFile): boolean {
  return path.startsWith('~/') && !path.endsWith('/') && !mixed && UNDOABLE.includes(format);
}

const isInProject = ({ path }: CatalogueFile): boolean => path.startsWith('./');

/** Leaves out submodules' and bare repositories' config: it would add many states, and the undo covers it. */
const isListed = ({ path, mixed, hook }: CatalogueFile): boolean => !hook && !(mixed && path.includes('*'));

const PARTS: Record<string, (file: CatalogueFile) => boolean | undefined> = {
  'all config': () => true,
  'project config': needsTrust,
  'project scripts': (file) => needsTrust(file) && file.format === 'opaque',
  'config outside projects': (file) => !isInProject(file),
  'user settings': isUserSettings,
  'mixed files': ({ mixed }) => mixed,
  'mixed project files': (file) => file.mixed && isInProject(file),
  'state files': ({ mixed, format }) => mixed && format !== 'git',
};

/** The entries that the built-in lists take from the catalogue under this name. */
export function cataloguePart(name: string): string[] | undefined {
  const test = PARTS[name];
  const chosen =
    name === 'project secrets' ? secretFiles() : test && catalogue().filter(isListed).filter(test);
  return chosen && [...new Set(chosen.map(({ path }) => path.replace(/^\.\//, '**/').replace(/\/$/, '')))];
}
