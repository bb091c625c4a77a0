import { readdirSync, readFileSync } from 'node:fs';
import { decodeRecordings, type Recording } from '../recording.js';

export const CORPUS = new URL('../../../../training/corpus/', import.meta.url);

/** The recordings that ship with agentguard. */
export function readCorpus(): Recording[] {
  return readdirSync(CORPUS)
    .sort()
    .flatMap((file) => decodeRecordings(readFileSync(new URL(file, CORPUS), 'utf8'), file));
}
