/** Prints the figures of docs/internals/classifier.md. */
import { Argument, program } from 'commander';
import type { FeatureGroup } from '../src/features/classifier/features.js';
import { OUTCOMES, type Recording } from '../src/features/classifier/recording.js';
import { DUE_BY_CALL } from '../src/features/classifier/training/examples.js';
import { type PlayedRun, play } from '../src/features/classifier/training/play.js';
import {
  DEFAULT_SEED,
  type Learner,
  METHOD,
  type Method,
} from '../src/features/classifier/training/train.js';
import { byName, byRule } from './baselines.js';
import { readCorpus } from './corpus.js';
import { intervalsOf, type Result, type Summary, summarise } from './scoring.js';
import { SET_ASIDE } from './set-aside.js';
import { crossValidate, leaveOut, type Trial } from './trials.js';

const corpus = readCorpus().map(play);
const isSetAside = ({ recording }: PlayedRun): boolean => SET_ASIDE.includes(recording.family);
const runs = corpus.filter((run) => !isSetAside(run));

/** Rounds down. */
const fixed = (value: number): string =>
  Number.isNaN(value) ? '-' : (Math.floor(1000 * value) / 1000).toFixed(3);

function printRow(title: string, results: Result[]): void {
  const { macroF1, f1, inTime, agentRuns, falseAgents, otherRuns } = summarise(results);
  const cells = [
    title,
    ...[macroF1, ...f1].map(fixed),
    `${inTime} of ${agentRuns}`,
    `${falseAgents} of ${otherRuns}`,
  ];
  console.log(`| ${cells.join(' | ')} |`);
}

function printIntervals(results: Result[]): void {
  const intervalOf = intervalsOf(results);
  const measures: ((summary: Summary) => number)[] = [
    ({ macroF1 }) => macroF1,
    ...OUTCOMES.map(
      (_, index) =>
        ({ f1 }: Summary) =>
          f1[index] as number,
    ),
    ({ inTime, agentRuns }) => inTime / agentRuns,
    ({ falseAgents, otherRuns }) => falseAgents / otherRuns,
  ];
  console.log(
    `| 95% interval | ${measures.map((each) => intervalOf(each).map(fixed).join(' to ')).join(' | ')} |`,
  );
}

function printDetails(trials: Trial[]): void {
  console.log(`\n| Launched | ${OUTCOMES.join(' | ')} |`);
  for (const [index, row] of summarise(trials).matrix.entries())
    console.log(`| ${OUTCOMES[index]} | ${row.join(' | ')} |`);
  console.log('\n| Highest confidence | Runs | Right |');
  for (const [least, below] of [
    [0.1, 0.5],
    [0.5, 0.7],
    [0.7, 0.9],
    [0.9, 1.01],
  ] as const) {
    const within = trials.filter(
      ({ surest }) => surest && surest.confidence >= least && surest.confidence < below,
    );
    const right = within.filter(({ surest, run }) => surest?.tag === run.recording.label);
    console.log(`| from ${least} | ${within.length} | ${right.length} |`);
  }
  const mistakes = new Map<string, number>();
  for (const { run, outcome, byCall = 0 } of trials) {
    const { label, program, run: name } = run.recording;
    const mistake = `${label} taken for ${outcome}${byCall > DUE_BY_CALL ? ' late' : ''}: ${program}/${name}`;
    if (outcome !== label || byCall > DUE_BY_CALL) mistakes.set(mistake, (mistakes.get(mistake) ?? 0) + 1);
  }
  console.log(
    `\n${[...mistakes]
      .map(([mistake, count]) => `${mistake} (${count})`)
      .sort()
      .join('\n')}`,
  );
}

const withLearner = (learner: Partial<Learner>): Method => ({
  ...METHOD,
  learner: { ...METHOD.learner, ...learner },
});

function withGroups(change: (groups: FeatureGroup[]) => FeatureGroup[]): Method {
  const entries = Object.entries(METHOD.groups).map(([tag, groups]) => [tag, change(groups)]);
  return { ...METHOD, groups: Object.fromEntries(entries) };
}

/** Every reply has the same size and time, and every executable another identity. */
function disguised(recording: Recording): Recording {
  const events = recording.events.map((each) => ({
    ...each,
    time: 0,
    reply: 1000,
    program: 1e6 - each.program,
  }));
  return { ...recording, command: '', events };
}

const reports: Record<string, (seeds: number[]) => void> = {
  figures(seeds) {
    const bySeed = seeds.map((seed) => crossValidate(runs, seed, METHOD));
    for (const [index, trials] of bySeed.entries()) printRow(`Seed ${seeds[index]}`, trials);
    const rows = {
      'All seeds': bySeed.flat(),
      'Name matching': byName(runs),
      'A hand-written rule': byRule(runs),
    };
    for (const [title, results] of Object.entries(rows)) {
      printRow(title, results);
      printIntervals(results);
    }
    printDetails(bySeed.flat());
  },
  models(seeds) {
    const methods = {
      'Boosted trees': METHOD,
      'Boosted stumps, an additive model': withLearner({ depth: 1, rounds: 60 }),
      'A random forest': withLearner({
        members: 100,
        rounds: 1,
        depth: 10,
        rate: 1,
        ridge: 0.05,
        tried: 0.2,
      }),
    };
    for (const [title, method] of Object.entries(methods))
      printRow(
        title,
        seeds.flatMap((seed) => crossValidate(runs, seed, method)),
      );
  },
  ablations(seeds) {
    const print = (title: string, method: Method, some = runs) =>
      printRow(
        title,
        seeds.flatMap((seed) => crossValidate(some, seed, method)),
      );
    print('The model', METHOD);
    print(
      'Names, times and reply sizes changed',
      METHOD,
      runs.map(({ recording }) => play(disguised(recording))),
    );
    print(
      'With reply sizes as features',
      withGroups((groups) => [...groups, 'replies']),
    );
    for (const group of ['growth', 'sizes', 'actions', 'files', 'shape'])
      print(
        `Without ${group}`,
        withGroups((groups) => groups.filter((each) => each !== group)),
      );
    const isAgent = ({ recording }: PlayedRun, homeMade?: true) =>
      recording.label === 'agent' && recording.homeMade === homeMade;
    for (const [title, homeMade] of [
      ['Real', undefined],
      ['Home-made', true],
    ] as const)
      printRow(
        `${title} agents all left out`,
        seeds.flatMap((seed) => leaveOut(runs, (run) => isAgent(run, homeMade), seed, METHOD)),
      );
  },
  'set-aside'() {
    const trials = leaveOut(corpus, isSetAside, DEFAULT_SEED, METHOD);
    printRow('Set aside', trials);
    printDetails(trials);
  },
};

program
  .addArgument(new Argument('[report]').choices(Object.keys(reports)).default('figures'))
  .option('--seeds <count>', 'for dealing the folds and for training', Number, 5)
  .parse();
console.log(`| | Macro-F1 | ${OUTCOMES.join(' | ')} | Agents in time | Others taken for agents |`);
reports[program.processedArgs[0]]?.(Array.from({ length: program.opts().seeds }, (_, index) => index + 1));
