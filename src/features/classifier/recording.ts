/** A labelled run of one program, as the corpus and `classifier record` store it: one JSON object a line. */
import { SENSOR_KINDS } from '../../abi/generated.js';
import type { SensorEvent } from './sensor-event.js';

export const RECORDING_VERSION = 1;
export const OUTCOMES = ['agent', 'browser', 'dev tool', 'none'] as const;
export type Outcome = (typeof OUTCOMES)[number];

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
}

type Field = Exclude<keyof SensorEvent, 'kind' | 'time'>;

/** A stored event is an array: its kind's index, its process, and then these fields. */
const FIELDS: Record<SensorEvent['kind'], Field[]> = {
  fork: ['parent', 'threads', 'traits'],
  exec: [
    'traits',
    'program',
    'arguments',
    'argumentBytes',
    'variables',
    'input',
    'output',
    'errors',
    'channels',
  ],
  exit: ['traits'],
  listen: ['threads'],
  connect: ['connection', 'threads'],
  traffic: ['connection', 'sent', 'received'],
  close: ['connection', 'sent', 'received'],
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

/** Drops times, and renumbers pids, programs and connections. `launcher` started the program. */
export function encodeRecording({ events, ...about }: Recording, launcher: number): string {
  const process = numbering();
  const renumber: Partial<Record<Field, (value: number) => number>> = {
    parent: process,
    program: numbering(),
    connection: numbering(),
  };
  process(launcher);
  const rows = events.map((each) => [
    SENSOR_KINDS.indexOf(each.kind),
    process(each.pid),
    ...FIELDS[each.kind].map((field) => renumber[field]?.(each[field]) ?? each[field]),
  ]);
  return JSON.stringify({ version: RECORDING_VERSION, ...about, events: rows });
}

function decodeEvent(event: unknown): SensorEvent {
  const [index, pid, ...values] = Array.isArray(event) && event.every(Number.isSafeInteger) ? event : [];
  const kind = SENSOR_KINDS[index];
  if (!kind || values.length !== FIELDS[kind].length) throw new BadRecording('an event is malformed');
  const sensorEvent = { ...BLANK, kind, time: 0, pid } as SensorEvent;
  for (const [at, field] of FIELDS[kind].entries()) sensorEvent[field] = values[at];
  return sensorEvent;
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
  if (version !== RECORDING_VERSION) throw new BadRecording(`this release cannot read version ${version}`);
  if (!OUTCOMES.includes(about.label as Outcome))
    throw new BadRecording(`its label must be one of: ${OUTCOMES.join(', ')}`);
  if (typeof about.family !== 'string') throw new BadRecording('it has no family');
  return { ...about, events: events.map(decodeEvent) } as Recording;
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
