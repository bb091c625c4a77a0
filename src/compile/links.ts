/**
 * The kernel judges real names, so an entry that passes through a symbolic link is repeated at the
 * link's target. A location that a user has moved, as with CODEX_HOME, counts as a link from the default
 * place. A link that a user could have made only ever adds a limit.
 */
import type { Bytes } from '../base/bytes.js';
import { isTrustRule } from '../policy/catalogue.js';
import { matchesName } from '../policy/glob-match.js';
import { entriesOf } from '../policy/members.js';
import type { AccessRule, EntryList, Member, PathEntry, Policy, Rule, Segment } from '../policy/model.js';
import { literalSegments, namesOf } from './segments.js';

export interface Link {
  /** The link's path, as an entry would spell it. */
  path: Bytes;
  /** The home directory that contains `path`, if any. */
  home?: Bytes;
  target: Bytes;
  /** Only root could have made the link. */
  trusted: boolean;
  /** The user whose share of the tables it takes, if it is not trusted. */
  uid?: number;
  /** It stands for more links than a survey lists. All their targets are beneath `target`. */
  excess?: boolean;
  /** A variable or a setting leads to the target, and the file system may have no link at `path`. */
  moved?: boolean;
  /** If set, only the forbidding entries of the list with this name are repeated at the target. */
  list?: string;
  /** The repeated entries do not apply to a neighbourhood whose workspace contains the target. */
  sparesWorkspace?: boolean;
}

const WORKSPACE: PathEntry = { kind: 'path', anchor: 'workspace', segments: [], text: './' };

function isBeneath(path: Bytes, directory: Bytes): boolean {
  return `${path}/`.startsWith(`${directory}/`);
}

/** Maps a path under a moved location back to its default path. The deepest location decides. */
export function standsFor(path: Bytes, links: Link[]): Bytes | undefined {
  const [nearest] = links
    .filter(({ moved, target }) => moved && isBeneath(path, target))
    .sort((one, other) => other.target.length - one.target.length);
  return nearest && nearest.path + path.slice(nearest.target.length);
}

/** Returns the paths by which links lead to this one. */
export function namesThroughLinks(path: Bytes, links: Link[]): Bytes[] {
  return links.flatMap((link) =>
    isBeneath(path, link.target) ? link.path + path.slice(link.target.length) : [],
  );
}

/** Returns the literal text that starts a segment, or '' if it starts with a wildcard. */
function firstText(segment: Segment | undefined): Bytes {
  const [first] = segment?.kind === 'name' ? segment.tokens : [];
  return first?.kind === 'text' ? first.text : '';
}

/** Returns what is left of a pattern after matching `path`. An empty remainder covers all beneath it. */
function remainders(segments: Segment[], path: Bytes): Segment[][] {
  // Each link is tried on every entry, and nearly all differ in the first name.
  if (path.length > 1 && !path.startsWith(`/${firstText(segments[0])}`)) return [];
  const skipAnyDepth = (positions: number[]): number[] => {
    const reached = new Set(positions);
    for (const at of reached) if (segments[at]?.kind === 'any-depth') reached.add(at + 1);
    return [...reached];
  };
  let positions = skipAnyDepth([0]);
  for (const name of namesOf(path)) {
    if (positions.length === 0) return [];
    positions = skipAnyDepth(
      positions.flatMap((at) => {
        const segment = segments[at];
        if (segment?.kind !== 'name') return [at];
        return matchesName(segment.tokens, name) ? [at + 1] : [];
      }),
    );
  }
  return positions.map((at) => segments.slice(at));
}

/** Returns the entry's patterns relative to `path`. An empty pattern covers the whole path. */
export function beneath(entry: PathEntry, { path, home }: Pick<Link, 'path' | 'home'>): Segment[][] {
  if (entry.anchor === 'root') {
    // What a pattern matches anywhere, it already matches beneath the target.
    const floats = entry.segments[0]?.kind === 'any-depth';
    if (floats && !path.includes(`/${firstText(entry.segments[1])}`)) return [];
    return remainders(entry.segments, path).filter(
      (rest) => !floats || rest.length < entry.segments.length - 1,
    );
  }
  const isInHome = entry.anchor === 'home' && home !== undefined && isBeneath(path, home);
  return isInHome ? remainders(entry.segments, path.slice(home.length)) : [];
}

function repeat(entry: PathEntry, links: Link[]): PathEntry[] {
  return links.flatMap((link) =>
    beneath(entry, link).map((rest) => ({
      ...entry,
      anchor: 'root' as const,
      segments: [...literalSegments(link.target), ...rest],
    })),
  );
}

/** Repeats an entry that is in no list, such as a match's, at the link's target. */
export function atTarget(entry: PathEntry, link: Link): PathEntry[] {
  return link.list === undefined ? repeat(entry, [link]) : [];
}

interface Position {
  forbids: boolean;
  /** The entry is inside an `except`, at any depth. An exception to an exception forbids. */
  excepted: boolean;
}

