/** What became of an act. */
export const ACT_VERDICTS = ['denied', 'would-deny', 'allowed'] as const;
export type ActVerdict = (typeof ACT_VERDICTS)[number];
/** A request for approval, and the answers to it. */
export const ASKING_VERDICTS = ['asked', 'approved', 'refused', 'revoked'] as const;
/** `admin` is what a person did to agentguard, and `lost` counts what there was no room to record. */
export const VERDICTS = [...ACT_VERDICTS, ...ASKING_VERDICTS, 'admin', 'lost'] as const;

export interface JournalEvent {
  /** ISO 8601. It is read back in UTC, to the millisecond. */
  time: string;
  verdict: (typeof VERDICTS)[number];
  action: string;
  target: string;
  rule: string;
  because?: string;
  detail?: string;
  dryRun: boolean;
  count: number;
  pid: number;
  /** The nearest ancestor that has executed a program, where that is known. */
  parentPid?: number;
  exe: string;
  neighbourhood: number;
  tags: string[];
  /** The uid of the neighbourhood's user. */
  uid: number;
  /** Neighbourhood ids, outermost first, ending with `neighbourhood`. */
  lineage: number[];
  /** The neighbourhood's Kubernetes pod, as NAMESPACE/NAME. */
  pod?: string;
}

const GIVINGS = ['tag', 'lease', 'secret', 'do'];

/** Whether the action is a learned tag, or a grant or refusal by the broker. No rule judges these. */
export function isGiving(action: string): boolean {
  return GIVINGS.includes(action);
}

/** Whether the event is an allowed act. Tags and grants are `allowed` too, but are stored with denials. */
export function isActivity({ verdict, action }: Pick<JournalEvent, 'verdict' | 'action'>): boolean {
  return verdict === 'allowed' && !isGiving(action);
}

export type StoredEvent = JournalEvent & { id: number };

export interface JournalFilter {
  /** The id of the last event seen. */
  after?: number;
  /** ISO 8601; both moments are included. */
  since?: string;
  until?: string;
  verdict?: string;
  withoutActivity?: boolean;
  /** Leaves out the requests that the broker's gateway allowed. */
  withoutGatewayTraffic?: true;
  onlyActs?: true;
  /** A substring of the rule's id or sentence. */
  rule?: string;
  tag?: string;
  uid?: number;
  /** Each selects a neighbourhood and those nested in it. `within` is the caller's scope, not its choice. */
  within?: number;
  neighbourhood?: number;
}

/** Totals over all events ever written, pruned ones included. */
export interface Totals {
  denied: number;
  wouldDeny: number;
  lastEvent: number;
  lastNeighbourhood: number;
}

export const NO_TOTALS: Totals = { denied: 0, wouldDeny: 0, lastEvent: 0, lastNeighbourhood: 0 };
