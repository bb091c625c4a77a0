/**
 * The kernel judges real names, so an entry that passes through a symbolic link is repeated at the
 * link's target. A link that a user could have made only ever adds a limit.
 */
import { isTrustRule } from '../policy/catalogue.js';
import { matchesName } from '../policy/glob-match.js';
import type {
  AccessRule,
  Bytes,
  EntryList,
  Member,
  PathEntry,
  Policy,
  Rule,
  Segment,
} from '../policy/model.js';
import { literalSegments, namesOf } from './segments.js';

export interface Link {
  /** As an entry would spell it. */
  path: Bytes;
  /** The home that it lies in, if any. */
  home?: Bytes;
  target: Bytes;
  /** Only root could have made it. */
  trusted: boolean;
}

/** What is left of a pattern once it has read these names; one that ends on the way covers all beneath. */
function remainders(segments: Segment[], names: Bytes[]): Segment[][] {
  const skipAnyDepth = (positions: number[]): number[] => {
    const reached = new Set(positions);
    for (const at of reached) if (segments[at]?.kind === 'any-depth') reached.add(at + 1);
    return [...reached];
  };
  let positions = skipAnyDepth([0]);
  for (const name of names) {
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

export function atTarget(entry: PathEntry, link: Link): PathEntry[] {
  const names = namesOf(link.path);
  let rests: Segment[][] = [];
  if (entry.anchor === 'root') {
    // What a pattern matches anywhere, it already matches beneath the target.
    const floats = entry.segments[0]?.kind === 'any-depth';
    rests = remainders(entry.segments, names).filter(
      (rest) => !floats || rest.length < entry.segments.length - 1,
    );
  } else if (entry.anchor === 'home' && link.home !== undefined) {
    rests = remainders(entry.segments, names.slice(namesOf(link.home).length));
  }
  return rests.map((rest) => ({
    ...entry,
    anchor: 'root',
    segments: [...literalSegments(link.target), ...rest],
  }));
}

/** A copy of the rule with each path entry replaced. A list in which nothing changes stays the same object. */
function mapEntries(rule: AccessRule, replace: (entry: PathEntry, forbids: boolean) => Member[]): AccessRule {
  const known = [new Map<EntryList, EntryList>(), new Map<EntryList, EntryList>()] as const;
  const mapAll = (members: Member[], forbids: boolean): Member[] => {
    const mapped = members.flatMap((member) => {
      if (member.kind === 'list') return [mapList(member, forbids)];
      return member.kind === 'path' ? replace(member, forbids) : [member];
    });
    return mapped.length === members.length && mapped.every((member, at) => member === members[at])
      ? members
      : mapped;
  };
  const mapList = (list: EntryList, forbids: boolean): EntryList => {
    let mapped = known[forbids ? 1 : 0].get(list);
    if (!mapped) {
      const include = mapAll(list.include, forbids);
      const except = mapAll(list.except, !forbids);
      mapped = include === list.include && except === list.except ? list : { ...list, include, except };
      known[forbids ? 1 : 0].set(list, mapped);
    }
    return mapped;
  };
  const include = mapAll([rule.object], !rule.outside);
  const object: Member =
    include.length === 1 ? (include[0] as Member) : { kind: 'list', include, except: [] };
  return { ...rule, object, except: mapAll(rule.except, false) };
}

function followLinks(rule: AccessRule, links: Link[]): AccessRule[] {
  const trusted = links.filter((link) => link.trusted);
  const users = links.filter((link) => !link.trusted);
  const repeat = (entry: PathEntry, through: Link[]): PathEntry[] =>
    through.flatMap((link) => atTarget(entry, link));

  const widened = mapEntries(rule, (entry, forbids) => {
    // Such a `~` is one user's home, but a repeat at the link's target would permit for every user.
    if (entry.anchor === 'home' && !forbids) return [entry];
    return [entry, ...repeat(entry, rule.outside && forbids ? links : trusted)];
  });
  // The kernel judges a link at an untrusted name when it is followed.
  if (rule.outside || isTrustRule(rule) || users.length === 0) return [widened];

  // A rule of its own, so that an exception which follows a user's link cannot lift the original.
  let forbidsMore = false;
  const atTargets = mapEntries(rule, (entry, forbids) => {
    const repeated = repeat(entry, users);
    forbidsMore ||= forbids && repeated.length > 0;
    return forbids ? repeated : [entry, ...repeated];
  });
  return forbidsMore ? [widened, atTargets] : [widened];
}

export function withLinks(policy: Policy, links: Link[]): Policy {
  if (links.length === 0) return policy;
  const rules = policy.rules.flatMap((rule): Rule[] =>
    rule.kind === 'access' ? followLinks(rule, links) : [rule],
  );
  return { ...policy, rules };
}
