import type { Bytes } from '../base/bytes.js';
import type { Segment } from '../policy/model.js';

export function namesOf(path: Bytes): Bytes[] {
  return path.split('/').filter((name) => name !== '');
}

/** A path as a pattern in which no character is special. */
export function literalSegments(path: Bytes): Segment[] {
  return namesOf(path).map((text) => ({ kind: 'name', tokens: [{ kind: 'text', text }] }));
}
