/** The journal as `replay`, `suggest` and `report` read it: in bulk, with no more work in the daemon than SQLite's. */
import type { Act, Profile } from './act.js';
import type { JournalEvent } from './event.js';

export interface RecordedNeighbourhood {
  id: number;
  uid: number;
  lineage: number[];
  tags: string[];
  /** Of its first and last event, in milliseconds. */
  first: number;
  last: number;
  /** Absent for the events of format 1. */
  profile?: Profile;
}

export interface RecordedEvent
  extends Pick<JournalEvent, 'verdict' | 'action' | 'target' | 'rule' | 'dryRun' | 'count' | 'pid' | 'exe'> {
  /** In milliseconds. */
  time: number;
  neighbourhood: number;
  parentPid: number | null;
  because: string | null;
  /** Null where it cannot be judged again. */
  act: Act | null;
}

/** Neither a second policy's word on an act, nor the giving of a tag. */
export function isAnAct({ act, action }: RecordedEvent): boolean {
  return act?.kind !== 'repeat' && action !== 'tag';
}

export const ROW_COLUMNS =
  'time_ms, verdict, action, target, rule, because, dry_run, count, pid, parent_pid, exe, neighbourhood, json(act)';

/** `rows` is a JSON array of arrays, each of the columns above. */
export function decodeRows(rows: string): RecordedEvent[] {
  return (JSON.parse(rows) as never[][]).map((row) => ({
    time: row[0] as never,
    verdict: row[1] as never,
    action: row[2] as never,
    target: row[3] as never,
    rule: row[4] as never,
    because: row[5] as never,
    dryRun: row[6] !== 0,
    count: row[7] as never,
    pid: row[8] as never,
    parentPid: row[9] as never,
    exe: row[10] as never,
    neighbourhood: row[11] as never,
    act: row[12] as never,
  }));
}

/** What the record lacks. */
export interface Gaps {
  /** Denials and allowed acts that came too fast to be stored, anywhere on the machine. */
  lostEvents: number;
  lostActivity: number;
  /** Allowed acts up to this time, in milliseconds, were dropped for room. */
  prunedUntil?: number;
}

/** Is told of every neighbourhood before any event. */
export interface RecordReader {
  neighbourhood(neighbourhood: RecordedNeighbourhood): void;
  event(event: RecordedEvent): void;
}
