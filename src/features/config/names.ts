import type { Bytes } from '../../base/bytes.js';
import { matchesName } from '../../policy/glob-match.js';
import type { GlobToken } from '../../policy/model.js';

/** Undefined if the name has a wildcard. */
export function plainName(tokens: GlobToken[]): Bytes | undefined {
  const first = tokens[0];
  return tokens.length === 1 && first?.kind === 'text' ? first.text : undefined;
}

/** matchesName() with fast paths, since a search tries each of the catalogue's names on every entry. */
export function isNamed(tokens: GlobToken[], name: Bytes): boolean {
  const plain = plainName(tokens);
  if (plain !== undefined) return plain === name;
  for (const token of tokens) if (token.kind === 'text' && !name.includes(token.text)) return false;
  return matchesName(tokens, name);
}
