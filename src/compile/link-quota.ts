/** Shares the tables' room for links among users, so that nobody's links keep a policy from loading. */
import type { Bytes } from '../base/bytes.js';
import type { PathEntry, Segment } from '../policy/model.js';
import { beneath, type Link } from './links.js';
import { namesOf } from './segments.js';

/** In bytes of repeated entries, each of which is about one state. */
export const LINK_ROOM = { user: 48_000, all: 200_000 };
const MAX_DIRECTORIES = 32;
const MAX_DIRECTORY_BYTES = 256;

/** The users whose links did not all fit, and directories that hold the targets of those left out. */
export interface Overflow {
  uids: number[];
  directories: Bytes[];
}

function sizeOf(segments: Segment[]): number {
  const tokens = segments.flatMap((segment) => (segment.kind === 'name' ? segment.tokens : []));
  return tokens.reduce(
    (size, token) => size + (token.kind === 'text' ? token.text.length : 2),
    segments.length,
  );
}

function sharedLength(one: Bytes, other: Bytes): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

/** Returns one user's links with their costs, the cheapest first. Targets share their beginnings. */
function priced(links: Link[], entries: PathEntry[]): [Link, number][] {
  return links
    .toSorted((one, other) => (one.target < other.target ? -1 : 1))
    .map((link, at, sorted): [Link, number] => {
      const own = link.target.length - sharedLength(link.target, sorted[at - 1]?.target ?? '');
      const repeats = entries.flatMap((entry) => beneath(entry, link));
      const cost = repeats.reduce((size, rest) => size + 1 + sizeOf(rest), repeats.length > 0 ? own : 0);
      return [link, link.excess ? Infinity : cost];
    })
    .sort(([, one], [, other]) => one - other);
}

/** Returns a few directories, as deep as possible, that together hold all the paths. */
function enclosing(paths: Bytes[]): Bytes[] {
  let directories = paths.length > 0 ? ['/'] : [];
  for (let depth = 1; depth <= MAX_DIRECTORY_BYTES / 2; depth++) {
    const deeper = [...new Set(paths.map((path) => `/${namesOf(path).slice(0, depth).join('/')}`))];
    if (deeper.length > MAX_DIRECTORIES || deeper.some(({ length }) => length > MAX_DIRECTORY_BYTES)) break;
    directories = deeper;
  }
  return directories;
}

/** `share` scales LINK_ROOM. Users who need least are served first, and the others divide what is left. */
export function fitLinks(
  entries: PathEntry[],
  links: Link[],
  share: number,
): { links: Link[]; overflow: Overflow } {
  const byUser = new Map<number | undefined, Link[]>();
  for (const link of links)
    if (!link.trusted) byUser.get(link.uid)?.push(link) ?? byUser.set(link.uid, [link]);
  const total = (costs: [Link, number][]): number => costs.reduce((sum, [, cost]) => sum + cost, 0);
  const users = [...byUser.values()]
    .map((own) => priced(own, entries))
    .sort((one, other) => total(one) - total(other));

  const leftOut = new Set<Link>();
  let room = LINK_ROOM.all * share;
  for (const [served, costs] of users.entries()) {
    const quota = Math.min(LINK_ROOM.user * share, room / (users.length - served));
    let used = 0;
    for (const [link, cost] of costs) {
      if (used + cost <= quota) used += cost;
      else leftOut.add(link);
    }
    room -= used;
  }
  return {
    links: links.filter((link) => !leftOut.has(link)),
    overflow: {
      uids: [...new Set([...leftOut].flatMap(({ uid }) => uid ?? []))],
      directories: enclosing([...leftOut].map(({ target }) => target)),
    },
  };
}
