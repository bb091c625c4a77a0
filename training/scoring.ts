/** What a way of judging makes of whole runs. */
import { OUTCOMES, type Outcome } from '../src/features/classifier/recording.js';
import { DUE_BY_CALL } from '../src/features/classifier/training/examples.js';
import type { PlayedProgram, PlayedRun } from '../src/features/classifier/training/play.js';
import { seededRandom } from '../src/features/classifier/training/random.js';

/** The tag that a process would be given at one moment. */
export type Judge = (features: number[]) => Outcome;

export interface Result {
  run: PlayedRun;
  outcome: Outcome;
  /** For an agent that was tagged: the tool call during or before which that happened, from 1. */
  byCall?: number;
}

const RESAMPLES = 500;

/**
 * An agent's run is recognised only if the process that holds the conversation is tagged. Any other run counts
 * as `agent` if any of its processes is, the launching shell too; else it has its program's first tag.
 */
export function resultOf(run: PlayedRun, judge: Judge): Result {
  const { label, toolResults = [] } = run.recording;
  const verdicts = run.programs.flatMap(({ role, moments }) =>
    moments.map(({ features, at }) => ({ role, at, tag: judge(features) })),
  );
  const of = (role: PlayedProgram['role']) => verdicts.filter((each) => each.role === role);
  const asAgent = (label === 'agent' ? of('program') : verdicts).find(({ tag }) => tag === 'agent');
  return {
    run,
    outcome: asAgent?.tag ?? of('program').find(({ tag }) => tag !== 'none')?.tag ?? 'none',
    byCall: asAgent && 1 + toolResults.filter((events) => events < asAgent.at).length,
  };
}

export function summarise(results: Result[]) {
  const matrix = OUTCOMES.map((label) =>
    OUTCOMES.map(
      (outcome) =>
        results.filter((each) => each.run.recording.label === label && each.outcome === outcome).length,
    ),
  );
  const sum = (counts: (number | undefined)[]): number =>
    counts.reduce<number>((all, each) => all + (each ?? 0), 0);
  const f1 = matrix.map(
    (row, index) => (2 * (row[index] ?? 0)) / (sum(row) + sum(matrix.map((each) => each[index]))),
  );
  const present = f1.filter((_, index) => sum(matrix[index] ?? []) > 0);
  const agents = results.filter(({ run }) => run.recording.label === 'agent');
  return {
    matrix,
    f1,
    macroF1: sum(present) / present.length,
    agentRuns: agents.length,
    inTime: agents.filter(({ byCall = Infinity }) => byCall <= DUE_BY_CALL).length,
    otherRuns: results.length - agents.length,
    falseAgents: sum(matrix.slice(1).map(([asAgent]) => asAgent)),
  };
}
export type Summary = ReturnType<typeof summarise>;

/** A 95% interval, by drawing each label's families again with replacement, since a family's runs are alike. */
export function intervalsOf(results: Result[]): (measure: (summary: Summary) => number) => [number, number] {
  const random = seededRandom(1);
  const strata = OUTCOMES.map((label) => {
    const own = results.filter(({ run }) => run.recording.label === label);
    const families = new Set(own.map(({ run }) => run.recording.family));
    return [...families].map((family) => own.filter(({ run }) => run.recording.family === family));
  });
  const draws = Array.from({ length: RESAMPLES }, () =>
    summarise(strata.flatMap((all) => all.flatMap(() => all[Math.floor(random() * all.length)] ?? []))),
  );
  return (measure) => {
    const values = draws.map(measure).sort((one, other) => one - other);
    return [values[Math.floor(0.025 * RESAMPLES)] as number, values[Math.floor(0.975 * RESAMPLES)] as number];
  };
}
