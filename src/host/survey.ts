/** Looks at this machine for what a policy's tables depend on. */
import type { Host } from '../compile/compile.js';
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
} from './locations.js';
import { realPath } from './real-path.js';

export function surveyHost(policy: Policy, otherHomes: Bytes[] = []): Host {
  const homes = findHomes(otherHomes);
  const finder = new LinkFinder(homes);
  const members = policy.rules.flatMap((rule) =>
    rule.kind === 'access' ? [rule.object, ...rule.except] : [],
  );
  for (const entry of entriesOf(members)) if (entry.kind === 'path') finder.visit(entry);
  for (const entry of entriesOfMatches(policy)) finder.visit(entry);

  const real = (paths: string[]): Bytes[] => paths.map((path) => realPath(toBytes(path)));
  const program = [...PACKAGE_PARTS, 'node_modules'].map((part) => `${PACKAGE_ROOT}/${part}`);
  return {
    homes,
    links: finder.found(),
    ownFiles: {
      readable: real([CONFIG_DIRECTORY, RUN_DIRECTORY, process.execPath, ...program]),
      private: real([STATE_DIRECTORY, HANDOVER_DIRECTORY, DAEMON_LOCK, PIN_DIRECTORY, OTLP_HEADERS]),
    },
  };
}
