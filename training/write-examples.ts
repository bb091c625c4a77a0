/** Writes the examples that ship, from the corpus. */
import { writeFileSync } from 'node:fs';
import { brotliCompressSync, constants } from 'node:zlib';
import {
  BUILT_IN_EXAMPLES,
  type Examples,
  examplesOf,
} from '../src/features/classifier/training/examples.js';
import { play } from '../src/features/classifier/training/play.js';
import { readCorpus } from './corpus.js';

const runs = readCorpus().map(play);
const examples: Examples = { runs: runs.length, examples: runs.flatMap(examplesOf) };
const params = { [constants.BROTLI_PARAM_QUALITY]: 10 };
writeFileSync(BUILT_IN_EXAMPLES, brotliCompressSync(JSON.stringify(examples), { params }));
