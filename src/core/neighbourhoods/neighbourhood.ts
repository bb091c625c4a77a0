import { hostname } from 'node:os';
import { type Bytes, fromBytes } from '../../base/bytes.js';
import { redactArguments } from '../../base/redact.js';
import { type Facts, type Places, type Policy, thresholdFor } from '../../policy/model.js';

/** What `when` sees of a command line. */
export const MAX_ARGUMENTS = 256;
export const MAX_ARGUMENT_LENGTH = 2048;

/** Why a process has a tag. */
export interface Basis {
  tag: string;
  source: 'declared' | 'matched' | 'learned';
  /** The tag comes only from a dry run's match, and ends with that dry run. */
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
  /** The process that started the neighbourhood, and its program and arguments. */
  pid: number;
  exe: string;
  argv: string[];
  uid: number;
  user: string;
  groups: string[];
  /** Its own tag and those of the firm neighbourhoods around it. */
  tags: string[];
  places: Omit<Places, 'homes'>;
  /** Facts that could not be found out. A rule whose `when` asks about one of them applies. */
  unknown?: (keyof Facts)[];
  /** The kernel created it, and its account and workspace have yet to be read. `directory` is where it began. */
  provisional?: { directory?: Bytes };
  /** Its dry run is over. Its members stay, with no tag and no rule. */
  ended?: boolean;
  recordsFiles?: true;
  /** Its Kubernetes pod, as NAMESPACE/NAME. */
  pod?: string;
}

/** A tag is firm unless learned or from a dry run: those may lift no limit (bpf/include/match_abi.h). */
export function isFirm({ source, dryRun }: Basis): boolean {
  return source !== 'learned' && !dryRun;
}

/** Returns a copy to store. If its arguments held a secret, the next daemon counts them as unknown. */
export function withoutSecrets(neighbourhood: Neighbourhood): Neighbourhood {
  const { argv, unknown = [] } = neighbourhood;
  const hasSecret = redactArguments(argv).some((argument, index) => argument !== argv[index]);
  return hasSecret ? { ...neighbourhood, argv: [], unknown: [...unknown, 'argv'] } : neighbourhood;
}

/** The tag of what `do` runs. No policy can name it, since a policy's tags have no colon. */
export const ACTION_TAG_PREFIX = 'action:';

export function isActionTag(tag: string): boolean {
  return tag.startsWith(ACTION_TAG_PREFIX);
}

export function treeOf({ firmTree, lineage }: Neighbourhood): number {
  return firmTree || (lineage[0] as number);
}

/** Whether this policy's rules for the tag apply, given how the tag was obtained. */
export function countsUnder(basis: Basis, { classifier }: Policy, isDryRun: boolean): boolean {
  if (basis.source !== 'learned') return isDryRun || !basis.dryRun;
  return classifier.mode === 'enforce' && (basis.confidence ?? 0) >= thresholdFor(basis.tag, classifier);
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
