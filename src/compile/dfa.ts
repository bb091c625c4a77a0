/**
 * The subset construction. Most nodes of a large policy have only literal edges, so a state lists
 * just the bytes that those name, and falls back on the state of its wildcard nodes for the rest.
 */
import { FIRST_FORK, LIVE_STATES } from '../abi/generated.js';
import { quote } from '../policy/diagnostics.js';
import { formatCount } from '../policy/limits.js';
import type { Entry } from '../policy/model.js';
import { CompileError } from './error.js';
import { type ByteSet, emptyInfo, type Info, mergeInfo, type Node } from './nfa.js';

export const MAX_STATES = 500_000;
/** A limit on NFA nodes visited, since wildcards can multiply work without adding many states. */
const MAX_WORK = 20_000_000;
/** A refusal names the patterns that occur most in this many of the last states. */
const BLAMED_STATES = 2000;

/** A state's number. State 0 is the dead state, from which nothing matches. */
export type State = number;

/** Returns the nodes and all that their `also` edges reach. Marking is several times faster than a Set. */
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

/** Returns the start of each automaton that the nodes fork, and of those that these fork at once. */
export function forksOf(nodes: Node[]): Node[] {
  if (!nodes.some(({ forks }) => forks)) return [];
  const found = new Set(nodes.flatMap(({ forks }) => forks ?? []));
  for (const start of found)
    for (const { forks } of closure([start])) for (const fork of forks ?? []) found.add(fork);
  return [...found];
}

/** The hash ignores the nodes' order, and is small enough that V8 does not box it. */
function hashOf(nodes: Node[]): number {
  let hash = 0;
  for (const { id } of nodes) {
    const mixed = Math.imul(id + 1, 0x9e3779b1);
    hash = (hash + Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b)) | 0;
  }
  return hash >> 2;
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

/**
 * The states are kept in columns, indexed by state. An object for each of 60,000 states would spend most
 * of the compile in the garbage collector.
 */
export class Dfa {
  /** A state's edges are those from `firstEdge` up to `endEdge` in these two arrays. Its forks come last. */
  readonly firstEdge = [0];
  readonly endEdge = [0];
  readonly edgeBytes: number[] = [];
  readonly edgeTargets: State[] = [];
  /** The target for a byte that has no edge or, if `fallsBack`, the state whose edges to try next. */
  readonly otherwise: State[] = [0];
  readonly fallsBack = [false];
  readonly infos: (Info | undefined)[] = [undefined];
  /** A state's NFA nodes run from the previous state's `endMember` up to its own. */
  private readonly members: Node[] = [];
  private readonly endMember = [0];
  private readonly byHash = new Map<number, State>();
  private readonly nextWithSameHash: State[] = [0];
  private readonly unexpanded: State[] = [];
  private readonly infosByNodes = new Map<string, Info>();
  private readonly setIds = new Map<ByteSet, number>();
  private readonly partitions = new Map<string, number[][]>();
  private work = 0;

  /** The number of states, not counting the dead state. */
  get size(): number {
    return this.infos.length - 1;
  }

  hasForks(state: State): boolean {
    const end = this.endEdge[state] as number;
    return end > (this.firstEdge[state] as number) && (this.edgeBytes[end - 1] as number) >= FIRST_FORK;
  }

  /** Returns the state for these nodes, having built every state that it leads to. */
  build(nodes: Node[]): State {
    const start = this.stateFor(closure(nodes));
    for (let next = this.unexpanded.pop(); next; next = this.unexpanded.pop()) this.expand(next);
    return start;
  }

  private nodesOf(state: State): Node[] {
    return this.members.slice(this.endMember[state - 1], this.endMember[state]);
  }

  private hasJustThese(state: State, nodes: Node[]): boolean {
    const own = this.nodesOf(state);
    if (own.length !== nodes.length) return false;
    for (const node of own) node.marked = true;
    const same = nodes.every(({ marked }) => marked);
    for (const node of own) node.marked = false;
    return same;
  }

