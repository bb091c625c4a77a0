/** A nondeterministic automaton over bytes, grown as a trie so that entries share their beginnings. */
import { formatCount } from '../policy/limits.js';
import type { Entry } from '../policy/model.js';
import { CompileError } from './error.js';
import type { Feed, Gates } from './gate-masks.js';

/** Bounds the trie, and with it the time to refuse a policy that is too large. */
export const MAX_NODES = 400_000;

/** Whether each byte is in the set. */
export type ByteSet = Uint8Array;

export function byteSet(has: (byte: number) => boolean): ByteSet {
  return Uint8Array.from({ length: 256 }, (_, byte) => (has(byte) ? 1 : 0));
}

/** What reaching a node says about the gates: `struct state_info`. */
export interface Info extends Feed {
  mayInclude: Gates;
  mayExcept: Gates;
  progress: Gates;
  reserved: Gates;
}

export function emptyInfo(): Info {
  return { include: 0n, except: 0n, mayInclude: 0n, mayExcept: 0n, progress: 0n, reserved: 0n };
}

export function mergeInfo(into: Info, from: Info): void {
  into.include |= from.include;
  into.except |= from.except;
  into.mayInclude |= from.mayInclude;
  into.mayExcept |= from.mayExcept;
  into.progress |= from.progress;
  into.reserved |= from.reserved;
}

export interface Node {
  id: number;
  /** Edges on one byte, as pairs of byte and node. Most nodes have one, so this is not a Map. */
  bytes: number[];
  targets: Node[];
  /** Edges on a set of bytes. */
  wild?: { set: ByteSet; target: Node }[];
  /** Nodes that are reached whenever this one is. */
  also?: Node[];
  /** The same, but each starts an automaton of its own, whose states do not multiply with this one's. */
  forks?: Node[];
  /** The first entry that needed this node. */
  entry?: Entry;
  /** Children by the wildcard that leads to them, so that the trie shares those too. */
  children?: Map<string, Node>;
  info?: Info;
  /** Scratch for set operations, and false between them. */
  marked: boolean;
}

export class Nfa {
  /** The entry that is being added. */
  entry?: Entry;
  private count = 0;

  node(): Node {
    if (this.count === MAX_NODES) {
      throw new CompileError(
        `the policy's paths and addresses have more than ${formatCount(MAX_NODES)} bytes, counting a shared ` +
          'beginning once. List directories and networks, not their members',
        { entries: this.entry && [this.entry] },
      );
    }
    return {
      id: this.count++,
      bytes: [],
      targets: [],
      wild: undefined,
      also: undefined,
      forks: undefined,
      entry: this.entry,
      info: undefined,
      marked: false,
    };
  }

  onByte(from: Node, byte: number): Node {
    const known = from.targets[from.bytes.indexOf(byte)];
    if (known) return known;
    const target = this.node();
    from.bytes.push(byte);
    from.targets.push(target);
    return target;
  }

  /** Returns the child under the key `name`. If it is new, `link` adds the edges from its parent. */
  child(from: Node, name: string, link: (child: Node) => void): Node {
    from.children ??= new Map();
    let child = from.children.get(name);
    if (!child) {
      child = this.node();
      from.children.set(name, child);
      link(child);
    }
    return child;
  }
}

export function addWild(from: Node, set: ByteSet, target: Node): void {
  from.wild ??= [];
  from.wild.push({ set, target });
}

export function addAlso(from: Node, target: Node): void {
  from.also ??= [];
  if (!from.also.includes(target)) from.also.push(target);
}

export function addFork(from: Node, target: Node): void {
  from.forks ??= [];
  from.forks.push(target);
}

export function infoOf(node: Node): Info {
  node.info ??= emptyInfo();
  return node.info;
}

export function addHit(node: Node, feed: Feed): void {
  const info = infoOf(node);
  info.include |= feed.include;
  info.except |= feed.except;
}
