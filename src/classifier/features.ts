/** All that the model is told about a program, and how each is put to a person. */
import type { Conduct, Traffic } from './conduct.js';
import { STREAM, TRAIT } from './sighting.js';

export interface Feature {
  name: string;
  measure(conduct: Conduct): number;
  /** From the measure to what the model reads. */
  scale(measure: number): number;
  words(measure: number): string;
}

/** By halves of a doubling, and no further than the corpus's short runs can teach. */
function doublings(most: number): (measure: number) => number {
  return (measure) => Math.round(2 * Math.log2(1 + Math.min(measure, most))) / 2;
}

function count(name: string, most: number, measure: Feature['measure']): Feature {
  return { name, measure, scale: doublings(most), words: (value) => `${name}: ${Math.round(value)}` };
}

function bytes(name: string, measure: Feature['measure']): Feature {
  const words = (value: number) =>
    `${name}: ${value < 10_000 ? `${value} bytes` : `${Math.round(value / 1000)} kB`}`;
  return { name, measure, scale: doublings(1 << 22), words };
}

function fraction(name: string, measure: Feature['measure']): Feature {
  const scale = (value: number) => Math.round(8 * value) / 8;
  return { name, measure, scale, words: (value) => `${name}: ${Math.round(100 * value)}%` };
}

function fact(name: string, holds: (conduct: Conduct) => unknown): Feature {
  const words = (value: number) => `${name}: ${value ? 'yes' : 'no'}`;
  return { name, measure: (conduct) => (holds(conduct) ? 1 : 0), scale: Number, words };
}

function share(how: string, part: Feature['measure']): Feature {
  return fraction(`programs started ${how}`, (conduct) => part(conduct) / conduct.started);
}

/** Largest request first. */
function ranked(traffic: Traffic[]): Traffic[] {
  return traffic.toSorted((one, other) => other.sent - one.sent);
}

/** A conversation is sent whole each time, so each request is a little larger than an earlier one. */
function growingRequests(traffic: Traffic[]): number {
  const grewFrom = (earlier: Traffic, { sent }: Traffic) =>
    sent > earlier.sent + 100 && sent < earlier.sent * 1.25;
  return traffic.filter((each, index) => traffic.slice(0, index).some((earlier) => grewFrom(earlier, each)))
    .length;
}

function evenness(traffic: Traffic[]): number {
  const [first, second] = ranked(traffic);
  return first && second ? second.sent / first.sent : 0;
}

function smallestOfLast(turns: Traffic[], side: keyof Traffic): number {
  return turns.length === 0 ? 0 : Math.min(...turns.slice(-3).map((turn) => turn[side]));
}

export const FEATURES: Feature[] = [
  count('connections', 16, (c) => c.connections),
  count('times it started a program after a reply', 4, (c) => c.turnCount),
  bytes('largest recent request', (c) => ranked(c.exchanges)[0]?.sent ?? 0),
  bytes('second largest recent request', (c) => ranked(c.exchanges)[1]?.sent ?? 0),
  bytes('reply to the largest request', (c) => ranked(c.exchanges)[0]?.received ?? 0),
  bytes('reply to the second largest request', (c) => ranked(c.exchanges)[1]?.received ?? 0),
  fraction('second largest request against the largest', (c) => evenness(c.exchanges)),
  count('requests slightly larger than an earlier one', 3, (c) => growingRequests(c.exchanges)),
  bytes('least sent before starting a program, lately', (c) => smallestOfLast(c.turns, 'sent')),
  bytes('least received before starting a program, lately', (c) => smallestOfLast(c.turns, 'received')),

  count('threads', 32, (c) => c.threads),
  fact('listens for connections', (c) => c.listens),
  fact('reads a terminal', (c) => ((c.exec?.input ?? 0) & ~STREAM.shared) === STREAM.terminal),
  fact('is a script', (c) => (c.exec?.traits ?? 0) & TRAIT.script),

  count('programs started', 16, (c) => c.started),
  count('different programs started', 8, (c) => c.programs.size),
  count('forks that ran no program', 8, (c) => Math.max(0, c.forks - c.started)),
  count('most programs running at once', 8, (c) => c.mostAtOnce),
  count('arguments of a started program, on average', 32, (c) => c.arguments / c.started),
  count('programs started with extra pipes or sockets', 4, (c) => c.withChannels),
  share('that still run', (c) => c.running),
  share('that failed', (c) => c.failed),
  share('with their output captured', (c) => c.captured),
  share('with their input fed to them', (c) => c.fed),
  share('with no input', (c) => c.inputClosed),
  share('on a new terminal', (c) => c.onNewTerminal),
  share('on a network connection', (c) => c.onNetwork),
  share('as a shell is, with -c', (c) => c.commandStrings),
  share('in a process group of their own', (c) => c.ownGroups),
  share('that are copies of itself', (c) => c.copies),
  share('as another user', (c) => c.otherUsers),
  share('in another directory', (c) => c.otherDirectories),
  share('with more environment variables', (c) => c.moreVariables),

  count('programs started beneath it', 64, (c) => c.descendants),
  count('levels of programs beneath it', 6, (c) => c.depth),
  count('scripts started beneath it', 4, (c) => c.scripts),
  count('sandboxes made beneath it', 2, (c) => c.sandboxed),
  count('most arguments of a program beneath it', 64, (c) => c.mostArguments),
  count('most threads of a program that it started', 32, (c) => c.helperThreads),
  count('connections by programs that it started', 8, (c) => c.helperConnections),
  count('connections further beneath it', 8, (c) => c.deepConnections),
];

export function featuresOf(conduct: Conduct): number[] {
  return FEATURES.map(({ measure, scale }) => scale(measure(conduct)));
}
