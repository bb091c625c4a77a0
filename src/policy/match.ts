/** What it means for a match to hold. The kernel's table of matches is tested against this. */
import type { Bytes } from '../base/bytes.js';
import { builtInPrograms } from './built-in.js';
import { covers } from './evaluate.js';
import type { PathEntry, PathSet, Policy, ProgramMatch } from './model.js';
import { parsePathEntry } from './read/path-entry.js';
import { BUILT_IN_TAGS } from './tags.js';

export const MATCH_FIELDS = ['exe', 'script', 'cgroup'] as const;
export type MatchField = (typeof MATCH_FIELDS)[number];

/** A match holds if every field that it has matches. */
export type Match = { tag: string; user?: string } & Partial<Record<MatchField, PathSet>>;

/** A process's paths for each field. A file may have several, and a process may have no script. */
export type Program = Record<MatchField, Bytes[]>;

/** agentguard's own programs never match, so that no match can lock out an administrator or the service. */
export const OWN_CODE: PathSet = {
  include: ['**/bin/agentguard', '**/agentguard/dist/{cli,daemon,service/ready}/main.js'].flatMap(
    parsePathEntry,
  ),
  except: [],
};

export function entriesOfMatches({ tags }: Policy): PathEntry[] {
  const patterns = [...tags.values()].flatMap(({ match }) =>
    match.flatMap(({ exe, script }) => [exe, script]),
  );
  return [...new Set(patterns)].flatMap((pattern) => (pattern === undefined ? [] : parsePathEntry(pattern)));
}

/** Merges matches that test the same single field and user, since each match takes a bit in the kernel. */
function writtenMatches(tag: string, written: ProgramMatch[], widen: (entry: PathEntry) => PathEntry[]) {
  const merged = new Map<unknown, Match>();
  for (const each of written) {
    const fields = MATCH_FIELDS.filter((field) => each[field] !== undefined);
    const key = fields.length > 1 ? each : JSON.stringify([fields, each.user]);
    const match: Match = merged.get(key) ?? { tag, user: each.user };
    merged.set(key, match);
    for (const field of fields) {
      const entries = parsePathEntry(each[field] as string);
      match[field] ??= { include: [], except: [] };
      match[field].include.push(...(field === 'cgroup' ? entries : entries.flatMap(widen)));
    }
  }
  return [...merged.values()];
}

/** The built-in matches and the policy's own. `widen` adds what an entry's symbolic links lead to. */
export function matchesOf(policy: Policy, tags: string[], widen: (entry: PathEntry) => PathEntry[]): Match[] {
  return tags.flatMap((tag) => {
    const harness = policy.tags.get(tag)?.isHarness && builtInPrograms('agent', tag);
    const builtIn = BUILT_IN_TAGS.includes(tag) ? builtInPrograms(tag) : harness;
    return [
      ...(builtIn
        ? [
            { tag, exe: builtIn },
            { tag, script: builtIn },
          ]
        : []),
      ...writtenMatches(tag, policy.tags.get(tag)?.match ?? [], widen),
    ];
  });
}

/** Returns the tags that some rule names. The kernel creates neighbourhoods only for these. */
export function tagsWithRules({ rules }: Policy, layerTags: string[] = []): string[] {
  return [...new Set([...rules.flatMap(({ tags }) => tags), ...layerTags])].sort();
}

/** Whether the set covers any of the paths. `~` means every user's home. */
export function isAmong(paths: Bytes[], { include, except }: PathSet, homes: Bytes[]): boolean {
  return paths.some((path) =>
    covers({ kind: 'list', include, except }, { kind: 'path', paths: [path] }, { homes }, 'forbids'),
  );
}

/** The matches that hold for a program, whoever its user is. */
export function matching(matches: Match[], program: Program, homes: Bytes[]): Match[] {
  if (isAmong(program.script, OWN_CODE, homes)) return [];
  return matches.filter((match) =>
    MATCH_FIELDS.every((field) => !match[field] || isAmong(program[field], match[field], homes)),
  );
}
