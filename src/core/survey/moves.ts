/** Finds the locations that a user has moved, from what an agent was started with. */
import { statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../../base/attempt.js';
import type { Bytes } from '../../base/bytes.js';
import type { Link } from '../../compile/links.js';
import { USER_LAYER } from '../../policy/layers.js';
import type { Places } from '../../policy/model.js';
import { isWithin, rawPath, realPath } from '../../sys/real-path.js';
import { findGitLocations, type GitLocations } from './git-locations.js';
import { LOCATION_VARIABLES, STARTUP_FILES } from './location-variables.js';

/** A link from a default place. It counts only while the user owns its target. */
export interface Move extends Omit<Link, 'trusted' | 'moved'> {
  uid: number;
}

/** The moves that one setting makes. They replace those last seen for the same source and key. */
export interface Setting {
  /** A variable's name, `PATH` or `git`. */
  source: string;
  key: Bytes;
  moves: Move[];
  /** A file could not be read, so the earlier moves are kept too. */
  partial?: boolean;
}

/** What an agent was started with. */
export interface Start extends Pick<Places, 'workspace' | 'gitDirectory'> {
  uid: number;
  home: Bytes;
  variables: Map<Bytes, Bytes>;
}

/** Each byte of a target is a state of the kernel's tables. */
const MAX_TARGET_BYTES = 256;
const MAX_PATHS_IN_VALUE = 64;
const TEMP_DIRECTORIES = ['/tmp', '/var/tmp', '/dev/shm'];

function isUsable(path: Bytes | undefined): path is Bytes {
  return path !== undefined && path.length <= MAX_TARGET_BYTES && path.startsWith('/');
}

function pathsIn(value: Bytes): Bytes[] {
  return value.split(':').filter(isUsable).slice(0, MAX_PATHS_IN_VALUE);
}

/** Resolves all but the target's last name. A link there is left to LinkFinder, which protects each hop. */
function moveTo(
  written: Bytes,
  place: string,
  start: Pick<Start, 'uid' | 'home'>,
  more: Partial<Move>,
): Move[] {
  const { uid, home } = start;
  const path = place.startsWith('~/') ? join(home, place.slice(2)) : place;
  const target = join(realPath(dirname(written)), basename(written));
  return target !== path && isUsable(target) ? [{ uid, home, path, target, ...more }] : [];
}

function fromVariables(start: Start): Setting[] {
  const own = (path: string): string => path.replace('UID', String(start.uid));
  return Object.entries(LOCATION_VARIABLES).flatMap(([source, { places, several, lists = [undefined] }]) => {
    const value = start.variables.get(source) ?? '';
    return (several ? pathsIn(value) : [value].filter(isUsable)).map((written) => ({
      source,
      key: realPath(written),
      moves: Object.entries(places).flatMap(([name, place]) =>
        lists.flatMap((list) => moveTo(join(written, own(name)), own(place), start, { list })),
      ),
    }));
  });
}

/** Where a project's own packages are installed, which an agent has to be able to do. */
function projectDirectories({ variables, workspace }: Start): Bytes[] {
  // conda activates its base environment in every shell, so that one is the user's own.
  const conda = variables.get('CONDA_DEFAULT_ENV') === 'base' ? undefined : variables.get('CONDA_PREFIX');
  return [workspace, variables.get('VIRTUAL_ENV'), conda].filter(isUsable).map(realPath);
}

function fromPath(start: Start): Setting[] {
  const { uid, home, variables } = start;
  const projects = projectDirectories(start);
  const temporary = [...TEMP_DIRECTORIES, variables.get('TMPDIR')].filter(isUsable).map(realPath);
  const counts = (directory: Bytes): boolean =>
    !`${directory}/`.includes('/node_modules/') &&
    !projects.some((project) => isWithin(directory, project)) &&
    !temporary.some((each) => isWithin(directory, each) && !isWithin(home, each)) &&
    // root owns /usr/bin too, and a limit there would stop the installing of any package.
    (uid !== 0 || isWithin(directory, home));
  // By real names, since version managers put a new link on the PATH of each shell.
  const directories = new Set(pathsIn(variables.get('PATH') ?? '').map(realPath));
  return [...directories].filter(counts).map((key) => ({
    source: 'PATH',
    key,
    moves: moveTo(key, '~/.local/bin', start, { list: STARTUP_FILES, sparesWorkspace: true }),
  }));
}

function fromGit(start: Start): Setting[] {
  return findGitLocations(start).map(({ key, partial, locations, workTree }: GitLocations) => ({
    source: 'git',
    key,
    partial,
    moves: locations.flatMap(({ kind, path, tracked }) => {
      const place = kind === 'include' ? '~/.gitconfig' : `${workTree ?? '~'}/.git/hooks`;
      // Tracked files stay writable, or a checkout would fail.
      if (tracked && workTree !== undefined && isWithin(path, workTree)) return [];
      return moveTo(path, place, start, { list: STARTUP_FILES, sparesWorkspace: tracked });
    }),
  }));
}

export function findSettings(start: Start): Setting[] {
  return [...fromVariables(start), ...fromGit(start), ...fromPath(start)];
}

/** Protects a policy's source file like ~/.config/agentguard/policy.yaml. Any `home` will do. */
export function movesOfPolicyFile(file: Bytes, home: Bytes): Move[] {
  const found = isUsable(file) ? attempt(() => statSync(rawPath(file))) : undefined;
  if (!found?.isFile()) return [];
  return [STARTUP_FILES, 'policy files'].flatMap((list) =>
    moveTo(file, USER_LAYER, { uid: found.uid, home }, { list }),
  );
}