/** Copies the rule with each path entry replaced. A list in which nothing changes stays the same object. */
function mapEntries(rule: AccessRule, replace: (entry: PathEntry, at: Position) => Member[]): AccessRule {
  const known = Array.from({ length: 4 }, () => new Map<EntryList, EntryList[]>());
  const mapAll = (members: Member[], at: Position): Member[] => {
    const mapped = members.flatMap((member) => {
      if (member.kind === 'list') return mapList(member, at);
      return member.kind === 'path' ? replace(member, at) : [member];
    });
    return mapped.length === members.length && mapped.every((member, index) => member === members[index])
      ? members
      : mapped;
  };
  const mapList = (list: EntryList, at: Position): EntryList[] => {
    const alike = known[2 * Number(at.forbids) + Number(at.excepted)] as Map<EntryList, EntryList[]>;
    let mapped = alike.get(list);
    if (!mapped) {
      const include = mapAll(list.include, at);
      const except = mapAll(list.except, { forbids: !at.forbids, excepted: true });
      if (include === list.include && except === list.except) mapped = [list];
      // A list that has lost all its entries would still take a gate.
      else mapped = include.length === 0 && list.include.length > 0 ? [] : [{ ...list, include, except }];
      alike.set(list, mapped);
    }
    return mapped;
  };
  const include = mapAll([rule.object], { forbids: !rule.outside, excepted: false });
  const object: Member =
    include.length === 1 ? (include[0] as Member) : { kind: 'list', include, except: [] };
  return { ...rule, object, except: mapAll(rule.except, { forbids: false, excepted: true }) };
}

/** Builds a test of members that caches each list's answer, since one list can be nested many times. */
function testOfMembers(
  ofEntry: (entry: PathEntry) => boolean,
  ofList: (list: EntryList) => boolean,
): (member: Member) => boolean {
  const known = new Map<EntryList, boolean>();
  return (member) => {
    if (member.kind !== 'list') return member.kind === 'path' && ofEntry(member);
    if (!known.has(member)) known.set(member, ofList(member));
    return known.get(member) as boolean;
  };
}

/** Returns a test of whether a member covers the path and all beneath it, with no exception or lapse. */
function coversAll(place: Pick<Link, 'path' | 'home'>): (member: Member) => boolean {
  const covers: (member: Member) => boolean = testOfMembers(
    (entry) => beneath(entry, place).some((rest) => rest.length === 0),
    (list) => list.lapse === undefined && list.except.length === 0 && list.include.some(covers),
  );
  return covers;
}

class Follower {
  private readonly listed = new Map<string, Set<Member>>();

  constructor(private readonly policy: Policy) {}

  rulesFor(rule: AccessRule, links: Link[], sparesGates: boolean): AccessRule[] {
    const inPlace = rule.outside || sparesGates;
    const trusted = links.filter((link) => link.trusted);
    const users = links.filter((link) => !link.trusted && this.addsLimit(rule, link));
    const widened = mapEntries(rule, (entry, { forbids }) => {
      // A permitting `~` is one user's home, but a repeat at the target would permit for every user.
      if (entry.anchor === 'home' && !forbids) return [entry];
      const followed = inPlace && forbids ? users.filter((link) => this.follows(rule, entry, link)) : [];
      return [entry, ...repeat(entry, [...trusted, ...followed])];
    });
    if (inPlace) return [widened];
    const sparing = users.filter((link) => link.sparesWorkspace);
    const others = users.filter((link) => !link.sparesWorkspace);
    return [widened, ...this.atTargets(rule, others, []), ...this.atTargets(rule, sparing, [WORKSPACE])];
  }

  /**
   * Whether a user's link makes the rule forbid more. Any other link is ignored, even for exceptions: an
   * agent can make a link at an excepted name, and could aim it at another link's target.
   */
  addsLimit(rule: AccessRule, link: Link): boolean {
    const isRepeated = (entry: PathEntry): boolean =>
      this.follows(rule, entry, link) && beneath(entry, link).length > 0;
    if (rule.outside) {
      let found = false;
      mapEntries(rule, (entry, { forbids }) => {
        found ||= forbids && isRepeated(entry);
        return [entry];
      });
      return found;
    }
    const spares = coversAll(link);
    const hasTarget = coversAll({ path: link.target, home: link.home });
    const adds: (member: Member) => boolean = testOfMembers(
      isRepeated,
      ({ include, except }) => include.some(adds) && !except.some(spares) && !include.some(hasTarget),
    );
    return adds({ kind: 'list', include: [rule.object], except: rule.except });
  }

  /** Whether an entry that forbids is repeated at a user's link. */
  private follows(rule: AccessRule, entry: PathEntry, { list, moved }: Link): boolean {
    if (list !== undefined) return this.entriesOfList(list).has(entry);
    // The kernel judges a link at a project's untrusted name when it is followed.
    return moved === true || entry.anchor === 'home' || !isTrustRule(rule);
  }

  private entriesOfList(name: string): Set<Member> {
    const list = this.policy.lists.get(name);
    if (!this.listed.has(name)) this.listed.set(name, new Set(list && entriesOf([list])));
    return this.listed.get(name) as Set<Member>;
  }

  /** The repeats get their own rule, so an exception through a user's link cannot lift the original. */
  private atTargets(rule: AccessRule, links: Link[], spared: Member[]): AccessRule[] {
    if (links.length === 0) return [];
    const copy = mapEntries(rule, (entry, { excepted }) => {
      if (excepted) return [entry, ...repeat(entry, links)];
      const followed = links.filter((link) => this.follows(rule, entry, link));
      return repeat(entry, followed);
    });
    return [{ ...copy, except: [...copy.except, ...spared] }];
  }
}

/** Returns the users' links that make some rule forbid more. */
export function limitingLinks(policy: Policy, links: Link[]): Link[] {
  const follower = new Follower(policy);
  return links.filter((link) =>
    policy.rules.some((rule) => rule.kind === 'access' && follower.addsLimit(rule, link)),
  );
}

/** With `sparesGates`, users' links add no rules, at the price that no exception holds at their targets. */
export function withLinks(policy: Policy, all: Link[], sparesGates = false): Policy {
  const links = all.filter(({ excess }) => !excess);
  if (links.length === 0) return policy;
  const follower = new Follower(policy);
  const rules = policy.rules.flatMap((rule): Rule[] =>
    rule.kind === 'access' ? follower.rulesFor(rule, links, sparesGates) : [rule],
  );
  return { ...policy, rules };
}
