/** Turns runs into what training reads, and keeps the corpus's examples in the one file that ships. */
import { readFileSync } from 'node:fs';
import { brotliDecompressSync } from 'node:zlib';
import { LEARNED_TAGS, type LearnedTag } from '../model.js';
import { type Moment, momentsOf, type PlayedRun, tellingMoments } from './play.js';

export const BUILT_IN_EXAMPLES = new URL('../../../../policies/classifier-examples.json.br', import.meta.url);

const MOMENTS_KEPT = 8;
/** An agent should be tagged by this tool call. */
export const DUE_BY_CALL = 3;

/** What one program of a run says about the tags. It says nothing of a tag in neither field. */
export interface Example {
  family: string;
  is?: LearnedTag;
  isNot: LearnedTag[];
  /** The features at each moment. */
  moments: number[][];
  /** How many of them came before the tag was due. */
  inTime: number;
}

export interface Examples {
  runs: number;
  examples: Example[];
}

/** Keeps a few moments, evenly spaced, with the first and the last. */
function thinned(moments: Moment[]): Moment[] {
  if (moments.length <= MOMENTS_KEPT) return moments;
  const spacing = (moments.length - 1) / (MOMENTS_KEPT - 1);
  return Array.from({ length: MOMENTS_KEPT }, (_, index) => moments[Math.round(index * spacing)] as Moment);
}

/** A label is about the launched program. Its helpers are no agents, but may be dev tools. */
export function examplesOf(run: PlayedRun): Example[] {
  const { label, family, toolResults } = run.recording;
  const dueAt = toolResults?.[DUE_BY_CALL - 1] ?? Infinity;
  function example(is: LearnedTag | undefined, isNot: LearnedTag[], all: Moment[]): Example[] {
    const isDecisive = ({ at, conversed }: Moment): boolean => (is ? at <= dueAt : conversed);
    const decisive = thinned(all.filter(isDecisive));
    const moments = [...decisive, ...thinned(all.filter((each) => !isDecisive(each)))].map(
      ({ features }) => features,
    );
    return moments.length > 0 ? [{ family, is, isNot, moments, inTime: Math.max(1, decisive.length) }] : [];
  }

  const others = LEARNED_TAGS.filter((tag) => tag !== label);
  const around = momentsOf(run, 'launcher', 'helper');
  const beside = example(undefined, label === 'browser' ? ['agent'] : ['agent', 'browser'], around);
  const notThese = example(undefined, others, momentsOf(run, 'program'));
  return [...(label === 'none' ? [] : example(label, [], tellingMoments(run))), ...notThese, ...beside];
}

export function readBuiltInExamples(): Examples {
  return JSON.parse(brotliDecompressSync(readFileSync(BUILT_IN_EXAMPLES)).toString());
}
