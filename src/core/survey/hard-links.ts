/**
 * Finds protected files that have another hard link. The kernel judges names, and refuses to make a
 * link that sheds a limit, but it cannot know of a link that is older than the policy or that a person made.
 */
import { type BigIntStats, lstatSync, opendirSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../base/attempt.js';
import type { Bytes } from '../../base/bytes.js';
import type { Host } from '../../compile/compile.js';
import { beneath, withLinks } from '../../compile/links.js';
import { isTrustRule } from '../../policy/catalogue.js';
import { forbids } from '../../policy/evaluate.js';
import { matchesName } from '../../policy/glob-match.js';
import type { AccessRule, Member, PathEntry, Policy, Segment } from '../../policy/model.js';
import { fitsPrefix, isWithin, rawPath } from '../../sys/real-path.js';

export const MAX_FILES_PER_SCOPE = 256;
/** How deep to search beneath an entry's path. A browser's key store is two down; its caches are deeper. */
export const MAX_DEPTH = 3;
/** The search is breadth first, and each entry has this quota, so one huge tree cannot starve the rest. */
const MAX_NAMES_PER_ENTRY = 512;
const MAX_SCOPE_MS = 1000;
const UNSEARCHED = ['/proc', '/sys', '/dev'];
/** An inode gets one name in the kernel, so a read-protected name comes first. */
const VERBS = ['read', 'write'] as const;

export interface LinkedFile {
  /** The protected name. */
  path: Bytes;
  /** As `stat` reports them, in decimal. */
  device: string;
  inode: string;
  verb: (typeof VERBS)[number];
}

/** A directory, and the pattern to look for beneath it. */
type Start = [Bytes, Segment[]];

function statOf(path: Bytes): BigIntStats | undefined {
  return attempt(() => lstatSync(rawPath(path), { bigint: true, throwIfNoEntry: false }));
}

export function isStillLinked({ path, device, inode }: LinkedFile): boolean {
  const found = statOf(path);
  return found?.dev === BigInt(device) && found.ino === BigInt(inode) && found.nlink > 1n;
}

function firstNames(directory: Bytes, most: number): Bytes[] {
  const names: Bytes[] = [];
  attempt(() => {
    const listing = opendirSync(rawPath(directory), { encoding: 'latin1' });
    try {
      for (let entry = listing.readSync(); entry && names.length < most; entry = listing.readSync())
        names.push(entry.name);
    } finally {
      listing.closeSync();
    }
  });
  return names;
}

function includedEntries(member: Member, seen = new Set<Member>()): PathEntry[] {
  if (seen.has(member)) return [];
  seen.add(member);
  if (member.kind === 'list') return member.include.flatMap((each) => includedEntries(each, seen));
  return member.kind === 'path' ? [member] : [];
}

/** One search of one scope. It follows no symbolic link: the survey has found their targets. */
class Search {
  readonly found = new Map<Bytes, BigIntStats>();
  private readonly stats = new Map<Bytes, BigIntStats | undefined>();
  private readonly walked = new Set<Bytes>();
  private readonly deadline = performance.now() + MAX_SCOPE_MS;

  constructor(private readonly skipped: Set<Bytes>) {}

  visit(start: Bytes, pattern: Segment[]): void {
    const queue = [{ path: start, segments: pattern, depth: 0, owner: this.stat(start)?.uid }];
    let room = MAX_NAMES_PER_ENTRY;
    for (const { path, segments, depth, owner } of queue) {
      if (performance.now() > this.deadline) return;
      const found = this.stat(path);
      // Otherwise a user's link to somebody else's file would close that file to every agent.
      const isOwn = owner === 0n || found?.uid === owner;
      if (found?.isFile() && found.nlink > 1n && isOwn && fitsPrefix(path)) this.found.set(path, found);
      if (!found?.isDirectory() || depth === MAX_DEPTH) continue;

      const [segment, ...rest] = segments;
      const tokens = segment?.kind === 'name' ? segment.tokens : undefined;
      const [only] = tokens?.length === 1 ? tokens : [];
      if (!tokens && this.walked.has(path)) continue;
      if (!tokens && depth === 0) this.walked.add(path);
      const names = only?.kind === 'text' ? [only.text] : firstNames(path, room);
      room = Math.max(0, room - names.length);
      const next = tokens ? { segments: rest, depth } : { segments: [], depth: depth + 1 };
      for (const name of names)
        if (!tokens || matchesName(tokens, name))
          queue.push({ path: join(path, name), owner: found.uid, ...next });
    }
  }

  private isSkipped(path: Bytes): boolean {
    return this.skipped.has(path) || UNSEARCHED.some((each) => isWithin(path, each));
  }

  private stat(path: Bytes): BigIntStats | undefined {
    if (!this.stats.has(path)) this.stats.set(path, this.isSkipped(path) ? undefined : statOf(path));
    return this.stats.get(path);
  }
}

export class HardLinkFinder {
  private readonly entries: PathEntry[];
  private readonly rules: AccessRule[];
  private readonly starts = new Map<Bytes | undefined, Start[]>();

  constructor(
    policy: Policy,
    private readonly host: Pick<Host, 'homes' | 'links'>,
  ) {
    const closing = ({ rules }: Policy): AccessRule[] =>
      rules.filter((rule) => rule.kind === 'access').filter((rule) => !rule.outside && !isTrustRule(rule));
    const own = closing(policy);
    const objects = VERBS.flatMap((verb) =>
      own.flatMap((rule) => (rule.verbs.includes(verb) ? rule.object : [])),
    );
    this.entries = includedEntries({ kind: 'list', include: objects, except: [] });
    this.rules = closing(withLinks(policy, host.links));
  }

  /**
   * Searches a home and the targets of its links or, with no home, what lies outside homes. Files from
   * `earlier` that are still linked are kept, so that filling a directory with names hides none.
   */
  find(home: Bytes | undefined, earlier: LinkedFile[] = []): LinkedFile[] {
    const search = new Search(new Set(home === undefined ? this.host.homes : []));
    for (const [start, segments] of this.startsOf(home)) search.visit(start, segments);
    const fresh = [...search.found].map(([path, { dev, ino }]) => ({
      path,
      device: `${dev}`,
      inode: `${ino}`,
    }));
    const files = new Map([...earlier.filter(isStillLinked), ...fresh].map((file) => [file.path, file]));
    const places = { homes: this.host.homes, ownHome: home };
    const kept: LinkedFile[] = [];
    for (const verb of VERBS) {
      for (const [path, file] of files) {
        if (kept.length === MAX_FILES_PER_SCOPE) return kept;
        if (!this.rules.some((rule) => forbids(rule, verb, { kind: 'path', paths: [path] }, places)))
          continue;
        kept.push({ ...file, verb });
        files.delete(path);
      }
    }
    return kept;
  }

  private startsOf(home: Bytes | undefined): Start[] {
    const known = this.starts.get(home);
    if (known) return known;
    const links = this.host.links.filter((link) => link.home === home);
    const starts = this.entries.flatMap((entry) => {
      const { anchor, segments } = entry;
      const floats = anchor === 'root' && segments[0]?.kind === 'any-depth';
      const isInScope = home === undefined ? anchor === 'root' && !floats : anchor === 'home' || floats;
      const own: Start[] = isInScope ? [[home ?? '/', segments.slice(floats ? 1 : 0)]] : [];
      const absolute = home !== undefined && anchor === 'root' && !floats;
      return own.concat(
        absolute ? beneath(entry, { path: home }).map((rest): Start => [home, rest]) : [],
        links.flatMap((link) => beneath(entry, link).map((rest): Start => [link.target, rest])),
      );
    });
    this.starts.set(home, starts);
    return starts;
  }
}
