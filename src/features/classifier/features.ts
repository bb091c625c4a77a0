/** The features that the model reads, and how each is worded as evidence. */
import { CONTENT, TRAIT } from '../../abi/generated.js';
import type { Behaviour, Traffic } from './behaviour.js';
import { SOME_READING, type Step } from './conversation.js';
import type { Snapshot } from './recording.js';

const LARGE_REQUEST = 1 << 17;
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
  const scale = (value: number) => Math.round(8 * Math.min(value, 1)) / 8;
  return { name, measure, scale, words: (value) => `${name}: ${Math.round(100 * value)}%` };
}

function fact(name: string, holds: (behaviour: Behaviour) => unknown): Feature {
  const words = (value: number) => `${name}: ${value ? 'yes' : 'no'}`;
  return { name, measure: (behaviour) => (holds(behaviour) ? 1 : 0), scale: Math.sign, words };
}

function share(how: string, part: Feature['measure']): Feature {
  return fraction(`programs started ${how}`, (behaviour) => part(behaviour) / (behaviour.started || 1));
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

/** How many of the conversation's latest steps pass a test. */
function steps(which: string, test: (step: Step) => boolean): Feature {
  return count(
    `requests in a row that grew${which}`,
    3,
    (c) => c.conversation.main.steps.filter(test).length,
  );
}

/** How much more a request grew than a tool's output accounts for, once that is escaped as JSON. */
function surplusOf({ rise, before }: Step): number {
  return rise - before.toolOutput * 1.03;
}

function leastOf(c: Behaviour, measure: (step: Step) => number): number {
  const latest = c.conversation.main.steps.slice(-2);
  return latest.length > 0 ? Math.max(0, Math.round(Math.min(...latest.map(measure)))) : 0;
}

/** A report of the latest output alone grows by the difference between two outputs, with nothing added. */
function replacesOutput({ rise, outputRise }: Step): boolean {
  return rise >= 0.9 * outputRise - 60 && rise <= 1.15 * outputRise + 60;
}

const GROWTH = [
  steps('', () => true),
  count('requests a little larger than the last', 3, (c) => c.conversation.rises),
  count('such requests in a row', 3, (c) => c.conversation.risesInRow),
  count('requests much larger than the last', 3, (c) => c.conversation.leaps),
  count('requests the same size as the last', 3, (c) => c.conversation.repeats),
  count('requests smaller than the last', 3, (c) => c.conversation.falls),
  count('small requests between large ones', 7, (c) => c.conversation.asides),
  bytes('least growth of a request, lately', 1000, (c) => leastOf(c, ({ rise }) => rise)),
];

const SIZES = [
  bytes('request from which they grew', 1 << 14, (c) => c.conversation.main.first),
  bytes('largest recent request', LARGE_REQUEST, (c) => ranked(c.exchanges)[0]?.sent ?? 0),
  bytes('second largest recent request', LARGE_REQUEST, (c) => ranked(c.exchanges)[1]?.sent ?? 0),
  fraction('second largest request against the largest', (c) => evenness(c.exchanges)),
  bytes('least sent before starting a program, lately', LARGE_REQUEST, (c) => leastLately(c.turns, 'sent')),
];

const ACTIONS = [
  steps(' after it acted on a reply', ({ before }) => before.hasActed),
  steps(' after it started a program', ({ before }) => before.started > 0),
  steps(' after a command that it had not run before', ({ before }) => before.newCommands > 0),
  steps(' after a program that it had not run before', ({ before }) => before.newPrograms > 0),
  steps(
    ' after only commands that it had run before',
    ({ before }) => before.started > 0 && before.newCommands === 0,
  ),
  steps(' after it created a file', ({ before }) => before.created > 0),
  steps(' after it read a file or a pipe', ({ before }) => before.read >= SOME_READING),
  steps(' with no text from a person', ({ before }) => before.lines === 0),
  steps(
    ' after it acted with no text from a person',
    (step) => step.before.hasActed && step.before.lines === 0,
  ),
  steps(" by more than a tool's output", (step) => step.before.toolOutput > 0 && surplusOf(step) >= 100),
  steps(
    ' after a new command, or after it acted alone',
    ({ before }) => (before.started > 0 && before.newCommands > 0) || (before.hasActed && before.lines === 0),
  ),
  steps(' only by the difference between two outputs', replacesOutput),
  steps(' after it acted, by more than it took in', (step) => step.before.hasActed && surplusOf(step) >= 100),
  steps(' by more than what it took in', (step) => surplusOf(step) >= 100),
  bytes("least growth beyond a tool's output, lately", 400, (c) => leastOf(c, surplusOf)),
  steps(" by less than a tool's output", ({ rise, before }) => rise < before.toolOutput),
  count('times it started a program after a reply', 4, (c) => c.turnCount),
  count('programs started after each reply', 8, (c) => c.commandCount / (c.turnCount || 1)),
  fraction(
    'programs started after a reply that repeat an earlier one',
    (c) => c.repeatedCommands / (c.commandCount || 1),
  ),
];

const REPLIES = [
  bytes('reply to the largest request', FULL_REPLY, (c) => ranked(c.exchanges)[0]?.received ?? 0),
  bytes('least received before starting a program, lately', FULL_REPLY, (c) =>
    leastLately(c.turns, 'received'),
  ),
];

const CODE = [CONTENT.source, CONTENT.script, CONTENT.compiled, CONTENT.build];
const CONTENTS: Record<string, number[]> = {
  'source files': [CONTENT.source],
  scripts: [CONTENT.script],
  'compiled files': [CONTENT.compiled],
  'build files': [CONTENT.build],
  'files of code or its products': CODE,
  'files of settings': [CONTENT.settings],
  documents: [CONTENT.document],
  archives: [CONTENT.archive],
  'databases and logs': [CONTENT.database, CONTENT.log],
  'temporary files': [CONTENT.temporary],
  'files with no suffix': [CONTENT.plain],
  'other files': [CONTENT.other],
};

const maskOf = (contents: number[]): number => contents.reduce((mask, each) => mask | (1 << each), 0);
const sumOf = (counts: number[], contents: number[]): number =>
  contents.reduce((sum, each) => sum + (counts[each] ?? 0), 0);

function createdShare(which: string, part: Feature['measure']): Feature {
  return fraction(`files created ${which}`, (c) => part(c) / (c.createdBeneath.count || 1));
}

const FILES = [
  ...Object.entries(CONTENTS).flatMap(([kind, contents]) => {
    const mask = maskOf(contents);
    return [
      fact(`was given ${kind}`, (c) => (c.exec?.contents ?? 0) & mask),
      count(`programs beneath it that were given ${kind}`, 3, (c) => sumOf(c.namedBeneath, contents)),
      count(`${kind} created by it or beneath it`, 3, (c) => sumOf(c.createdBeneath.contents, contents)),
    ];
  }),
  count(
    'kinds of code created by it or beneath it that it was not given',
    2,
    (c) =>
      CODE.filter((kind) => c.createdBeneath.contents[kind] && !((c.exec?.contents ?? 0) & (1 << kind)))
        .length,
  ),
  count('files that it created itself', 16, (c) => c.created.count),
  count('files created by it or beneath it', 32, (c) => c.createdBeneath.count),
  count(
    'directories created by it or beneath it',
    8,
    (c) => c.createdBeneath.contents[CONTENT.directory] ?? 0,
  ),
  createdShare('in the working directory', (c) => c.createdBeneath.beneath),
  createdShare('in hidden places', (c) => c.createdBeneath.hidden),
  createdShare('by renaming', (c) => c.createdBeneath.renamed),
  bytes('read by it', 1 << 22, (c) => c.counters?.read ?? 0),
  bytes('written by it', 1 << 16, (c) => c.counters?.written ?? 0),
];

const HELPERS = [
  fact('captures the output of most programs that it starts', (c) => 2 * c.captured > c.started),
  count('programs started with extra pipes or sockets', 2, (c) => c.withChannels),
  count('programs started that still run', 2, (c) => c.running),
  count('connections by it and the programs that it started', 4, (c) => c.connections + c.helperConnections),
  count('most threads in it or a program that it started', 7, (c) => Math.max(c.threads, c.helperThreads)),
  count('most MiB of code in it or a program that it started', 128, (c) =>
    Math.max(c.counters?.code ?? 0, c.helperCode),
  ),
];

const SHAPE = [
  count('connections', 16, (c) => c.connections),
  fact('was started with -c and one argument', (c) => (c.exec?.traits ?? 0) & TRAIT.commandString),
  count('its own options', 4, (c) => c.exec?.options ?? 0),
  count('its own arguments', 8, (c) => c.exec?.arguments ?? 0),
  count('requests', 8, (c) => c.conversation.requests),
  count('times that input came to it or beneath it', 4, (c) => c.inputs),
  share('in a process group of their own', (c) => c.ownGroups),
  share('with their output captured', (c) => c.captured),
  share('as a shell is, with -c', (c) => c.commandStrings),
  count('different programs beneath it', 8, (c) => c.programsBeneath.size),
  count('most options of a program beneath it', 16, (c) => c.mostOptions),
  count('threads', 32, (c) => c.threads),
  fact('listens for connections', (c) => c.listens),
  fact('reads a terminal', (c) => c.readsTerminal),
  fact('is a script', (c) => (c.exec?.traits ?? 0) & TRAIT.script),
  count('programs started', 16, (c) => c.started),
  count('different programs started', 8, (c) => c.programs.size),
  count('forks that ran no program', 8, (c) => Math.max(0, c.forks - c.started)),
  count('most programs running at once', 8, (c) => c.mostAtOnce),
  count('arguments of a started program, on average', 32, (c) => c.arguments / (c.started || 1)),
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

export const FEATURE_GROUPS = {
  growth: GROWTH,
  sizes: SIZES,
  actions: ACTIONS,
  replies: REPLIES,
  files: FILES,
  helpers: HELPERS,
  shape: SHAPE,
};
export type FeatureGroup = keyof typeof FEATURE_GROUPS;

/** A model names the features that it reads, so a name that has been released stays. */
export const FEATURES: Feature[] = Object.values(FEATURE_GROUPS).flat();
export const FEATURE_INDEXES = new Map(FEATURES.map(({ name }, index) => [name, index]));

export function featuresOf(behaviour: Behaviour): number[] {
  return FEATURES.map(({ measure, scale }) => scale(measure(behaviour)));
}

export function snapshotOf(behaviour: Behaviour): Snapshot {
  return Object.fromEntries(FEATURES.map(({ name, measure }) => [name, measure(behaviour)]));
}
