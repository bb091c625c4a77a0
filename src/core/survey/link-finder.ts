/** Finds the symbolic links that a policy's entries pass through. It looks only where entries point. */
import { lstatSync, readdirSync, readlinkSync, type Stats } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { attempt } from '../../base/attempt.js';
import type { Bytes } from '../../base/bytes.js';
import { beneath, type Link } from '../../compile/links.js';
import { matchesName } from '../../policy/glob-match.js';
import type { PathEntry, Segment } from '../../policy/model.js';
import { CLOCK_LAG_MS } from '../../sys/change-times.js';
import { isHomeOrAbove } from '../../sys/homes.js';
import { isWithin, rawPath, realPath } from '../../sys/real-path.js';
import type { Move } from './moves.js';

/** Users can make links at will. Past this many, one directory stands for the targets of the rest. */
export const MAX_LINKS_PER_USER = 2048;
const MAX_HOPS = 8;

/** How a walk reached a name. */
interface Way {
  inHome: boolean;
  /** The fields that links inherit from the moved location where the walk began. */
  move?: Omit<Link, 'path' | 'target' | 'trusted'>;
}

function statOf(path: Bytes): Stats | undefined {
  return attempt(() => lstatSync(rawPath(path), { throwIfNoEntry: false }));
}

export class LinkFinder {
  private readonly links = new Map<string, Link>();
  private readonly linksByUser = new Map<number, number>();
  private readonly stats = new Map<Bytes, Stats | undefined>();
  private readonly listings = new Map<Bytes, { name: Bytes; isLink: boolean }[]>();
  private readonly realPaths = new Map<Bytes, Bytes>();
  private readonly began = Date.now();

  /** It looks in `ownHomes`, and an absolute entry leads it into none of `skipped`. */
  constructor(
    private readonly homes: Bytes[],
    private readonly ownHomes = homes,
    private readonly skipped = new Set<Bytes>(),
  ) {}

  found(): Link[] {
    return [...this.links.keys()].sort().map((key) => this.links.get(key) as Link);
  }

  /** Whether a new search would find the same links. Adding or removing a name changes its directory. */
  isCurrent(): boolean {
    for (const [path, was] of this.stats) {
      if (!was && this.stats.has(dirname(path))) continue;
      const now = statOf(path);
      const isSame = now?.dev === was?.dev && now?.ino === was?.ino && now?.ctimeMs === was?.ctimeMs;
      if (!isSame || (was && was.ctimeMs + CLOCK_LAG_MS >= this.began)) return false;
    }
    return [...this.realPaths].every(([path, real]) => realPath(path) === real);
  }

  visit({ anchor, segments }: PathEntry): void {
    const floats = anchor === 'root' && segments[0]?.kind === 'any-depth';
    if (anchor === 'home' || floats) {
      const fromHome = floats ? segments.slice(1) : segments;
      if (fromHome.length > 0)
        for (const home of this.ownHomes) this.walk(home, home, fromHome, { inHome: true });
    } else if (anchor === 'root') {
      this.walk('/', '/', segments, { inHome: false });
    }
  }

  /** Treats a moved location as a link, and finds the links that entries pass through beneath it. */
  visitMove({ uid, path, target, ...rest }: Move, entries: PathEntry[]): void {
    if (this.nearestExisting(target)?.uid !== uid || !this.mayLimit(uid, target)) return;
    const way = { inHome: true, move: { ...rest, moved: true } };
    if (isWithin(target, '/proc')) return;
    this.record({ path, target, trusted: false }, uid, way);
    const real = this.follow(path, target, way);
    // Links among hooks and programs mostly lead to a project's own files, which an agent is there to edit.
    if (real === undefined || rest.list !== undefined) return;
    for (const entry of entries)
      for (const segments of beneath(entry, { path, home: rest.home })) this.walk(path, real, segments, way);
  }

