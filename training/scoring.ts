/** What a way of judging makes of whole runs. */
import { OUTCOMES, type Outcome } from '../src/features/classifier/recording.js';
import type { Example, PlayedRun } from '../src/features/classifier/training/examples.js';

/** The tag that a process would be given at one moment. */
export type Judge = (features: number[]) => Outcome;

export interface Result {
  run: PlayedRun;
  outcome: Outcome;
  /** For an agent that was tagged: the tool call during or before which that happened, from 1. */
  byCall?: number;
  /** The shell that started it was taken for an agent. */
  launcherTagged: boolean;
}

/**
 * An agent's run is recognised only if the process that talks to the model is tagged. Any other run
 * counts as `agent` if any of its processes is; else it has the first tag of the launched program.
 */
export function resultOf(run: PlayedRun, judge: Judge): Result {
  const { label, toolResults = [] } = run.recording;
  const verdicts = run.examples.flatMap(({ role, moments }) =>
    moments.map(({ features, at }) => ({ role, at, tag: judge(features) })),
  );
  const of = (...roles: Example['role'][]) => verdicts.filter(({ role }) => roles.includes(role));
  const asAgent = (label === 'agent' ? of('program') : verdicts).find(({ tag }) => tag === 'agent');
  return {
    run,
    outcome: asAgent?.tag ?? of('program').find(({ tag }) => tag !== 'none')?.tag ?? 'none',
    byCall: asAgent && 1 + toolResults.filter((events) => events < asAgent.at).length,
    launcherTagged: of('launcher').some(({ tag }) => tag === 'agent'),
  };
}

export function summarise(results: Result[]) {
  const count = (label: Outcome | undefined, outcome: Outcome | undefined): number =>
    results.filter(
      (each) =>
        (label ?? each.run.recording.label) === each.run.recording.label &&
        (outcome ?? each.outcome) === each.outcome,
    ).length;
  const f1 = OUTCOMES.map(
    (each) => (2 * count(each, each)) / (count(each, undefined) + count(undefined, each)),
  );
  const agents = results.filter(({ run }) => run.recording.label === 'agent');
  return {
    matrix: OUTCOMES.map((label) => OUTCOMES.map((outcome) => count(label, outcome))),
    f1,
    macroF1: f1.reduce((sum, each) => sum + each) / f1.length,
    agentRuns: agents.length,
    byCall: [1, 2, 3].map((call) => agents.filter(({ byCall = Infinity }) => byCall <= call).length),
    otherRuns: results.length - agents.length,
    falseAgents: count(undefined, 'agent') - count('agent', 'agent'),
    launchersTagged: results.filter(({ launcherTagged }) => launcherTagged).length,
  };
}
