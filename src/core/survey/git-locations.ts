/** Finds the hooks and the included files that git's config names. It never runs git. */
import { dirname, join, resolve } from 'node:path';
import { attempt } from '../../base/attempt.js';
import type { Bytes } from '../../base/bytes.js';
import type { Places } from '../../policy/model.js';
import { variablesIn } from '../../sys/git/config-syntax.js';
import { readTrackedNames } from '../../sys/git/index-names.js';
import { ownGitDirectory, workspaceAt } from '../../sys/git/workspace.js';
import { isWithin, realPath } from '../../sys/real-path.js';
import { readRegularFile } from '../../sys/regular-file.js';

/** An agent can write a workspace's config, so all the work that the config can ask for is bounded. */
const MAX_LOCATIONS = 16;
const MAX_CONFIG_BYTES = 256 * 1024;
const MAX_PATH_BYTES = 1024;
const INCLUDE = /^(include|includeif\..*)\.path$/s;
const HOOKS = ['core.hookspath', 'init.templatedir'];

interface Location {
  kind: 'hooks' | 'include';
  /** A relative path is resolved from the top of each work tree. */
  path: Bytes;
}

interface Reading {
  locations: Location[];
  /** A file is not valid config, or is too large. */
  partial: boolean;
}

/** The locations that the user's global config names, or that a work tree's config does. */
export interface GitLocations extends Reading {
  key: Bytes;
  workTree?: Bytes;
  locations: (Location & { tracked: boolean })[];
}

interface Context extends Pick<Places, 'workspace' | 'gitDirectory'> {
  home: Bytes;
  variables: Map<Bytes, Bytes>;
}

/** Every `includeIf` counts, since its condition may hold in another repository or on another branch. */
function readConfig(first: Bytes[], home: Bytes): Reading {
  const files = new Set(first);
  const locations = new Map<Bytes, Location>();
  let partial = false;
  for (const file of files) {
    const text = readRegularFile(file, MAX_CONFIG_BYTES)?.toString('latin1') ?? '';
    const variables = attempt(() => variablesIn(text));
    partial ||= !variables || text.length === MAX_CONFIG_BYTES;
    for (const { name, value } of variables ?? []) {
      const kind = INCLUDE.test(name) ? 'include' : HOOKS.includes(name) && 'hooks';
      if (!kind || value === true || value === '' || value.length > MAX_PATH_BYTES) continue;
      const expanded = value.startsWith('~/') ? join(home, value.slice(2)) : value;
      const path = kind === 'include' ? resolve(dirname(file), expanded) : expanded;
      if (locations.size === MAX_LOCATIONS) return { locations: [...locations.values()], partial: true };
      locations.set(`${kind} ${path}`, { kind, path });
      if (kind === 'include') files.add(path);
    }
  }
  return { locations: [...locations.values()], partial };
}

function globalFiles({ home, variables }: Context): Bytes[] {
  const directory = variables.get('XDG_CONFIG_HOME') || join(home, '.config');
  return [
    join(home, '.gitconfig'),
    join(directory, 'git/config'),
    variables.get('GIT_CONFIG_GLOBAL') ?? '',
  ].filter((file) => file.startsWith('/') && file.length <= MAX_PATH_BYTES);
}

/** Returns a test of whether git tracks a path, or anything beneath it. */
function trackedTest(home: Bytes): (path: Bytes) => boolean {
  const indexes = new Map<Bytes, Bytes[]>();
  return (path) => {
    const real = realPath(path);
    const { workspace } = workspaceAt(real, home);
    if (workspace === undefined) return false;
    const names = indexes.get(workspace) ?? readTrackedNames(ownGitDirectory(workspace));
    indexes.set(workspace, names);
    const relative = real.slice(workspace.length + 1);
    // A sparse index names a whole directory, with a final slash.
    return names.some(
      (name) =>
        relative === '' || isWithin(name, relative) || (name.endsWith('/') && relative.startsWith(name)),
    );
  };
}

export function findGitLocations(context: Context): GitLocations[] {
  const { home, workspace, gitDirectory } = context;
  const isTracked = trackedTest(home);
  const from = (directory: Bytes, locations: Location[]): GitLocations['locations'] =>
    locations.map(({ kind, path }) => {
      const absolute = resolve(directory, path);
      return { kind, path: absolute, tracked: isTracked(absolute) };
    });

  const files = globalFiles(context);
  const global = readConfig(files, home);
  const absolute = global.locations.filter(({ path }) => path.startsWith('/'));
  const users = { key: files.join(':'), partial: global.partial, locations: from('/', absolute) };
  if (workspace === undefined) return [users];

  const own = ownGitDirectory(workspace);
  const local = readConfig([join(gitDirectory ?? own, 'config'), join(own, 'config.worktree')], home);
  const relative = global.locations.filter((location) => !absolute.includes(location));
  // Protecting hooks at or above the top of the work tree would make all of it read-only.
  const locations = from(workspace, [...relative, ...local.locations]).filter(
    ({ path }) => !isWithin(workspace, realPath(path)),
  );
  return [
    users,
    { key: workspace, workTree: workspace, partial: global.partial || local.partial, locations },
  ];
}
