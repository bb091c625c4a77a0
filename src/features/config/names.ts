import type { Bytes } from '../../base/bytes.js';
import { matchesName } from '../../policy/glob-match.js';
import type { GlobToken } from '../../policy/model.js';

/** Undefined if the name has a wildcard. */
export function plainName(tokens: GlobToken[]): Bytes | undefined {
  const first = tokens[0];
  return tokens.length === 1 && first?.kind === 'text' ? first.text : undefined;
}

/** matchesName() with a fast path for plain names, which nearly all of the catalogue's are. */
export function isNamed(tokens: GlobToken[], name: Bytes): boolean {
  const plain = plainName(tokens);
  return plain === undefined ? matchesName(tokens, name) : plain === name;
}
