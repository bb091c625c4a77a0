/** Each lapse gets its own automata, so that lapses add no states to the ones that every check walks. */
import {
  LAPSE,
  LAPSE_NEEDS,
  MAX_LAPSES,
  PATH_STARTS,
  STARTS,
  type Start,
  TABLE_HEADER,
} from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import { needsOf } from '../policy/lapses.js';
import type { PathEntry } from '../policy/model.js';
import type { Dfa, State } from './dfa.js';
import type { Wire } from './gates.js';
import type { Nfa } from './nfa.js';
import { PathPatterns } from './path-patterns.js';

export interface CompiledLapse<Position> {
  needs: bigint[];
  /** In the order of STARTS. */
  starts: Position[];
}

export class LapsePatterns {
  private readonly byFacts = new Map<string, PathPatterns>();

  constructor(
    private readonly nfa: Nfa,
    private readonly homes: Bytes[],
  ) {}

  add(lapse: string, entry: PathEntry, wire: Wire): void {
    const patterns = this.byFacts.get(lapse) ?? new PathPatterns(this.nfa, this.homes);
    this.byFacts.set(lapse, patterns);
    patterns.add(entry, wire);
  }

  build(dfa: Dfa): CompiledLapse<State>[] {
    return [...this.byFacts].map(([lapse, patterns]) => {
      const nodes = patterns.finish();
      const starts = STARTS.slice(0, PATH_STARTS) as Exclude<Start, 'address'>[];
      return { needs: needsOf(lapse), starts: starts.map((start) => dfa.build(nodes[start])) };
    });
  }
}

/** Only built-in lists have lapses, so a user's policy cannot exceed these limits. */
export function writeLapses(table: Buffer, lapses: CompiledLapse<number>[]): void {
  if (lapses.length > MAX_LAPSES || lapses.some(({ needs }) => needs.length > LAPSE_NEEDS))
    throw new Error("the built-in lists have more lapses than a table's header holds");
  table.writeUInt32LE(lapses.length, TABLE_HEADER.lapse_count);
  for (const [index, { needs, starts }] of lapses.entries()) {
    const offset = TABLE_HEADER.lapses + index * LAPSE.sizeof;
    for (const [at, mask] of needs.entries()) table.writeBigUInt64LE(mask, offset + LAPSE.needs + 8 * at);
    for (const [at, cell] of starts.entries()) table.writeUInt32LE(cell, offset + LAPSE.starts + 4 * at);
  }
}
