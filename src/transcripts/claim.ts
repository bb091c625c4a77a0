/** What a transcript says of one shell command. */

/** One statement of how it ended. */
export interface Ending {
  exit?: number;
  signal?: number;
  /** The harness also reports this exit code for a shell that a signal killed. */
  orAnySignal?: boolean;
}

export interface Directory {
  shown: string;
  holds(path: string): boolean;
}

export interface Claim {
  line: number;
  /** The harness's own id for the call. A transcript may repeat a call. */
  call: string;
  command: string;
  /** Another text that the harness may have run for it. */
  rewritten?: string;
  directory?: Directory;
  /** A transcript may say it in several places, and all must be true. None, if it ran on in the background. */
  endings: Ending[];
  /** The transcript reports a refusal or an error, and does not say that it ran. */
  mayNotHaveRun?: boolean;
  /** In ms: it started between these. */
  from?: number;
  to?: number;
}

/** Reads one harness's records, in order. */
export interface Harness {
  name: string;
  recognises(record: Json): boolean;
  /** `time` is the record's own. */
  read(record: Json, line: number, time: number | undefined): Claim[];
  /** What it still held, and the line of a call that never got its result. */
  finish(): { claims: Claim[]; unanswered?: number };
}

/** A record's fields may be missing, or of any type. */
export type Json = Record<string, unknown>;

export function objectIn(value: unknown): Json {
  return typeof value === 'object' && value !== null ? (value as Json) : {};
}

export function objectsIn(value: unknown): Json[] {
  return Array.isArray(value) ? value.map(objectIn) : [];
}

export function textIn(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

/** A string, or a list of parts that each have a `text`. */
export function textsIn(value: unknown): string[] {
  return typeof value === 'string' ? [value] : objectsIn(value).flatMap(({ text }) => textIn(text) ?? []);
}

export function timeIn(value: unknown): number | undefined {
  return Date.parse(textIn(value) ?? '') || undefined;
}

/** A record that names a shell call and cannot be read must not pass as one that claims nothing. */
export class UnreadableRecord extends Error {}

export function commandIn(value: unknown): string {
  if (typeof value !== 'string') throw new UnreadableRecord('this shell call has no command');
  return value;
}

export function anyOf(...paths: (string | undefined)[]): Directory | undefined {
  const known = paths.flatMap((path) => path?.replace(/(?<=.)\/$/, '') ?? []);
  return known[0] === undefined ? undefined : { shown: known[0], holds: (path) => known.includes(path) };
}
