/**
 * The subset construction. Most nodes of a large policy have only literal edges, so a state lists
 * just the bytes that those name, and falls back on the state of its wildcard nodes for the rest.
 */
import { CompileError } from './error.js';
import { type ByteSet, emptyInfo, type Info, mergeInfo, type Node } from './nfa.js';

export const MAX_STATES = 400_000;
/** Nodes visited. Wildcards can multiply work without adding many states. */
const MAX_WORK = 10_000_000;

export interface State {
  bytes: number[];
  targets: State[];
  /** For any other byte: its target, or with `fallsBack` a state to ask instead. Absent means dead. */
  otherwise?: State;
  fallsBack: boolean;
  info?: Info;
  /** Set when the table is packed. */
  cell: number;
}

/** The nodes and all that they also reach, each once. Marking them is several times faster than a Set. */
export function closure(nodes: Node[]): Node[] {
  if (nodes.length === 1 && !nodes[0]?.also) return nodes;
  const reached: Node[] = [];
  const reach = (node: Node): void => {
    if (node.marked) return;
    node.marked = true;
    reached.push(node);
  };
  for (const node of nodes) reach(node);
  for (const node of reached) if (node.also) for (const other of node.also) reach(other);
  for (const node of reached) node.marked = false;
  return reached;
}

/** The same in any order, and small enough that V8 does not box it. */
function hashOf(nodes: Node[]): number {
  let hash = 0;
  for (const { id } of nodes) {
    const mixed = Math.imul(id + 1, 0x9e3779b1);
    hash = (hash + Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b)) | 0;
  }
  return hash >> 2;
}

function areSameSet(one: Node[], other: Node[]): boolean {
  if (one.length !== other.length) return false;
  for (const node of one) node.marked = true;
  const same = other.every(({ marked }) => marked);
  for (const node of one) node.marked = false;
  return same;
}

export function advance(nodes: Node[], byte: number): Node[] {
  const next: Node[] = [];
  for (const { bytes, targets, wild } of nodes) {
    const literal = bytes.indexOf(byte);
    if (literal >= 0) next.push(targets[literal] as Node);
    if (wild) for (const { set, target } of wild) if (set[byte]) next.push(target);
  }
  return closure(next);
}

function combinedInfo(nodes: Node[]): Info | undefined {
  let combined: Info | undefined;
  for (const { info } of nodes) {
    if (!info) continue;
    combined ??= emptyInfo();
    mergeInfo(combined, info);
  }
  return combined;
}

const EVERY_BYTE = Array.from({ length: 256 }, (_, byte) => byte);

function splitGroups(groups: number[][], set: ByteSet): number[][] {
  const parts: number[][] = [];
  for (const group of groups) {
    const inside: number[] = [];
    const outside: number[] = [];
    for (const byte of group) (set[byte] ? inside : outside).push(byte);
    if (inside.length > 0) parts.push(inside);
    if (outside.length > 0) parts.push(outside);
  }
  return parts;
}

interface Subset {
  state: State;
  nodes: Node[];
  /** Another with the same hash. */
  next?: Subset;
}

export class Dfa {
  readonly states: State[] = [];
  private readonly known = new Map<number, Subset>();
  private readonly unexpanded: Subset[] = [];
  private readonly setIds = new Map<ByteSet, number>();
  private readonly partitions = new Map<string, number[][]>();
  private work = 0;

  /** The state for these nodes, with every state that it leads to. Undefined is the dead state. */
  build(nodes: Node[]): State | undefined {
    const start = this.stateFor(closure(nodes));
    for (let next = this.unexpanded.pop(); next; next = this.unexpanded.pop())
      this.expand(next.state, next.nodes);
    return start;
  }

  private stateFor(nodes: Node[]): State | undefined {
    if (nodes.length === 0) return undefined;
    const hash = hashOf(nodes);
    const first = this.known.get(hash);
    for (let known = first; known; known = known.next) if (areSameSet(known.nodes, nodes)) return known.state;
    if (this.states.length === MAX_STATES) throw tooComplex();
    const state: State = {
      bytes: [],
      targets: [],
      otherwise: undefined,
      fallsBack: false,
      info: combinedInfo(nodes),
      cell: 0,
    };
    this.states.push(state);
    const subset = { state, nodes, next: first };
    this.known.set(hash, subset);
    this.unexpanded.push(subset);
    return state;
  }

  private target(nodes: Node[], byte: number): State | undefined {
    this.work += nodes.length + 8;
    if (this.work > MAX_WORK) throw tooComplex();
    return this.stateFor(advance(nodes, byte));
  }

  private expand(state: State, nodes: Node[]): void {
    const wild = nodes.filter((node) => node.wild);
    const fallsBack = wild.length > 0 && wild.length < nodes.length;
    for (const node of nodes) {
      if (fallsBack && node.wild) continue;
      for (const byte of node.bytes) {
        if (state.bytes.includes(byte)) continue;
        state.bytes.push(byte);
        state.targets.push(this.target(nodes, byte) as State);
      }
    }
    if (fallsBack) {
      state.fallsBack = true;
      // Not their closure: what they also reach is among the literal nodes.
      state.otherwise = this.stateFor(wild);
    } else if (wild.length > 0) {
      this.expandWild(state, nodes);
    }
  }

  /** The largest group of bytes becomes the default. The others get edges. */
  private expandWild(state: State, nodes: Node[]): void {
    const literal = new Set(state.bytes);
    for (const [index, group] of this.partition(nodes).entries()) {
      const sample = group.find((byte) => !literal.has(byte));
      if (sample === undefined) continue;
      const target = this.target(nodes, sample);
      if (index === 0) state.otherwise = target;
      if (target === state.otherwise) continue;
      this.work += group.length;
      for (const byte of group) {
        if (literal.has(byte)) continue;
        state.bytes.push(byte);
        state.targets.push(target ?? DEAD);
      }
    }
  }

  /** Groups the bytes that no wildcard edge of these nodes tells apart, largest group first. */
  private partition(nodes: Node[]): number[][] {
    const sets = [...new Set(nodes.flatMap(({ wild }) => (wild ?? []).map(({ set }) => set)))];
    for (const set of sets) if (!this.setIds.has(set)) this.setIds.set(set, this.setIds.size);
    const key = sets.map((set) => this.setIds.get(set)).join();
    let groups = this.partitions.get(key);
    if (!groups) {
      this.work += 256 * sets.length;
      groups = sets.reduce(splitGroups, [EVERY_BYTE]).sort((one, other) => other.length - one.length);
      this.partitions.set(key, groups);
    }
    return groups;
  }
}

/** Never packed, so its cell stays 0. */
const DEAD: State = { bytes: [], targets: [], fallsBack: false, cell: 0 };

function tooComplex(): CompileError {
  return new CompileError(
    `the policy's wildcards need more automaton states than the kernel's tables hold (${MAX_STATES}, or fewer ` +
      'where many patterns overlap). Use fewer patterns with `*` in the middle of a name or `**` in the middle of a path',
  );
}
