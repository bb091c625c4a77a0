/** Trains without some families of programs, and judges their runs. */
import { confidences, likeliestTag, type Model } from '../src/features/classifier/model.js';
import { OUTCOMES } from '../src/features/classifier/recording.js';
import { examplesOf } from '../src/features/classifier/training/examples.js';
import { momentsOf, type PlayedRun } from '../src/features/classifier/training/play.js';
import { seededRandom, shuffled } from '../src/features/classifier/training/random.js';
import { type Method, train } from '../src/features/classifier/training/train.js';
import { DEFAULT_THRESHOLDS } from '../src/policy/read/load.js';
import { type Result, resultOf } from './scoring.js';

const FOLDS = 5;

export interface Trial extends Result {
  /** The program's surest verdict. */
  surest?: ReturnType<typeof likeliestTag>;
}

function trialOf(run: PlayedRun, model: Model): Trial {
  const verdictOn = (features: number[]) => likeliestTag(confidences(model, features));
  const verdicts = momentsOf(run, 'program').map(({ features }) => verdictOn(features));
  const result = resultOf(run, (features) => {
    const { tag, confidence } = verdictOn(features);
    return confidence >= DEFAULT_THRESHOLDS[tag] ? tag : 'none';
  });
  return { ...result, surest: verdicts.sort((one, other) => other.confidence - one.confidence)[0] };
}

/** Judges the runs that `isUnseen` picks, by a model trained and calibrated on the others. */
export function leaveOut(
  runs: PlayedRun[],
  isUnseen: (run: PlayedRun) => boolean,
  seed: number,
  method: Method,
): Trial[] {
  const model = train(runs.filter((run) => !isUnseen(run)).flatMap(examplesOf), { seed, method });
  return runs.filter(isUnseen).map((run) => trialOf(run, model));
}

/** Deals each label's families into folds, and leaves each fold out in turn. */
export function crossValidate(runs: PlayedRun[], seed: number, method: Method): Trial[] {
  const random = seededRandom(seed);
  const families = OUTCOMES.flatMap((label) =>
    shuffled(
      new Set(runs.flatMap(({ recording }) => (recording.label === label ? recording.family : []))),
      random,
    ),
  );
  return Array.from({ length: FOLDS }, (_, fold) =>
    leaveOut(runs, ({ recording }) => families.indexOf(recording.family) % FOLDS === fold, seed, method),
  ).flat();
}
