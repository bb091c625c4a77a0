/** The journal as `replay`, `suggest` and `report` read it: in bulk, and decoded outside the daemon. */
import type { Host } from '../../compile/compile.js';
import type { Policy } from '../../policy/model.js';
import type { Act, Profile } from './act.js';
import { type ActVerdict, isGiving, type JournalEvent, type JournalFilter } from './event.js';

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
  detail: string | null;
  /** Null if the event cannot be judged again. */
  act: Act | null;
}

/** False for a second policy's denial of the same act, a list of files, a learned tag, and the broker's events. */
export function isAnAct({ act, action }: RecordedEvent): boolean {
  return act?.kind !== 'repeat' && act?.kind !== 'files' && !isGiving(action);
}

/** The journal in bulk: all the neighbourhoods, then the events as a JSON array of rows. */
export type RecordItem = { neighbourhoods: RecordedNeighbourhood[] } | { rows: string };

/** An event in bulk. Exports hold rows, so a column may be added at the end, but none may move. */
export type Row = [
  verdict: JournalEvent['verdict'],
  action: string,
  target: string,
  rule: string,
  dryRun: 0 | 1,
  count: number,
  neighbourhood: number,
  act: Act | null,
  time: number,
  because: string | null,
  pid: number,
  parentPid: number | null,
  exe: string,
  detail: string | null,
  uid: number,
  /** These two are text, as the journal stores them. */
  tags: string,
  lineage: string,
  id: number,
  pod?: string | null,
];

const BRIEF_COLUMNS = 'verdict, action, target, rule, dry_run, count, neighbourhood, json(act)';

/** A brief row holds only what it takes to judge the act. */
export function rowColumns(brief: boolean): string {
  const rest = 'time_ms, because, pid, parent_pid, exe, detail, uid, tags, lineage, id, pod';
  return brief ? `${BRIEF_COLUMNS}, id` : `${BRIEF_COLUMNS}, ${rest}`;
}

/** What a brief row lacks is left empty. */
export function decodeRow(row: Row, brief = false): RecordedEvent {
  return {
    verdict: row[0] as ActVerdict,
    action: row[1],
    target: row[2],
    rule: row[3],
    dryRun: row[4] !== 0,
    count: row[5],
    neighbourhood: row[6],
    act: row[7],
    time: brief ? 0 : row[8],
    because: brief ? null : row[9],
    pid: brief ? 0 : row[10],
    parentPid: brief ? null : row[11],
    exe: brief ? '' : row[12],
    detail: brief ? null : row[13],
  };
}

export function decodeRows(rows: string, brief = false): RecordedEvent[] {
  return (JSON.parse(rows) as Row[]).map((row) => decodeRow(row, brief));
}

/** What is missing from the journal. */
export interface Gaps {
  /** The machine's name, if the record is from its exports. */
  host?: string;
  /** Denials and allowed acts that came too fast to be stored, anywhere on the machine. */
  lostEvents: number;
  lostActivity: number;
  /** Those of them that no `lost` event counts for a neighbourhood. If absent, all of them. */
  lostUnassigned?: number;
  /** Events up to this time, in milliseconds, were dropped for age or room. */
  prunedUntil?: number;
  /** No daemon was running, so the kernel's losses are not counted, and events may wait in its rings. */
  withoutDaemon?: true;
  /** For exports: what each was narrowed to. Absent if one holds all that its machine had. */
  narrowedTo?: JournalFilter[];
}

/** A machine whose record is read from exports. */
export interface Machine {
  /** Its host name, and a part of its machine id if another machine has that name too. */
  name: string;
  hostname: string;
  neighbourhoods: RecordedNeighbourhood[];
  hostFor(policy: Policy): Host;
}

/** Receives each machine in turn: all of its neighbourhoods, then its events. Ids repeat between machines. */
export interface RecordReader {
  /** Called only for a record that is read from exports. */
  machine?(machine: Machine): void;
  neighbourhood(neighbourhood: RecordedNeighbourhood): void;
  event(event: RecordedEvent): void;
}
