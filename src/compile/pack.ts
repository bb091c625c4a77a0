/** Lays states out in one array of cells, with the rows of sparse states interleaved. */
import type { State } from './dfa.js';
import { CompileError } from './error.js';
import { CELL_BYTES, HEAD, HEAD_DEFAULT, INFO_CELLS, NEXT_HAS_HITS, PAGE_CELLS } from './layout.js';
import type { Info } from './nfa.js';

/** 16 MB. */
const MAX_CELLS = 2 * 1024 * 1024;
/** A state's head and an edge for each byte. */
const ROW_CELLS = 257;
/** How far back from the end of the table a row is fitted into gaps. */
const SEARCH_CELLS = 2 * ROW_CELLS;

function infoWords(info: Info): bigint[] {
  return [info.include, info.except, info.mayInclude, info.mayExcept, info.progress, info.reserved];
}

/** Gives each state its cell, and returns the end of the table. */
function placeStates(states: State[], first: number): number {
  const taken = new Uint8Array(Math.min(MAX_CELLS, first + states.length * ROW_CELLS) + 2 * ROW_CELLS);
  let firstFree = first;
  let end = first;
  for (const state of states) {
    firstFree = taken.indexOf(0, Math.max(firstFree, end - SEARCH_CELLS));
    let cell = firstFree;
    while (!fits(taken, cell, state.bytes)) cell = taken.indexOf(0, cell + 1);
    if (cell >= MAX_CELLS)
      throw new CompileError(`the policy's tables are larger than ${(MAX_CELLS * CELL_BYTES) >> 20} MB`);
    state.cell = cell;
    taken[cell] = 1;
    end = Math.max(end, cell + 1);
    for (const byte of state.bytes) {
      taken[cell + 1 + byte] = 1;
      end = Math.max(end, cell + 2 + byte);
    }
  }
  return end;
}

function fits(taken: Uint8Array, cell: number, bytes: number[]): boolean {
  for (const byte of bytes) if (taken[cell + 1 + byte]) return false;
  return true;
}

function reference(state: State | undefined): number {
  if (!state) return 0;
  return state.info && (state.info.include || state.info.except) ? state.cell + NEXT_HAS_HITS : state.cell;
}

/** Page 0 is left empty for the header. Then come the infos, then the states. */
export function packStates(states: State[]): Buffer {
  const infos = new Map<string, { cell: number; words: bigint[] }>();
  let next = PAGE_CELLS;
  const infoCells = states.map(({ info }) => {
    if (!info) return 0;
    const words = infoWords(info);
    const key = words.join();
    let placed = infos.get(key);
    if (!placed) {
      // The kernel reads an info within one page.
      if ((next % PAGE_CELLS) + INFO_CELLS > PAGE_CELLS) next += PAGE_CELLS - (next % PAGE_CELLS);
      placed = { cell: next, words };
      infos.set(key, placed);
      next += INFO_CELLS;
    }
    return placed.cell;
  });

  const pages = Math.ceil((placeStates(states, next) + ROW_CELLS) / PAGE_CELLS);
  const cells = new Uint32Array(pages * PAGE_CELLS * 2);
  const wideCells = new BigUint64Array(cells.buffer);
  for (const { cell, words } of infos.values()) wideCells.set(words, cell);
  for (const [index, state] of states.entries()) {
    cells[2 * state.cell] = HEAD + (state.fallsBack ? 0 : HEAD_DEFAULT) + (infoCells[index] as number);
    cells[2 * state.cell + 1] = reference(state.otherwise);
    for (const [edge, byte] of state.bytes.entries()) {
      cells[2 * (state.cell + 1 + byte)] = state.cell;
      cells[2 * (state.cell + 1 + byte) + 1] = reference(state.targets[edge]);
    }
  }
  return Buffer.from(cells.buffer);
}