  /** `spelled` is `real` as the entry names it. In a home, links directly in a listed directory count too. */
  private walk(spelled: Bytes, real: Bytes, [segment, ...rest]: Segment[], way: Way): void {
    if (isWithin(real, '/proc') || segment?.kind === 'any-depth' || !this.stat(real)?.isDirectory()) return;
    if (!segment) {
      const links = way.inHome ? this.list(real).filter(({ isLink }) => isLink) : [];
      for (const { name } of links) this.follow(join(spelled, name), join(real, name), way);
      return;
    }
    const [only, ...others] = segment.tokens;
    const names =
      only?.kind === 'text' && others.length === 0
        ? [only.text]
        : this.list(real).flatMap(({ name }) => (matchesName(segment.tokens, name) ? [name] : []));
    for (const name of names) {
      if (!way.inHome && this.skipped.has(join(real, name))) continue;
      const next = this.follow(join(spelled, name), join(real, name), way);
      if (next !== undefined) this.walk(join(spelled, name), next, rest, way);
    }
  }

  /** Records each hop, since replacing any of them would redirect the name. Returns the final target. */
  private follow(spelled: Bytes, start: Bytes, way: Way): Bytes | undefined {
    let path = start;
    let trusted = !way.move;
    for (let hop = 0; hop < MAX_HOPS; hop++) {
      const link = this.stat(path);
      if (!link?.isSymbolicLink()) return path;
      const written = attempt(() => readlinkSync(rawPath(path), 'latin1'));
      if (written === undefined) return undefined;
      const absolute = resolve(dirname(path), written);
      const directory = this.realPaths.get(dirname(absolute)) ?? realPath(dirname(absolute));
      this.realPaths.set(dirname(absolute), directory);
      const target = join(directory, basename(absolute));
      trusted &&= link.uid === 0 && this.isRootsAlone(dirname(path)) && this.isRootsAlone(dirname(spelled));
      if (isWithin(target, '/proc') || (!trusted && !this.mayLimit(link.uid, target))) return undefined;
      this.record({ path: spelled, target, trusted }, link.uid, way);
      path = target;
    }
    return undefined;
  }

  private record(link: Link, uid: number, { move }: Way): void {
    const key = `${link.path}\0${link.target}\0${JSON.stringify(move) ?? ''}`;
    if (this.links.has(key)) return;
    const count = (this.linksByUser.get(uid) ?? 0) + (link.trusted ? 0 : 1);
    this.linksByUser.set(uid, count);
    const home = this.homes.findLast((each) => isWithin(link.path, each));
    if (link.trusted) this.links.set(key, { ...link, home });
    else if (count <= MAX_LINKS_PER_USER) this.links.set(key, { ...link, uid, home, ...move });
    else this.recordExcess(link.target, uid, home);
  }

  private recordExcess(target: Bytes, uid: number, home: Bytes | undefined): void {
    let around = this.links.get(`${uid}`)?.target ?? target;
    while (!isWithin(target, around)) around = dirname(around);
    this.links.set(`${uid}`, { path: around, target: around, trusted: false, uid, home, excess: true });
  }

  /** A link counts only if its owner is root or owns the target: one to /usr would limit all agents. */
  private mayLimit(uid: number, target: Bytes): boolean {
    const found = this.nearestExisting(target);
    if (!found || found.isCharacterDevice() || isHomeOrAbove(target, this.homes)) return false;
    return uid === 0 || found.uid === uid;
  }

  private nearestExisting(path: Bytes): Stats | undefined {
    return this.stat(path) ?? (path === '/' ? undefined : this.nearestExisting(dirname(path)));
  }

  private isRootsAlone(directory: Bytes): boolean {
    const found = this.stat(directory);
    if (found?.uid !== 0 || (!found.isSymbolicLink() && found.mode & 0o022)) return false;
    return directory === '/' || this.isRootsAlone(dirname(directory));
  }

  private stat(path: Bytes): Stats | undefined {
    if (!this.stats.has(path)) this.stats.set(path, statOf(path));
    return this.stats.get(path);
  }

  private list(directory: Bytes): { name: Bytes; isLink: boolean }[] {
    let listing = this.listings.get(directory);
    if (!listing) {
      const entries = attempt(() =>
        readdirSync(rawPath(directory), { encoding: 'latin1', withFileTypes: true }),
      );
      listing = (entries ?? []).map((entry) => ({ name: entry.name, isLink: entry.isSymbolicLink() }));
      this.listings.set(directory, listing);
    }
    return listing;
  }
}
