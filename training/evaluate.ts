/** Leaves each family of programs out in turn, trains on the rest, and prints how its runs fare. */
import { program } from 'commander';
import { confidences, likeliestTag, type Model } from '../src/features/classifier/model.js';
import { OUTCOMES } from '../src/features/classifier/recording.js';
import { readCorpus } from '../src/features/classifier/training/corpus.js';
import { type PlayedRun, play } from '../src/features/classifier/training/examples.js';
import { DEFAULT_SEED, train } from '../src/features/classifier/training/train.js';
import { byBestRule, byName } from './baselines.js';
import { type Result, resultOf, summarise } from './scoring.js';

/** The policy's default, which no data had a part in. */
const THRESHOLD = 0.9;

const { seed } = program.option('--seed <number>', 'for training', Number, DEFAULT_SEED).parse().opts();
const runs = readCorpus().map(play);
const real = runs.filter(({ recording }) => !(recording.label === 'agent' && recording.homeMade));
const models = new Map<string, Model>();
for (const family of new Set(runs.map(({ recording }) => recording.family)))
  models.set(
    family,
    train(
      runs.filter(({ recording }) => recording.family !== family),
      { seed },
    ),
  );

function likeliest({ recording }: PlayedRun, features: number[]) {
  return likeliestTag(confidences(models.get(recording.family) as Model, features));
}

function heldOut(some: PlayedRun[]): Result[] {
  return some.map((run) =>
    resultOf(run, (features) => {
      const { tag, confidence } = likeliest(run, features);
      return confidence >= THRESHOLD ? tag : 'none';
    }),
  );
}

function print(title: string, results: Result[]): void {
  const { matrix, f1, macroF1, agentRuns, byCall, otherRuns, falseAgents, launchersTagged } =
    summarise(results);
  console.log(`\n${title}\n\n| Launched | ${OUTCOMES.join(' | ')} | F1 |`);
  for (const [index, row] of matrix.entries())
    console.log(`| ${OUTCOMES[index]} | ${row.join(' | ')} | ${f1[index]?.toFixed(2)} |`);
  console.log(
    `Macro-F1 ${macroF1.toFixed(3)}. Of ${agentRuns} agent runs, tagged by call 1, 2, 3: ${byCall.join(', ')}.`,
  );
  console.log(
    `Taken for an agent: ${falseAgents} of ${otherRuns} other runs, and ${launchersTagged} launching shells.`,
  );
}

function printMistakes(results: Result[]): void {
  const wrong = results.filter(
    ({ run, outcome, byCall = 0 }) => outcome !== run.recording.label || byCall > 3,
  );
  for (const { run, outcome, byCall } of wrong)
    console.log(
      `  ${run.recording.program}/${run.recording.run}: ${outcome}${byCall ? ` at call ${byCall}` : ''}`,
    );
}

/** How often a launched program's surest verdict was right. */
function printCalibration(): void {
  const surest = real.flatMap((run) => {
    const moments = run.examples.flatMap(({ role, moments }) => (role === 'program' ? moments : []));
    const verdicts = moments.map(({ features }) => likeliest(run, features));
    const best = verdicts.sort((one, other) => other.confidence - one.confidence)[0];
    return best ? { confidence: best.confidence, right: best.tag === run.recording.label } : [];
  });
  console.log('\n| Confidence | Runs | Right |');
  for (const [least, below] of [
    [0.1, 0.5],
    [0.5, 0.9],
    [0.9, 1.01],
  ] as const) {
    const within = surest.filter(({ confidence }) => confidence >= least && confidence < below);
    console.log(`| from ${least} | ${within.length} | ${within.filter(({ right }) => right).length} |`);
  }
}

const results = heldOut(real);
print(`The model, at the threshold ${THRESHOLD}`, results);
printMistakes(results);
printCalibration();
print('Name matching', byName(real));
const best = byBestRule(real);
print(`The best single rule: ${best.rule}`, best.results);
const homeMade = summarise(heldOut(runs.filter((run) => !real.includes(run))));
console.log(`\nHome-made agents: ${homeMade.byCall[2]} of ${homeMade.agentRuns} runs tagged by call 3.`);
