import type { Bytes } from '../../base/bytes.js';
import { matchesName } from '../../policy/glob-match.js';
import type { GlobToken } from '../../policy/model.js';

/** matchesName() with a fast path for plain names, which nearly all of the catalogue's are. */
export function isNamed(tokens: GlobToken[], name: Bytes): boolean {
  const [first] = tokens;
  return tokens.length === 1 && first?.kind === 'text' ? first.text === name : matchesName(tokens, name);
}
