/** Tells whether an agent can meet a secret that has to look missing to it. */
import { basename } from 'node:path';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import { lineOfDirectories } from '../../sys/plain-files.js';
import type { WatchedFile } from './watched-file.js';

/** A harness may not read even a public `.env`, since it would load the variables. */
function isHidden({ path, look }: WatchedFile): boolean {
  return look?.secrecy !== undefined && (!look.secrecy.isPublic || basename(path) === '.env');
}

/** True for a secret in an agent's workspace or at the top of its home, and for one that it was denied. */
export function meetsHiddenSecret(agents: Neighbourhood[], files: WatchedFile[]): boolean {
  const ids = new Set(agents.map(({ id }) => id));
  const homes = new Set(agents.map(({ places }) => places.ownHome));
  const workspaces = new Set(agents.map(({ places }) => places.workspace));
  return files.some(
    (file) =>
      isHidden(file) &&
      (ids.has(file.deniedTo) ||
        homes.has(file.role.chief.directory) ||
        lineOfDirectories(file.path).some((directory) => workspaces.has(directory))),
  );
}
