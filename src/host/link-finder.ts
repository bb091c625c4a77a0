/** Finds the symbolic links that a policy's entries pass through. It looks only where entries point. */
import { lstatSync, readdirSync, readlinkSync, type Stats } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Link } from '../compile/links.js';
import { matchesName } from '../policy/glob-match.js';
import type { Bytes, PathEntry, Segment } from '../policy/model.js';
import { attempt } from './attempt.js';
import { CLOCK_LAG_MS } from './change-times.js';
import { isHomeOrAbove } from './homes.js';
import { isWithin, rawPath, realPath } from './real-path.js';

/** Users can make links at will, and each one makes the tables larger. */
export const MAX_LINKS_PER_USER = 256;
const MAX_HOPS = 8;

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

  constructor(private readonly homes: Bytes[]) {}

  found(): Link[] {
    return [...this.links.keys()].sort().map((key) => this.links.get(key) as Link);
  }

  /** Whether looking again would find the same. A name that comes or goes changes its directory. */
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
      if (fromHome.length > 0) for (const home of this.homes) this.walk(home, home, fromHome, true);
    } else if (anchor === 'root') {
      this.walk('/', '/', segments, false);
    }
  }

  /** `spelled` is the entry's way to `real`. In a home, links directly inside a listed directory count too. */
  private walk(spelled: Bytes, real: Bytes, [segment, ...rest]: Segment[], inHome: boolean): void {
    if (isWithin(real, '/proc') || segment?.kind === 'any-depth' || !this.stat(real)?.isDirectory()) return;
    if (!segment) {
      const links = inHome ? this.list(real).filter(({ isLink }) => isLink) : [];
      for (const { name } of links) this.follow(join(spelled, name), join(real, name));
      return;
    }
    const [only, ...others] = segment.tokens;
    const names =
      only?.kind === 'text' && others.length === 0
        ? [only.text]
        : this.list(real).flatMap(({ name }) => (matchesName(segment.tokens, name) ? [name] : []));
    for (const name of names) {
      const next = this.follow(join(spelled, name), join(real, name));
      if (next !== undefined) this.walk(join(spelled, name), next, rest, inHome);
    }
  }

  /** Records each hop, since replacing any of them would redirect the name. Gives the last. */
  private follow(spelled: Bytes, start: Bytes): Bytes | undefined {
    let path = start;
    let trusted = true;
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
      if (!this.record({ path: spelled, target, trusted }, link.uid)) return undefined;
      path = target;
    }
    return undefined;
  }

  private record(link: Link, uid: number): boolean {
    const key = `${link.path}\0${link.target}`;
    if (this.links.has(key)) return true;
    const count = this.linksByUser.get(uid) ?? 0;
    if (!link.trusted && count >= MAX_LINKS_PER_USER) return false;
    this.linksByUser.set(uid, count + (link.trusted ? 0 : 1));
    this.links.set(key, { ...link, home: this.homes.findLast((home) => isWithin(link.path, home)) });
    return true;
  }

  /** Otherwise one user's link to /usr or /dev/null would limit everybody's agents. */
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
