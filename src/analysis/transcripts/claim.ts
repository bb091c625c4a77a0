/** What a transcript says of one shell command. */

/** One statement in a transcript of how a command ended. */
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
  /** The command as the harness may have rewritten it before running it. */
  rewritten?: string;
  directory?: Directory;
  /** Each statement of how the command ended; all must be true. Empty for a background command. */
  endings: Ending[];
  /** The harness ran the words of `command` itself, with no shell. */
  isDirect?: boolean;
  /** The transcript reports, in a known form, that the call was refused, cancelled or handled with no shell. */
  mayNotHaveRun?: boolean;
  /** The call's result is in no known form. Such a claim is never dropped, and never confirmed. */
  isNotUnderstood?: boolean;
  /** The command started between these two times, in ms. */
  from?: number;
  to?: number;
}

/** Reads one harness's records, in order. */
export interface Harness {
  name: string;
  /** The version whose real transcripts the tests read. */
  triedVersion: string;
  /** The version that wrote the records, once they show it. */
  version?: string;
  /** Tools other than the known shell tools that were given a command, as a renamed one would be. */
  otherTools: Set<string>;
  recognises(record: Json): boolean;
  /** Returns the claims that this record completes. `time` is the record's timestamp. */
  read(record: Json, line: number, time: number | undefined): Claim[];
  /** Returns the claims still held back, and the line of a call that never got its result. */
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

/** Returns the texts in a value that is a string, or a list of parts that each have a `text`. */
export function textsIn(value: unknown): string[] {
  return typeof value === 'string' ? [value] : objectsIn(value).flatMap(({ text }) => textIn(text) ?? []);
}

export function timeIn(value: unknown): number | undefined {
  return Date.parse(textIn(value) ?? '') || undefined;
}

/** Thrown for a malformed shell call, so that it does not pass as a record that claims nothing. */
export class UnreadableRecord extends Error {}

export function commandIn(value: unknown): string {
  if (typeof value !== 'string') throw new UnreadableRecord('this shell call has no command');
  return value;
}

const MAX_OTHER_TOOLS = 10;

export function noteOtherTool(otherTools: Set<string>, name: unknown, given: unknown): void {
  const { cmd, command = cmd } = objectIn(given);
  if (command !== undefined && otherTools.size < MAX_OTHER_TOOLS) otherTools.add(String(name).slice(0, 60));
}

export function anyOf(...paths: (string | undefined)[]): Directory | undefined {
  const known = paths.flatMap((path) => path?.replace(/(?<=.)\/$/, '') ?? []);
  return known[0] === undefined ? undefined : { shown: known[0], holds: (path) => known.includes(path) };
}