  private stateFor(nodes: Node[]): State {
    if (nodes.length === 0) return 0;
    const hash = hashOf(nodes);
    const first = this.byHash.get(hash) ?? 0;
    for (let known = first; known; known = this.nextWithSameHash[known] as State)
      if (this.hasJustThese(known, nodes)) return known;
    if (this.size === MAX_STATES) throw this.tooComplex();
    const state = this.infos.push(this.combinedInfo(nodes)) - 1;
    for (const node of nodes) this.members.push(node);
    this.endMember.push(this.members.length);
    this.firstEdge.push(0);
    this.endEdge.push(0);
    this.otherwise.push(0);
    this.fallsBack.push(false);
    this.nextWithSameHash.push(first);
    this.byHash.set(hash, state);
    this.unexpanded.push(state);
    return state;
  }

  /** States whose info comes from the same nodes share one object. An entry may end as a fork starts. */
  private combinedInfo(nodes: Node[]): Info | undefined {
    let key = '';
    for (const { id, info, forks } of nodes) if (info || forks) key += `${id} `;
    if (key === '' || this.infosByNodes.has(key)) return this.infosByNodes.get(key);
    const combined = emptyInfo();
    for (const { info } of nodes) if (info) mergeInfo(combined, info);
    for (const { info } of closure(forksOf(nodes))) {
      combined.include |= info?.include ?? 0n;
      combined.except |= info?.except ?? 0n;
    }
    this.infosByNodes.set(key, combined);
    return combined;
  }

  private target(nodes: Node[], byte: number): State {
    this.work += nodes.length + 8;
    if (this.work > MAX_WORK) throw this.tooComplex();
    return this.stateFor(advance(nodes, byte));
  }

  private expand(state: State): void {
    const nodes = this.nodesOf(state);
    const wild = nodes.filter((node) => node.wild);
    const fallsBack = wild.length > 0 && wild.length < nodes.length;
    const first = this.edgeBytes.length;
    for (const node of nodes) {
      if (fallsBack && node.wild) continue;
      for (const byte of node.bytes) {
        if (this.edgeBytes.includes(byte, first)) continue;
        this.edgeBytes.push(byte);
        this.edgeTargets.push(this.target(nodes, byte));
      }
    }
    if (fallsBack) {
      this.fallsBack[state] = true;
      // No closure is taken: the nodes that `wild` also reaches are among the literal ones.
      this.otherwise[state] = this.stateFor(wild);
    } else if (wild.length > 0) {
      this.expandWild(state, nodes, new Set(this.edgeBytes.slice(first)));
    }
    const forks = forksOf(nodes);
    if (forks.length >= LIVE_STATES) throw tooComplex(forks);
    for (const [index, fork] of forks.entries()) {
      this.edgeBytes.push(FIRST_FORK + index);
      this.edgeTargets.push(this.stateFor(closure([fork])));
    }
    this.firstEdge[state] = first;
    this.endEdge[state] = this.edgeBytes.length;
  }

  /** The largest group of bytes becomes the default. The others get edges. */
  private expandWild(state: State, nodes: Node[], literal: Set<number>): void {
    for (const [index, group] of this.partition(nodes).entries()) {
      const sample = group.find((byte) => !literal.has(byte));
      if (sample === undefined) continue;
      const target = this.target(nodes, sample);
      if (index === 0) this.otherwise[state] = target;
      if (target === this.otherwise[state]) continue;
      this.work += group.length;
      for (const byte of group) {
        if (literal.has(byte)) continue;
        this.edgeBytes.push(byte);
        this.edgeTargets.push(target);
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

  private tooComplex(): CompileError {
    return tooComplex(this.members.slice(this.endMember.at(-BLAMED_STATES)));
  }
}

function tooComplex(nodes: Node[]): CompileError {
  const counts = new Map<Entry, number>();
  for (const { entry } of nodes) if (entry) counts.set(entry, (counts.get(entry) ?? 0) + 1);
  const ranked = [...counts].sort(([, one], [, other]) => other - one);
  const entries = ranked.flatMap(([entry, count]) => (2 * count >= (ranked[0]?.[1] ?? 0) ? [entry] : []));
  const named = [...new Set(entries.map(({ text }) => quote(text)))].slice(0, 3).join(', ');
  return new CompileError(
    `the wildcards of ${named} overlap in more ways than the kernel's tables hold ` +
      `(${formatCount(MAX_STATES)} states). Use fewer \`?\` and \`[]\` after a \`*\``,
    { entries },
  );
}
