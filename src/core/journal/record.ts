/** The journal as `replay`, `suggest` and `report` read it: in bulk, and decoded outside the daemon. */
import type { Act, Profile } from './act.js';
import { type ActVerdict, isGiving, type JournalEvent } from './event.js';

export interface RecordedNeighbourhood {
  id: number;
  uid: number;
  lineage: number[];
  tags: string[];
  /** The times of its first and last event, in milliseconds. */
  first: number;
  last: number;
  /** Absent for events that were written in journal format 1. */
  profile?: Profile;
}

export interface RecordedEvent
  extends Pick<JournalEvent, 'action' | 'target' | 'rule' | 'dryRun' | 'count' | 'pid' | 'exe'> {
  verdict: ActVerdict;
  /** In milliseconds. */
  time: number;
  neighbourhood: number;
  parentPid: number | null;
  because: string | null;
  /** Null if the event cannot be judged again. */
  act: Act | null;
}

/** False for a second policy's denial of the same act, a learned tag, and the broker's events. */
export function isAnAct({ act, action }: RecordedEvent): boolean {
  return act?.kind !== 'repeat' && !isGiving(action);
}

const BRIEF_COLUMNS = 'verdict, action, target, rule, dry_run, count, neighbourhood, json(act)';

/** A brief row holds only what it takes to judge the act. */
export function rowColumns(brief: boolean): string {
  return brief ? BRIEF_COLUMNS : `${BRIEF_COLUMNS}, time_ms, because, pid, parent_pid, exe`;
}

/** `rows` is a JSON array of arrays, each of the columns above. What a brief row lacks is left empty. */
export function decodeRows(rows: string, brief = false): RecordedEvent[] {
  return (JSON.parse(rows) as never[][]).map((row) => ({
    verdict: row[0] as never,
    action: row[1] as never,
    target: row[2] as never,
    rule: row[3] as never,
    dryRun: row[4] !== 0,
    count: row[5] as never,
    neighbourhood: row[6] as never,
    act: row[7] as never,
    time: brief ? 0 : (row[8] as never),
    because: brief ? null : (row[9] as never),
    pid: brief ? 0 : (row[10] as never),
    parentPid: brief ? null : (row[11] as never),
    exe: brief ? '' : (row[12] as never),
  }));
}

/** What is missing from the journal. */
export interface Gaps {
  /** Denials and allowed acts that came too fast to be stored, anywhere on the machine. */
  lostEvents: number;
  lostActivity: number;
  /** Events up to this time, in milliseconds, were dropped for age or room. */
  prunedUntil?: number;
}

/** Receives every neighbourhood before any event. */
export interface RecordReader {
  neighbourhood(neighbourhood: RecordedNeighbourhood): void;
  event(event: RecordedEvent): void;
}
