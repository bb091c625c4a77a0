import { matchesName } from '../policy/glob-match.js';
import type { Bytes, GlobToken } from '../policy/model.js';

/** Nearly all of the catalogue's names are plain, and each is tried on every name in a directory. */
export function isNamed(tokens: GlobToken[], name: Bytes): boolean {
  const [first] = tokens;
  return tokens.length === 1 && first?.kind === 'text' ? first.text === name : matchesName(tokens, name);
}
