import { distance } from 'fastest-levenshtein';

const MAX_WORD_LENGTH = 200;

/** Returns the candidate that `word` is most likely a typo of, if one is close enough. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  if (word.length > MAX_WORD_LENGTH) return undefined;
  const lower = word.toLowerCase();
  let best: string | undefined;
  let bestDistance = Math.min(4, Math.max(2, Math.floor(lower.length / 3)), lower.length - 1) + 1;
  let compared = 0;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - lower.length) >= bestDistance) continue;
    // A hint is not worth a long wait in a policy with thousands of names.
    if (++compared > 500) break;
    const candidateDistance = distance(lower, candidate.toLowerCase());
    if (candidateDistance < bestDistance) [best, bestDistance] = [candidate, candidateDistance];
  }
  return best;
}

/** Proposes the nearest candidate, or else names the first few after `introduction`. */
export function didYouMean(word: string, candidates: Iterable<string>, introduction: string): string {
  const all = [...candidates];
  const guess = nearest(word, all);
  if (guess !== undefined) return `did you mean "${guess}"?`;
  return `${introduction} ${all.slice(0, 20).join(', ')}${all.length > 20 ? ', ...' : ''}`;
}
