/** What the corpus and a user's file of recordings hold: one JSON object a line, each a run or a snapshot. */
import { SENSOR_KINDS, TRAIT } from '../../abi/generated.js';
import { inputBetween, type SensorEvent } from './sensor-event.js';

export const RECORDING_VERSION = 2;
export const OUTCOMES = ['agent', 'browser', 'dev tool', 'none'] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** The values of features at one moment, by name. */
export type Snapshot = Record<string, number>;

export interface Recording {
  label: Outcome;
  /** These three are for people and for the baselines. The model sees none of them. */
  program: string;
  run: string;
  command: string;
  /** Shared by a program and its forks, so that training holds them out together. */
  family: string;
  homeMade?: boolean;
  /** For an agent: how many events came before the model got each tool call's result. */
  toolResults?: number[];
  /** The launcher is process 1 in these events. */
  events: SensorEvent[];
  /** In place of events, for a process that was already running when `tag` or `untag` labelled it. */
  snapshots?: Snapshot[];
}

type Field = Exclude<keyof SensorEvent, 'kind' | 'time'>;

const COUNTERS: Field[] = ['threads', 'traits', 'read', 'written', 'inputPosition', 'code'];
const PROGRAM: Field[] = [
  'traits',
  'program',
  'arguments',
  'argumentBytes',
  'variables',
  'input',
  'output',
  'errors',
  'channels',
];

/** A stored event is an array: its kind's index, its process, and then these fields. */
const FIELDS: Record<SensorEvent['kind'], Field[]> = {
  fork: ['parent', ...COUNTERS],
  exec: [...PROGRAM, 'parent', 'options', 'contents'],
  exit: ['traits', 'read', 'written'],
  listen: COUNTERS,
  request: ['request', 'reply', 'received', ...COUNTERS],
  create: ['contents', ...COUNTERS],
};
const BLANK = Object.fromEntries(
  Object.values(FIELDS).flatMap((fields) => fields.map((field) => [field, 0])),
);

export class BadRecording extends Error {}

/** Numbers things from 1, in the order that they come. */
function numbering(): (value: number) => number {
  const numbers = new Map<number, number>();
  return (value) => numbers.get(value) ?? (numbers.set(value, numbers.size + 1).get(value) as number);
}

/** Keeps only whether a key or more was typed, since a line's length could be a password's. */
function withoutInputLengths(events: SensorEvent[]): SensorEvent[] {
  const latest = new Map<number, { event: SensorEvent; inputPosition: number }>();
  return events.map((event) => {
    if (!FIELDS[event.kind].includes('inputPosition')) return event;
    const actor = event.kind === 'fork' ? event.parent : event.pid;
    const last = latest.get(actor);
    const inputPosition = last ? last.inputPosition + inputBetween(last.event, event) : 0;
    latest.set(actor, { event, inputPosition });
    return { ...event, inputPosition };
  });
}

/** Drops times, and renumbers pids and programs. `launcher` started the program. */
export function encodeRecording({ events, ...about }: Recording, launcher: number): string {
  const process = numbering();
  const renumber: Partial<Record<Field, (value: number) => number>> = {
    parent: process,
    program: numbering(),
  };
  process(launcher);
  const rows = withoutInputLengths(events).map((each) => [
    SENSOR_KINDS.indexOf(each.kind),
    process(each.pid),
    ...FIELDS[each.kind].map((field) => renumber[field]?.(each[field]) ?? each[field]),
  ]);
  return JSON.stringify({ version: RECORDING_VERSION, ...about, events: rows });
}

function eventOf(kind: SensorEvent['kind'] | undefined, fields: Field[], [, pid, ...values]: number[]) {
  if (!kind || values.length !== fields.length) throw new BadRecording('an event is malformed');
  const event = { ...BLANK, kind, time: 0, pid } as SensorEvent;
  for (const [at, field] of fields.entries()) event[field] = values[at] as number;
  return event;
}

function decodeEvent(row: number[]): SensorEvent {
  const kind = SENSOR_KINDS[row[0] as number];
  return eventOf(kind, kind ? FIELDS[kind] : [], row);
}

/** Format 1 has a connect, and then samples of that connection's totals. Each pair of rises is a request. */
function migrateFormat1(rows: number[][]): SensorEvent[] {
  const fields: Field[][] = [['parent', 'threads', 'traits'], PROGRAM, ['traits'], ['threads']];
  const [connect, traffic, close] = [4, 5, 6];
  const connections = new Map<number, { sent: number; received: number; threads: number }>();
  return rows.flatMap((row) => {
    const [index = -1, pid, id = 0, sent = 0, received = 0] = row;
    if (index === connect && row.length === 4) {
      connections.set(id, { sent: 0, received: 0, threads: sent });
      return [];
    }
    if ((index !== traffic && index !== close) || row.length !== 5)
      return eventOf(fields[index] && SENSOR_KINDS[index], fields[index] ?? [], row);
    const last = connections.get(id);
    // A SYN and a FIN count as a byte each.
    if (!last || sent - last.sent < 3 || received - last.received < 3) return [];
    connections.set(id, { ...last, sent, received });
    const traits = last.sent === 0 ? TRAIT.newConnection : 0;
    const [request, reply] = [sent - last.sent, received - last.received];
    return {
      ...BLANK,
      kind: 'request',
      time: 0,
      pid,
      request,
      reply,
      traits,
      threads: last.threads,
    } as SensorEvent;
  });
}

function isSnapshot(value: unknown): boolean {
  return typeof value === 'object' && value !== null && Object.values(value).every(Number.isFinite);
}

function decodeRecording(line: string): Recording {
  let parsed: Record<string, unknown> | null;
  try {
    parsed = JSON.parse(line);
  } catch {
    throw new BadRecording('it is not JSON');
  }
  const { version, events, ...about } = parsed ?? {};
  if (typeof version !== 'number' || !Array.isArray(events)) throw new BadRecording('it is not a recording');
  if (version !== 1 && version !== RECORDING_VERSION)
    throw new BadRecording(`this release cannot read version ${version}`);
  if (!OUTCOMES.includes(about.label as Outcome))
    throw new BadRecording(`its label must be one of: ${OUTCOMES.join(', ')}`);
  if (typeof about.family !== 'string') throw new BadRecording('it has no family');
  const { snapshots = [] } = about;
  if (!Array.isArray(snapshots) || !snapshots.every(isSnapshot))
    throw new BadRecording('a snapshot is malformed');
  if (!events.every((row) => Array.isArray(row) && row.every(Number.isSafeInteger)))
    throw new BadRecording('an event is malformed');
  return { ...about, events: version === 1 ? migrateFormat1(events) : events.map(decodeEvent) } as Recording;
}

export function decodeRecordings(text: string, file: string): Recording[] {
  return text
    .replace(/^\uFEFF/, '')
    .split('\n')
    .flatMap((line, index) => {
      try {
        return line.trim() === '' ? [] : decodeRecording(line);
      } catch (error) {
        throw new BadRecording(`${file}:${index + 1}: ${(error as Error).message}`);
      }
    });
}
