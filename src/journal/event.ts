export interface JournalEvent {
  /** ISO 8601. It is read back in UTC, to the millisecond. */
  time: string;
  verdict: 'denied' | 'would-deny' | 'allowed';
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
  /** Of the neighbourhood's user. */
  uid: number;
  /** Neighbourhood ids, outermost first, ending with `neighbourhood`. */
  lineage: number[];
}

const GIVINGS = ['tag', 'lease', 'secret', 'do'];

/** A learned tag, or something that the broker gave or refused. No rule judges these. */
export function isGiving(action: string): boolean {
  return GIVINGS.includes(action);
}

/** What was given has the verdict `allowed` too, but is kept with the denials. */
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
  /** Part of its id or sentence. */
  rule?: string;
  tag?: string;
  uid?: number;
  /** That neighbourhood, or one nested in it: once for what the caller may see, and once for what it asks. */
  within?: number;
  neighbourhood?: number;
}

/** Over all that was ever written, pruned events included. */
export interface Totals {
  denied: number;
  wouldDeny: number;
  lastEvent: number;
  lastNeighbourhood: number;
}

export const NO_TOTALS: Totals = { denied: 0, wouldDeny: 0, lastEvent: 0, lastNeighbourhood: 0 };
