/** What the model has to beat. */
import { FEATURE_INDEXES, FEATURES } from '../src/features/classifier/features.js';
import { OUTCOMES } from '../src/features/classifier/recording.js';
import type { PlayedRun } from '../src/features/classifier/training/play.js';
import { type Result, resultOf } from './scoring.js';

/** A run gets the commonest label of the other families' runs of the same command. */
export function byName(runs: PlayedRun[]): Result[] {
  return runs.map((run) => {
    const { family, command } = run.recording;
    const namesakes = runs
      .map(({ recording }) => recording)
      .filter((each) => each.family !== family && each.command === command);
    const votes = (outcome: string): number => namesakes.filter(({ label }) => label === outcome).length;
    const outcome = OUTCOMES.reduceRight((best, each) => (votes(each) > votes(best) ? each : best));
    return { run, outcome, byCall: outcome === 'agent' ? 1 : undefined };
  });
}

function atLeast(name: string, measure: number): (features: number[]) => boolean {
  const index = FEATURE_INDEXES.get(name) ?? -1;
  const least = FEATURES[index]?.scale(measure);
  if (least === undefined) throw new Error(`there is no feature "${name}"`);
  return (features) => (features[index] as number) >= least;
}

const converses = atLeast('requests in a row that grew after it acted on a reply', 2);
const hasHelpers = atLeast('programs started with extra pipes or sockets', 2);
const makesCode = atLeast('files of code or its products created by it or beneath it', 1);

/** One test for each tag, written before any figure was seen. */
export function byRule(runs: PlayedRun[]): Result[] {
  return runs.map((run) =>
    resultOf(run, (features) => {
      if (converses(features)) return 'agent';
      if (hasHelpers(features)) return 'browser';
      return makesCode(features) ? 'dev tool' : 'none';
    }),
  );
}
