/** Writes training/corpus/ from the traces, one file for each program. A program that lacks one keeps its file. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { encodeRecording } from '../src/features/classifier/recording.js';
import { CORPUS } from '../src/features/classifier/training/corpus.js';
import type { Scenario } from './scenario.js';
import { readTrace, type Trace } from './traces.js';

function lineOf({ program, name, family = program, label, homeMade }: Scenario, trace: Trace): string {
  // The launching shell's own start is the harness's doing.
  const events = trace.events.filter(({ pid }) => pid !== trace.shell);
  const toolResults = trace.toolResultsAt?.map((at) => events.filter(({ time }) => time < at).length);
  const command = basename(trace.command[0] ?? '');
  return encodeRecording(
    { label, program, run: name, command, family, homeMade, toolResults, events },
    trace.shell,
  );
}

export function writeCorpus(scenarios: Scenario[]): void {
  mkdirSync(CORPUS, { recursive: true });
  for (const program of new Set(scenarios.map((each) => each.program))) {
    const lines = scenarios.flatMap((scenario) => {
      const trace = scenario.program === program ? readTrace(scenario) : undefined;
      return trace ? `${lineOf(scenario, trace)}\n` : [];
    });
    if (lines.length > 0) writeFileSync(new URL(`${program}.jsonl`, CORPUS), lines.join(''));
  }
}
