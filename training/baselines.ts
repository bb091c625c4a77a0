/** What the model has to beat. */
import { FEATURES } from '../src/features/classifier/features.js';
import { OUTCOMES } from '../src/features/classifier/recording.js';
import type { PlayedRun } from '../src/features/classifier/training/examples.js';
import { type Result, resultOf, summarise } from './scoring.js';

/** A run gets the commonest label of the other families' runs of the same command. */
export function byName(runs: PlayedRun[]): Result[] {
  return runs.map((run) => {
    const { family, command } = run.recording;
    const namesakes = runs
      .map(({ recording }) => recording)
      .filter((each) => each.family !== family && each.command === command);
    const votes = (outcome: string): number => namesakes.filter(({ label }) => label === outcome).length;
    const outcome = OUTCOMES.reduceRight((best, each) => (votes(each) > votes(best) ? each : best));
    return { run, outcome, byCall: outcome === 'agent' ? 1 : undefined, launcherTagged: false };
  });
}

type Test = (features: number[]) => boolean;

function atLeast(name: string, measure: number): Test {
  const index = FEATURES.findIndex((feature) => feature.name === name);
  const least = FEATURES[index]?.scale(measure);
  if (least === undefined) throw new Error(`there is no feature "${name}"`);
  return (features) => (features[index] as number) >= least;
}

const startsShells = atLeast('programs started as a shell is, with -c', 1 / 8);
const turns = (count: number): Test => atLeast('times it started a program after a reply', count);

const RULES: [string, Test][] = [
  ['starts shells with -c', startsShells],
  ['starts a program after a reply', turns(1)],
  ['starts a program after a reply, twice', turns(2)],
  ['starts shells with -c, and a program after a reply', (each) => startsShells(each) && turns(1)(each)],
  ...[2, 4, 8, 16, 32].map((kB): [string, Test] => [
    `sends ${kB} kB or more before each program that it starts`,
    atLeast('least sent before starting a program, lately', kB * 1000),
  ]),
];

/** The rule is chosen with every run in view, which favours it. */
export function byBestRule(runs: PlayedRun[]): { rule: string; results: Result[] } {
  const tried = RULES.map(([rule, holds]) => ({
    rule,
    results: runs.map((run) => resultOf(run, (features) => (holds(features) ? 'agent' : 'none'))),
  }));
  const agentF1 = ({ results }: (typeof tried)[number]): number => summarise(results).f1[0] as number;
  return tried.reduce((best, each) => (agentF1(each) > agentF1(best) ? each : best));
}
