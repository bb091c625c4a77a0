/** The features that the model reads, and how each is worded as evidence. */
import { STREAM, TRAIT } from '../../abi/generated.js';
import type { Behaviour, Traffic } from './behaviour.js';
import type { LearnedTag } from './model.js';

const LARGE_REQUEST = 1 << 17;
/** The cap on reply sizes. Larger sizes in the corpus reflect only the scripted model. */
const FULL_REPLY = 700;

export interface Feature {
  name: string;
  measure(behaviour: Behaviour): number;
  /** Converts the raw measure to the value that the model reads. */
  scale(measure: number): number;
  words(measure: number): string;
}

/** Returns a log2 scale in steps of 0.5, capped at `most`, since the corpus's runs are short. */
function doublings(most: number): (measure: number) => number {
  return (measure) => Math.round(2 * Math.log2(1 + Math.min(measure, most))) / 2;
}

function count(name: string, most: number, measure: Feature['measure']): Feature {
  return { name, measure, scale: doublings(most), words: (value) => `${name}: ${Math.round(value)}` };
}

function bytes(name: string, most: number, measure: Feature['measure']): Feature {
  const words = (value: number) =>
    `${name}: ${value < 10_000 ? `${value} bytes` : `${Math.round(value / 1000)} kB`}`;
  return { name, measure, scale: doublings(most), words };
}

function fraction(name: string, measure: Feature['measure']): Feature {
  const scale = (value: number) => Math.round(8 * value) / 8;
  return { name, measure, scale, words: (value) => `${name}: ${Math.round(100 * value)}%` };
}

function fact(name: string, holds: (behaviour: Behaviour) => unknown): Feature {
  const words = (value: number) => `${name}: ${value ? 'yes' : 'no'}`;
  return { name, measure: (behaviour) => (holds(behaviour) ? 1 : 0), scale: Number, words };
}

function share(how: string, part: Feature['measure']): Feature {
  return fraction(`programs started ${how}`, (behaviour) => part(behaviour) / behaviour.started);
}

/** Largest request first. */
function ranked(traffic: Traffic[]): Traffic[] {
  return traffic.toSorted((one, other) => other.sent - one.sent);
}

function evenness(traffic: Traffic[]): number {
  const [first, second] = ranked(traffic);
  return first && second ? second.sent / first.sent : 0;
}

function leastLately(turns: Traffic[], side: keyof Traffic): number {
  return turns.length === 0 ? 0 : Math.min(...turns.slice(-3).map((turn) => turn[side]));
}

const CONVERSATION = [
  count('times it started a program after a reply', 4, (c) => c.turnCount),
  bytes('largest recent request', LARGE_REQUEST, (c) => ranked(c.exchanges)[0]?.sent ?? 0),
  bytes('second largest recent request', LARGE_REQUEST, (c) => ranked(c.exchanges)[1]?.sent ?? 0),
  fraction('second largest request against the largest', (c) => evenness(c.exchanges)),
  count('requests a little larger than the last', 3, (c) => c.trend.rises),
  count('such requests in a row', 3, (c) => c.trend.risesInRow),
  count('requests much larger than the last', 3, (c) => c.trend.leaps),
  count('requests the same size as the last', 3, (c) => c.trend.repeats),
  count('requests smaller than the last', 3, (c) => c.trend.falls),
  count('small requests between large ones', 7, (c) => c.trend.asides),
  bytes('least sent before starting a program, lately', LARGE_REQUEST, (c) => leastLately(c.turns, 'sent')),
  bytes('reply to the largest request', FULL_REPLY, (c) => ranked(c.exchanges)[0]?.received ?? 0),
  bytes('least received before starting a program, lately', FULL_REPLY, (c) =>
    leastLately(c.turns, 'received'),
  ),
  count('programs started after each reply', 8, (c) => c.commandCount / (c.turnCount || 1)),
  fraction(
    'programs started after a reply that repeat an earlier one',
    (c) => c.repeatedCommands / (c.commandCount || 1),
  ),
  share('in a process group of their own', (c) => c.ownGroups),
];

const COMMANDS = [
  share('with their output captured', (c) => c.captured),
  share('as a shell is, with -c', (c) => c.commandStrings),
];

const HELPERS = [
  fact('captures the output of most programs that it starts', (c) => 2 * c.captured > c.started),
  count('programs started with extra pipes or sockets', 2, (c) => c.withChannels),
  count('programs started that still run', 2, (c) => c.running),
  count('connections by it and the programs that it started', 4, (c) => c.connections + c.helperConnections),
  count('most threads in it or a program that it started', 7, (c) => Math.max(c.threads, c.helperThreads)),
];

const SHAPE = [
  count('connections', 16, (c) => c.connections),
  count('threads', 32, (c) => c.threads),
  fact('listens for connections', (c) => c.listens),
  fact('reads a terminal', (c) => ((c.exec?.input ?? 0) & ~STREAM.shared) === STREAM.terminal),
  fact('is a script', (c) => (c.exec?.traits ?? 0) & TRAIT.script),
  count('programs started', 16, (c) => c.started),
  count('different programs started', 8, (c) => c.programs.size),
  count('forks that ran no program', 8, (c) => Math.max(0, c.forks - c.started)),
  count('most programs running at once', 8, (c) => c.mostAtOnce),
  count('arguments of a started program, on average', 32, (c) => c.arguments / c.started),
  share('that failed', (c) => c.failed),
  share('with their input fed to them', (c) => c.fed),
  share('with no input', (c) => c.inputClosed),
  share('on a new terminal', (c) => c.onNewTerminal),
  share('on a network connection', (c) => c.onNetwork),
  share('that are copies of itself', (c) => c.copies),
  share('as another user', (c) => c.otherUsers),
  share('in another directory', (c) => c.otherDirectories),
  share('with more environment variables', (c) => c.moreVariables),
  count('programs started beneath it', 64, (c) => c.descendants),
  count('levels of programs beneath it', 6, (c) => c.depth),
  count('scripts started beneath it', 4, (c) => c.scripts),
  count('sandboxes made beneath it', 2, (c) => c.sandboxed),
  count('most arguments of a program beneath it', 64, (c) => c.mostArguments),
  count('connections further beneath it', 8, (c) => c.deepConnections),
];

export const FEATURES: Feature[] = [...CONVERSATION, ...COMMANDS, ...HELPERS, ...SHAPE];

/** The corpus has few browsers, so their forest gets few features: with all, it would learn quirks. */
export const FEATURES_FOR: Record<LearnedTag, Feature[]> = {
  agent: FEATURES,
  browser: HELPERS,
  'dev tool': FEATURES,
};

export function featuresOf(behaviour: Behaviour): number[] {
  return FEATURES.map(({ measure, scale }) => scale(measure(behaviour)));
}
