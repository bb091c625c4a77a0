/** Which of the catalogue's files a path is, and where to look for them. */
import { basename, dirname } from 'node:path';
import type { Bytes } from '../../base/bytes.js';
import { type Link, standsFor } from '../../compile/links.js';
import {
  type CatalogueFile,
  isConfigFormat,
  isUserSettings,
  needsTrust,
  type Reading,
  UNDOABLE,
} from '../../policy/catalogue.js';
import { expandBraces, parseGlob } from '../../policy/glob.js';
import type { GlobToken } from '../../policy/model.js';
import type { Pattern } from './examiner/protocol.js';
import { LIMITS } from './limits.js';
import { isNamed } from './names.js';

export type Anchor = 'root' | 'home' | 'project';

export interface Place extends Pattern {
  file: CatalogueFile;
  anchor: Anchor;
  only?: GlobToken[][];
  /** The index in the catalogue. Within a harness, a lower rank overrides a higher one. */
  rank: number;
}

export interface Match {
  place: Place;
  /** The project, the home, or `/`. */
  directory: Bytes;
}

/** What the catalogue says of one path. */
export interface Role {
  /** Empty for a directory on the way to a file, such as `.claude`. */
  matches: Match[];
  /** The matches whose entries are extracted. `readings` has the reading of each, at the same index. */
  read: Match[];
  readings: Reading[];
  /** The first match or, for a directory, the catalogue file that it leads to. */
  chief: Match;
  needsTrust: boolean;
  mixed: boolean;
  /** False for a file that is watched only because it has a secret's name, or is a layer's. */
  isConfig: boolean;
  isHook: boolean;
  /** A harness's change to the file's entries can be undone. */
  isUndoable: boolean;
  /** The kernel keeps harnesses from reading the file while an agent's write waits for review. */
  isLoadGuarded: boolean;
  maxBytes: number;
}

const ANCHORS: Record<string, Anchor> = { '/': 'root', '~': 'home', '.': 'project' };

function namesOf(path: Bytes): Bytes[] {
  return path.split('/').filter(Boolean);
}

function toPlace(file: CatalogueFile, rank: number): Place {
  const anchor = ANCHORS[file.path[0] as string] as Anchor;
  return {
    file,
    anchor,
    rank,
    names: namesOf(file.path.replace(/^[~.]/, '')).map(parseGlob),
    isTree: file.path.endsWith('/'),
    // A link in a home is its user's doing. One in a project may have come with a clone.
    links: anchor !== 'project' ? 'follow' : needsTrust(file) ? 'report' : 'skip',
    only: file.only === undefined ? undefined : expandBraces(file.only).map(parseGlob),
  };
}

function readingOf({ place: { file } }: Match): Reading {
  const { format, keys, dottedKeys, perProject, inline, opaqueIf, harmlessIf, secretIfToken } = file;
  return { format, keys, dottedKeys, perProject, inline, opaqueIf, harmlessIf, secretIfToken };
}

/** Whether `other` finds every entry that `one` does. */
function isWithin(one: Reading, other: Reading): boolean {
  const keys = new Set(other.keys?.map((key) => JSON.stringify(key)));
  const rest = (reading: Reading): string => JSON.stringify({ ...reading, keys: undefined });
  return rest(one) === rest(other) && (one.keys ?? []).every((key) => keys.has(JSON.stringify(key)));
}

export class Places {
  readonly all: Place[];

  constructor(
    catalogue: CatalogueFile[],
    private readonly homes: () => Bytes[],
    private readonly links: () => Link[] = () => [],
  ) {
    this.all = catalogue.map(toPlace);
  }

  patternsAt(anchor: Anchor): Pattern[] {
    return this.all
      .filter((place) => place.anchor === anchor)
      .map(({ names, isTree, links }) => ({ names, isTree, links }));
  }

