/** A labelled run of one program, as the corpus and `classifier record` store it: one JSON object a line. */
import { SIGHTING_KINDS, type Sighting } from './sighting.js';

export const RECORDING_VERSION = 1;
export const OUTCOMES = ['agent', 'browser', 'dev tool', 'none'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface Recording {
  label: Outcome;
  /** These three are for people and for the baselines. The model sees none of them. */
  program: string;
  run: string;
  command: string;
  /** A program and its forks, which are held out together. */
  family: string;
  homeMade?: boolean;
  /** For an agent: how many events came before the model got each tool call's result. */
  toolResults?: number[];
  /** Process 1 started the program. */
  sightings: Sighting[];
}

type Field = Exclude<keyof Sighting, 'kind' | 'time'>;

/** An event is its kind's index, its process, and then these. */
const FIELDS: Record<Sighting['kind'], Field[]> = {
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

/** Keeps no time, and no number that says anything of the machine. `launcher` started the program. */
export function encodeRecording({ sightings, ...about }: Recording, launcher: number): string {
  const process = numbering();
  const renumber: Partial<Record<Field, (value: number) => number>> = {
    parent: process,
    program: numbering(),
    connection: numbering(),
  };
  process(launcher);
  const events = sightings.map((each) => [
    SIGHTING_KINDS.indexOf(each.kind),
    process(each.pid),
    ...FIELDS[each.kind].map((field) => renumber[field]?.(each[field]) ?? each[field]),
  ]);
  return JSON.stringify({ version: RECORDING_VERSION, ...about, events });
}

function decodeEvent(event: unknown): Sighting {
  const [index, pid, ...values] = Array.isArray(event) && event.every(Number.isSafeInteger) ? event : [];
  const kind = SIGHTING_KINDS[index];
  if (!kind || values.length !== FIELDS[kind].length) throw new BadRecording('an event is malformed');
  const sighting = { ...BLANK, kind, time: 0, pid } as Sighting;
  for (const [at, field] of FIELDS[kind].entries()) sighting[field] = values[at];
  return sighting;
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
  return { ...about, sightings: events.map(decodeEvent) } as Recording;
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
