/** Lays states out in one array of cells, with the rows of sparse states interleaved. */
import {
  CELL_BYTES,
  FIRST_FORK,
  HEAD,
  HEAD_DEFAULT,
  INFO_CELLS,
  LIVE_STATES,
  NEXT_FORKS,
  NEXT_HAS_HITS,
  PAGE_CELLS,
} from '../abi/generated.js';
import type { Dfa, State } from './dfa.js';
import { CompileError } from './error.js';
import type { Info } from './nfa.js';

/** 16 MB. */
const MAX_CELLS = 2 * 1024 * 1024;
/** A state's head, an edge for each byte, and its forks. */
const ROW_CELLS = 1 + FIRST_FORK + LIVE_STATES;
/** How far back from the end of the table a row is fitted into gaps. */
const SEARCH_CELLS = 2 * ROW_CELLS;

function infoWords(info: Info): bigint[] {
  return [info.include, info.except, info.mayInclude, info.mayExcept, info.progress, info.reserved];
}

function bytesOf(dfa: Dfa, state: State): number[] {
  return dfa.edgeBytes.slice(dfa.firstEdge[state], dfa.endEdge[state]);
}

/** Returns each state's cell, and the end of the table. */
function placeStates(dfa: Dfa, first: number): { cells: number[]; end: number } {
  const taken = new Uint8Array(Math.min(MAX_CELLS, first + dfa.size * ROW_CELLS) + 2 * ROW_CELLS);
  const cells = [0];
  let firstFree = first;
  let end = first;
  for (let state = 1; state <= dfa.size; state++) {
    const bytes = bytesOf(dfa, state);
    firstFree = taken.indexOf(0, Math.max(firstFree, end - SEARCH_CELLS));
    let cell = firstFree;
    while (!fits(taken, cell, bytes)) cell = taken.indexOf(0, cell + 1);
    if (cell >= MAX_CELLS)
      throw new CompileError(`the policy's tables are larger than ${(MAX_CELLS * CELL_BYTES) >> 20} MB`);
    cells.push(cell);
    taken[cell] = 1;
    end = Math.max(end, cell + 1);
    for (const byte of bytes) {
      taken[cell + 1 + byte] = 1;
      end = Math.max(end, cell + 2 + byte);
    }
  }
  return { cells, end };
}

function fits(taken: Uint8Array, cell: number, bytes: number[]): boolean {
  for (const byte of bytes) if (taken[cell + 1 + byte]) return false;
  return true;
}

/** Returns each info's cell, and the first cell after them. Equal infos share a cell. */
function placeInfos(dfa: Dfa): { cells: Map<Info | undefined, number>; end: number } {
  const cells = new Map<Info | undefined, number>();
  const byWords = new Map<string, number>();
  let end = PAGE_CELLS;
  for (const info of dfa.infos) {
    if (!info || cells.has(info)) continue;
    const key = infoWords(info).join();
    if (!byWords.has(key)) {
      // The kernel reads an info within one page.
      if ((end % PAGE_CELLS) + INFO_CELLS > PAGE_CELLS) end += PAGE_CELLS - (end % PAGE_CELLS);
      byWords.set(key, end);
      end += INFO_CELLS;
    }
    cells.set(info, byWords.get(key) as number);
  }
  return { cells, end };
}

/** Page 0 is left empty for the header. Then come the infos, then the states. */
export function packStates(dfa: Dfa): { table: Buffer; cellOf(state?: State): number } {
  const infos = placeInfos(dfa);
  const { cells, end } = placeStates(dfa, infos.end);
  const cellOf = (state: State = 0): number => cells[state] as number;
  const reference = (state: State = 0): number => {
    const info = dfa.infos[state];
    const hits = info && (info.include || info.except) ? NEXT_HAS_HITS : 0;
    return cellOf(state) + hits + (dfa.hasForks(state) ? NEXT_FORKS : 0);
  };

  const words = new Uint32Array(Math.ceil((end + ROW_CELLS) / PAGE_CELLS) * PAGE_CELLS * 2);
  const wideWords = new BigUint64Array(words.buffer);
  for (const [info, cell] of infos.cells) wideWords.set(infoWords(info as Info), cell);
  for (let state = 1; state <= dfa.size; state++) {
    const cell = cellOf(state);
    words[2 * cell] =
      HEAD + (dfa.fallsBack[state] ? 0 : HEAD_DEFAULT) + (infos.cells.get(dfa.infos[state]) ?? 0);
    words[2 * cell + 1] = reference(dfa.otherwise[state]);
    for (let edge = dfa.firstEdge[state] as number; edge < (dfa.endEdge[state] as number); edge++) {
      const at = 2 * (cell + 1 + (dfa.edgeBytes[edge] as number));
      words[at] = cell;
      words[at + 1] = reference(dfa.edgeTargets[edge]);
    }
  }
  return { table: Buffer.from(words.buffer), cellOf };
}
