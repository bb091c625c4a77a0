/** Matches by keeping the set of positions reached so far, so nothing is ever tried twice. */
import type { Bytes } from '../base/bytes.js';
import type { GlobToken, Segment } from './model.js';

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

function endsOfClass(token: GlobToken & { kind: 'class' }, name: Bytes, start: number): number[] {
  if (start === name.length) return [];
  const byte = name.charCodeAt(start);
  if (byte < 0x80) return token.members.includes(name.charAt(start)) !== token.negated ? [start + 1] : [];
  if (!token.negated || byte < 0xc0) return [];
  let end = start + 1;
  while ((name.charCodeAt(end) & 0xc0) === 0x80) end++;
  return range(start + 1, end);
}

export function matchesName(tokens: GlobToken[], name: Bytes): boolean {
  let positions = [0];
  for (const token of tokens) {
    const [earliest] = positions;
    if (earliest === undefined) return false;
    if (token.kind === 'star') positions = range(earliest, name.length);
    else if (token.kind === 'class') positions = positions.flatMap((at) => endsOfClass(token, name, at));
    else
      positions = positions
        .filter((at) => name.startsWith(token.text, at))
        .map((at) => at + token.text.length);
  }
  return positions.includes(name.length);
}

/** Whether the segments match the first few names, or all of them: a path covers all beneath it. */
export function matchesPathOrAncestor(segments: Segment[], names: Bytes[]): boolean {
  let positions = [0];
  for (const segment of segments) {
    const [earliest] = positions;
    if (earliest === undefined) return false;
    positions =
      segment.kind === 'any-depth'
        ? range(earliest, names.length)
        : positions
            .filter((at) => at < names.length && matchesName(segment.tokens, names[at] ?? ''))
            .map((at) => at + 1);
  }
  return positions.length > 0;
}
