import { hostname } from 'node:os';
import { fromBytes } from '../policy/bytes.js';
import type { Facts, Places, Policy } from '../policy/model.js';

/** Why something has a tag. */
export interface Basis {
  tag: string;
  source: 'declared' | 'matched' | 'learned';
  /** Only a dry run's match gave it, and it ends with that dry run. */
  dryRun?: boolean;
  confidence?: number;
  evidence?: string[];
}

export interface Neighbourhood extends Basis {
  id: number;
  /** Outermost first, ending with its own id. */
  lineage: number[];
  /** The outermost firm neighbourhood of the lineage, or 0. If absent, all of them are firm. */
  firmTree?: number;
  /** The process that began it, and what that process ran. */
  pid: number;
  exe: string;
  argv: string[];
  uid: number;
  user: string;
  groups: string[];
  /** Its own tag and those of the firm neighbourhoods around it. */
  tags: string[];
  places: Omit<Places, 'homes'>;
  /** A rule whose `when` asks about one of these applies. */
  unknown?: (keyof Facts)[];
  /** Its dry run is over. Its members stay, with no tag and no rule. */
  ended?: boolean;
}

/** Neither a learned tag nor a dry run's may lift a limit; bpf/lsm/match_abi.h says what follows. */
export function isFirm({ source, dryRun }: Basis): boolean {
  return source !== 'learned' && !dryRun;
}

/** The tag of what `do` runs. No policy can name it, since a policy's tags have no colon. */
export const ACTION_TAG_PREFIX = 'action:';

export function isActionTag(tag: string): boolean {
  return tag.startsWith(ACTION_TAG_PREFIX);
}

export function treeOf({ firmTree, lineage }: Neighbourhood): number {
  return firmTree || (lineage[0] as number);
}

/** Whether this policy's rules for the tag hold on this basis. */
export function countsUnder(basis: Basis, { classifier }: Policy, isDryRun: boolean): boolean {
  if (basis.source !== 'learned') return isDryRun || !basis.dryRun;
  return classifier.mode === 'enforce' && (basis.confidence ?? 0) >= classifier.threshold;
}

type FactSource = Pick<
  Neighbourhood,
  'user' | 'uid' | 'groups' | 'exe' | 'argv' | 'tags' | 'source' | 'places'
>;

export function factsOf({ user, uid, groups, exe, argv, tags, source, places }: FactSource): Facts {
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
