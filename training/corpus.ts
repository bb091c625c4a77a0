/** The recorded runs, in one compressed file of recordings. */
import { readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { brotliCompressSync, brotliDecompressSync } from 'node:zlib';
import { decodeRecordings, encodeRecording, type Recording } from '../src/features/classifier/recording.js';
import type { Scenario } from './scenario.js';
import { readTrace, type Trace } from './traces.js';

const CORPUS = new URL('corpus.jsonl.br', import.meta.url);

export function readCorpus(): Recording[] {
  return decodeRecordings(brotliDecompressSync(readFileSync(CORPUS)).toString(), 'the corpus');
}

function lineOf({ program, name, family = program, label, homeMade }: Scenario, trace: Trace): string {
  // The launching shell's own start is the harness's doing.
  const events = trace.events.filter(({ pid }) => pid !== trace.shell);
  const toolResults = trace.toolResultsAt?.map((at) => events.filter(({ time }) => time < at).length);
  const command = basename(trace.command);
  return encodeRecording(
    { label, program, run: name, command, family, homeMade, toolResults, events },
    trace.shell,
  );
}

/** Replaces the corpus by the scenarios that have a trace. */
export function writeCorpus(scenarios: Scenario[]): void {
  const lines = scenarios.flatMap((scenario) => {
    const trace = readTrace(scenario);
    return trace ? `${lineOf(scenario, trace)}\n` : [];
  });
  writeFileSync(CORPUS, brotliCompressSync(lines.join('')));
}
