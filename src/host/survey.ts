/** Looks at this machine for what a policy's tables depend on. */
import { basename, dirname, join } from 'node:path';
import type { Host } from '../compile/compile.js';
import type { Link } from '../compile/links.js';
import { toBytes } from '../policy/bytes.js';
import { entriesOfMatches } from '../policy/match.js';
import { entriesOf } from '../policy/members.js';
import type { Bytes, Policy } from '../policy/model.js';
import { findHomes } from './homes.js';
import { LinkFinder } from './link-finder.js';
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
} from './locations.js';
import { realPath } from './real-path.js';

/** The units, their drop-ins, and the links that start them at boot, which count by their own names. */
function serviceFiles(): Bytes[] {
  return UNIT_FILES.flatMap(({ file, bootLink }) => [file, `${file}.d`, bootLink]).map((path) =>
    join(realPath(toBytes(dirname(path))), basename(path)),
  );
}

/** The daemon looks again at each `run`, and mostly nothing has changed. */
const lastLooks = new WeakMap<Policy, { homes: string; finder: LinkFinder }>();

function findLinks(policy: Policy, homes: Bytes[]): Link[] {
  const last = lastLooks.get(policy);
  if (last?.homes === homes.join('\0') && last.finder.isCurrent()) return last.finder.found();
  const finder = new LinkFinder(homes);
  const members = policy.rules.flatMap((rule) =>
    rule.kind === 'access' ? [rule.object, ...rule.except] : [],
  );
  for (const entry of entriesOf(members)) if (entry.kind === 'path') finder.visit(entry);
  for (const entry of entriesOfMatches(policy)) finder.visit(entry);
  lastLooks.set(policy, { homes: homes.join('\0'), finder });
  return finder.found();
}

export function surveyHost(policy: Policy, otherHomes: Bytes[] = []): Host {
  const homes = findHomes(otherHomes);
  const real = (paths: string[]): Bytes[] => paths.map((path) => realPath(toBytes(path)));
  const program = [...PACKAGE_PARTS, 'node_modules'].map((part) => `${PACKAGE_ROOT}/${part}`);
  return {
    homes,
    links: findLinks(policy, homes),
    ownFiles: {
      readable: [...real([CONFIG_DIRECTORY, RUN_DIRECTORY, process.execPath, ...program]), ...serviceFiles()],
      private: real([STATE_DIRECTORY, HANDOVER_DIRECTORY, DAEMON_LOCK, PIN_DIRECTORY, OTLP_HEADERS]),
    },
  };
}
