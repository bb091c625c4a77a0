/** Looks at this machine for what a policy's tables depend on. */
import { basename, dirname, join } from 'node:path';
import { type Bytes, toBytes } from '../../base/bytes.js';
import type { OwnFiles } from '../../compile/built-in-rules.js';
import type { Host } from '../../compile/compile.js';
import { atTarget, beneath, type Link, limitingLinks } from '../../compile/links.js';
import { entriesOfMatches } from '../../policy/match.js';
import { pathEntriesOf } from '../../policy/members.js';
import type { PathEntry, Policy } from '../../policy/model.js';
import { writtenHomes } from '../../sys/homes.js';
import {
  CONFIG_DIRECTORY,
  DAEMON_LOCK,
  HANDOVER_DIRECTORY,
  OTLP_HEADERS,
  PACKAGE_PARTS,
  PACKAGE_ROOT,
  PIN_DIRECTORY,
  RUN_DIRECTORY,
  STATE_DIRECTORY,
  UNIT_FILES,
} from '../../sys/locations.js';
import { isWithin, realPath } from '../../sys/real-path.js';
import { LinkFinder } from './link-finder.js';
import type { Move } from './moves.js';

/** Returns the units, their drop-ins and their boot links. A link is protected itself, not its target. */
function serviceFiles(): Bytes[] {
  return UNIT_FILES.flatMap(({ file, bootLink }) => [file, `${file}.d`, bootLink]).map((path) =>
    join(realPath(toBytes(dirname(path))), basename(path)),
  );
}

export function ownFiles(): OwnFiles {
  const real = (paths: string[]): Bytes[] => paths.map((path) => realPath(toBytes(path)));
  const program = [...PACKAGE_PARTS, 'node_modules'].map((part) => `${PACKAGE_ROOT}/${part}`);
  return {
    readable: [...real([CONFIG_DIRECTORY, RUN_DIRECTORY, process.execPath, ...program]), ...serviceFiles()],
    private: real([STATE_DIRECTORY, HANDOVER_DIRECTORY, DAEMON_LOCK, PIN_DIRECTORY, OTLP_HEADERS]),
  };
}

/** A part of the machine that is searched by itself, so that a dead mount in another cannot stop it. */
export interface Area {
  /** Without a home, the area is what the absolute entries name outside every home. */
  home?: { written: Bytes; real: Bytes };
  /** Every home, by each of its names. */
  homes: Bytes[];
  moves: Move[];
}

function entriesIn({ home }: Area, entries: PathEntry[]): PathEntry[] {
  return entries.filter((entry) => {
    if (entry.anchor !== 'root' || entry.segments[0]?.kind === 'any-depth') return home !== undefined;
    return !home || [home.written, home.real].some((path) => beneath(entry, { path }).length > 0);
  });
}

/** `finder` can tell later whether the links are still the same. */
export function findLinks(policy: Policy, area: Area): { links: Link[]; finder: LinkFinder } {
  const { home, homes, moves } = area;
  const own = home ? [home.real] : [];
  const others = homes.filter(
    (each) => !home || !(isWithin(home.written, each) || isWithin(home.real, each)),
  );
  const finder = new LinkFinder([...homes, ...own].sort(), own, new Set(others));
  const matched = entriesOfMatches(policy);
  const entries = [...pathEntriesOf(policy), ...matched];
  for (const entry of entriesIn(area, entries)) finder.visit(entry);
  for (const move of moves) finder.visitMove(move, entries);

  // A moved location that changes nothing is left out, or each login's new ssh agent would cost a compile.
  const found = finder.found();
  const moved = found.filter((link) => link.moved);
  const limiting = new Set(limitingLinks(policy, moved));
  const links = found.filter(
    (link) => !link.moved || limiting.has(link) || matched.some((entry) => atTarget(entry, link).length > 0),
  );
  return { links, finder };
}

/** Sorts the links of several areas, without the repeats of those that lead to a home. */
export function mergeLinks(links: Link[]): Link[] {
  const byKey = new Map(
    links.map((link) => [
      JSON.stringify(
        Object.entries(link)
          .filter(([, value]) => value)
          .sort(),
      ),
      link,
    ]),
  );
  return [...byKey.keys()].sort().map((key) => byKey.get(key) as Link);
}

/** Enough to tell whether a policy fits the tables, which no user's links can change. It reads no home. */
export function hostWithoutUsers(policy: Policy): Host {
  const homes = writtenHomes().sort();
  return { homes, links: findLinks(policy, { homes, moves: [] }).links, ownFiles: ownFiles() };
}

/** Surveys every area in this process, for commands. The daemon has its helpers do that. */
export function surveyHost(policy: Policy, otherHomes: Bytes[] = [], moves: Move[] = []): Host {
  const named = [...writtenHomes(), ...otherHomes].map((written) => ({ written, real: realPath(written) }));
  const usable = named.filter(({ real }) => real !== '/');
  const homes = [...new Set(usable.flatMap(({ written, real }) => [written, real]))];
  const areas: Area[] = [{ homes, moves }, ...usable.map((home) => ({ home, homes, moves: [] }))];
  return {
    homes: [...new Set(usable.map(({ real }) => real))].sort(),
    links: mergeLinks(areas.flatMap((area) => findLinks(policy, area).links)),
    ownFiles: ownFiles(),
  };
}