  /** Where to look for the user's files that a variable such as CODEX_HOME has moved out of this home. */
  movedFrom(home: Bytes): { directories: Bytes[]; patterns: Pattern[] }[] {
    const moves = this.links().filter(({ moved, path }) => moved && path.startsWith(`${home}/`));
    return moves.flatMap(({ path, target }) => {
      const usual = namesOf(path.slice(home.length));
      const name: GlobToken[] = [{ kind: 'text', text: basename(target) }];
      const patterns = this.patternsAt('home')
        .filter(({ names }) => usual.every((each, at) => names[at] && isNamed(names[at], each)))
        .map((pattern) => ({ ...pattern, names: [name, ...pattern.names.slice(usual.length)] }));
      return patterns.length > 0 ? [{ directories: [dirname(target)], patterns }] : [];
    });
  }

  /** A file's own name comes first, so that no variable makes a project's config pass for the user's. */
  roleOf(path: Bytes): Role | undefined {
    const usual = standsFor(path, this.links());
    return this.roleByName(path) ?? (usual === undefined ? undefined : this.roleByName(usual));
  }

  private roleByName(path: Bytes): Role | undefined {
    const names = namesOf(path);
    const homes = this.homes().flatMap((home) => (path.startsWith(`${home}/`) ? namesOf(home).length : []));
    const starts: Record<Anchor, number[]> = { root: [0], home: homes, project: [...names.keys()] };
    const [whole, partial]: [Match[], Match[]] = [[], []];
    for (const place of this.all) {
      for (const start of starts[place.anchor]) {
        const left = names.length - start;
        if (left > place.names.length && !place.isTree) continue;
        if (!place.names.every((tokens, at) => at >= left || isNamed(tokens, names[start + at] as Bytes)))
          continue;
        const match = { place, directory: `/${names.slice(0, start).join('/')}` };
        if (left >= place.names.length) whole.push(match);
        else if (place.anchor === 'project' && left > 0) partial.push(match);
      }
    }
    // ~/.claude/settings.json is the user's own, and no project's.
    const own = whole.filter(({ place }) => place.anchor !== 'project');
    const matches = own.length > 0 ? own : whole;
    const [chief] = [
      ...matches,
      ...partial.filter(({ directory }) => !homes.includes(namesOf(directory).length)),
    ];
    if (!chief) return undefined;
    const name = names.at(-1) as Bytes;
    const read = matches.filter(
      ({ place }) => place.only?.some((only) => isNamed(only, name.toLowerCase())) ?? true,
    );
    const mixed = matches.length > 0 && matches.every(({ place }) => place.file.mixed);
    const files = read.map(({ place }) => place.file);
    const isEditable = (file: CatalogueFile): boolean =>
      (needsTrust(file) || isUserSettings(file)) && UNDOABLE.includes(file.format);
    const isLarge = mixed || read.every(({ place }) => place.file.format === 'opaque');
    return {
      matches,
      read,
      readings: read.map(readingOf),
      chief,
      needsTrust: [chief, ...matches].some(({ place }) => needsTrust(place.file)),
      mixed,
      isConfig: isConfigFormat(chief.place.file.format),
      isHook: chief.place.file.hook === true,
      isUndoable: mixed || (read.length > 0 && files.every(isEditable)),
      isLoadGuarded: !chief.place.file.hook && chief.place.file.format !== 'git',
      maxBytes: isLarge ? LIMITS.largeFileBytes : LIMITS.fileBytes,
    };
  }

  /** Whether all that a link leads to is judged at its own name as strictly as it would be at the link's. */
  isJudgedAtTarget(link: Role, target: Bytes): boolean {
    const there = this.roleOf(target);
    if (!there?.needsTrust || link.matches.length === 0) return false;
    return link.matches.every((here) =>
      there.matches.some(
        (match) =>
          match.place.isTree === here.place.isTree &&
          match.place.file.only === here.place.file.only &&
          (link.read.length === 0 || there.read.length > 0) &&
          isWithin(readingOf(here), readingOf(match)),
      ),
    );
  }

  /** Returns the names that the kernel should report writes to: each a name, or a parent and a name. */
  marks(): Bytes[][] {
    return this.all.flatMap(({ file, anchor, isTree }) => {
      const names = namesOf(file.path.replace(/^[~.]/, ''));
      const onTheWay = anchor === 'project' ? names.slice(0, -1).map((name) => [name]) : [];
      return [names.slice(isTree ? -2 : -1), ...onTheWay];
    });
  }
}
