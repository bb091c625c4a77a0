import { hostname } from 'node:os';
import { fromBytes } from '../policy/bytes.js';
import type { Facts, Places } from '../policy/model.js';

export interface Neighbourhood {
  id: number;
  /** Outermost first, ending with its own id. */
  lineage: number[];
  /** The process that began it, and what that process ran. */
  pid: number;
  exe: string;
  argv: string[];
  uid: number;
  user: string;
  groups: string[];
  tag: string;
  /** Its own tag and those of the neighbourhoods around it. */
  tags: string[];
  source: 'declared';
  places: Omit<Places, 'homes'>;
}

export function treeOf({ lineage }: Neighbourhood): number {
  return lineage[0] as number;
}

export function factsOf({ user, uid, groups, exe, argv, tags, source, places }: Neighbourhood): Facts {
  return {
    user,
    uid,
    groups,
    hostname: hostname(),
    exe,
    argv,
    workspace: fromBytes(places.workspace ?? ''),
    tags,
    source,
  };
}
