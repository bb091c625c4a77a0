/**
 * Path entries as automata. The kernel feeds them a path as names that each end in a slash. Each `*` and `**`
 * forks an automaton for the rest of its patterns, so the table grows with the patterns' length alone.
 */
import { dirname } from 'node:path';
import type { Start } from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import type { GlobToken, PathEntry, Segment } from '../policy/model.js';
import { advance, closure, forksOf } from './dfa.js';
import type { Wire } from './gates.js';
import { addAlso, addFork, addHit, addWild, byteSet, infoOf, mergeInfo, type Nfa, type Node } from './nfa.js';
import { literalSegments } from './segments.js';

const SLASH = 0x2f;
const ONLY_SLASH = byteSet((byte) => byte === SLASH);
const NAME_BYTE = byteSet((byte) => byte !== SLASH);
const LEAD_BYTE = byteSet((byte) => byte >= 0xc0);
const CONTINUATION_BYTE = byteSet((byte) => byte >= 0x80 && byte < 0xc0);

const ANY_HOME: Segment[] = [...literalSegments('/home'), { kind: 'name', tokens: [{ kind: 'star' }] }];

export class PathPatterns {
  private readonly roots: Record<PathEntry['anchor'], Node>;
  /** The root of `~` entries that forbid. It is entered at every home, the neighbourhood's own included. */
  private readonly everyHome: Node;
  /** The union of the wires of all entries in `everyHome`. */
  private homeWire?: Wire;

  constructor(
    private readonly nfa: Nfa,
    private readonly homes: Bytes[],
  ) {
    this.roots = { root: nfa.node(), home: nfa.node(), workspace: nfa.node(), abstract: nfa.node() };
    this.everyHome = nfa.node();
  }

  add(entry: PathEntry, wire: Wire): void {
    this.nfa.entry = entry;
    const inEveryHome = entry.anchor === 'home' && wire.forbids;
    if (inEveryHome) {
      this.homeWire ??= { ...wire };
      this.homeWire.include |= wire.include;
      this.homeWire.except |= wire.except;
      this.homeWire.ruleGates |= wire.ruleGates;
    }
    const root = inEveryHome ? this.everyHome : this.roots[entry.anchor];
    addHit(this.follow(root, entry.segments, wire, entry.anchor === 'abstract'), wire);
  }

  /** The nodes that each automaton starts from. */
  finish(): Record<Exclude<Start, 'address'>, Node[]> {
    if (this.homeWire) {
      const elsewhere = this.homes.filter((home) => dirname(home) !== '/home');
      for (const home of [ANY_HOME, ...elsewhere.map(literalSegments)]) {
        addAlso(this.follow(this.roots.root, home, this.homeWire, false), this.everyHome);
      }
    }
    const { root, home, workspace, abstract } = this.roots;
    const ownHome = this.homeWire ? [home, this.everyHome] : [home];
    return {
      root: [root],
      home: ownHome,
      'above-home': ownHome.map((node) => this.above(node)),
      workspace: [workspace],
      'above-workspace': [this.above(workspace)],
      'git-directory': this.after(workspace, '.git/'),
      abstract: [abstract],
    };
  }

  /** The start for absolute paths where any directory may be a home. Undefined if no entry has a `~`. */
  withHomeAnywhere(): Node[] | undefined {
    if (!this.homeWire) return undefined;
    const start = this.nfa.node();
    addAlso(this.anyDepth(start), this.everyHome);
    return [this.roots.root, start];
  }

  /** Adds a pattern's nodes and returns the last. Each node between names notes that it may match deeper. */
  private follow(root: Node, segments: Segment[], wire: Wire, skipSlashes: boolean): Node {
    let node = root;
    let atAnyDepth = false;
    for (const [index, segment] of segments.entries()) {
      const info = infoOf(node);
      info.mayInclude |= wire.include;
      info.mayExcept |= wire.except;
      const floating = root === this.roots.root && atAnyDepth && index === 1;
      if (!floating) info.progress |= wire.include | wire.except;
      if (wire.forbids && !atAnyDepth) info.reserved |= wire.ruleGates;
      if (skipSlashes && !node.wild?.some(({ set }) => set === ONLY_SLASH)) addWild(node, ONLY_SLASH, node);

      node = segment.kind === 'name' ? this.name(node, segment.tokens, atAnyDepth) : this.anyDepth(node);
      atAnyDepth = segment.kind === 'any-depth';
    }
    return node;
  }

  private name(from: Node, tokens: GlobToken[], atAnyDepth: boolean): Node {
    if (tokens.every(({ kind }) => kind === 'star')) return this.nfa.onByte(this.anyName(from), SLASH);
    let node = from;
    for (const token of tokens) {
      // The `*` of `**/*.pem` is alive in every name, so a fork would only add to each path's cost.
      if (token.kind === 'star') node = this.star(node, atAnyDepth && node === from ? addAlso : addFork);
      else node = this.token(node, token);
    }
    return this.nfa.onByte(node, SLASH);
  }

  private star(from: Node, link: (from: Node, target: Node) => void): Node {
    return this.nfa.child(from, '*', (child) => {
      link(from, child);
      addWild(child, NAME_BYTE, child);
    });
  }

  /** A name is never empty, though an abstract socket's can have two slashes in a row. */
  private anyName(from: Node): Node {
    return this.nfa.child(from, 'name', (child) => {
      const start = this.nfa.node();
      addFork(from, start);
      addWild(start, NAME_BYTE, child);
      addWild(child, NAME_BYTE, child);
    });
  }

  private token(from: Node, token: Exclude<GlobToken, { kind: 'star' }>): Node {
    if (token.kind === 'text') {
      let node = from;
      for (let at = 0; at < token.text.length; at++) node = this.nfa.onByte(node, token.text.charCodeAt(at));
      return node;
    }
    return this.nfa.child(from, `[${token.negated}${token.members}`, (child) => {
      const listed = (byte: number): boolean => token.members.includes(String.fromCharCode(byte));
      addWild(
        from,
        byteSet((byte) => byte < 0x80 && byte !== SLASH && listed(byte) !== token.negated),
        child,
      );
      if (!token.negated) return;
      const wide = this.nfa.node();
      addWild(from, LEAD_BYTE, wide);
      addWild(wide, CONTINUATION_BYTE, wide);
      addAlso(wide, child);
    });
  }

  private anyDepth(from: Node): Node {
    return this.nfa.child(from, '**', (child) => {
      const skipping = this.nfa.node();
      addFork(from, child);
      addWild(child, NAME_BYTE, skipping);
      addWild(skipping, NAME_BYTE, skipping);
      addWild(skipping, ONLY_SLASH, child);
    });
  }

  /** The start for a directory above the anchor: nothing has matched yet, and every entry still can. */
  private above(anchor: Node): Node {
    const node = this.nfa.node();
    const info = infoOf(node);
    for (const below of withForks([anchor]).flat()) if (below.info) mergeInfo(info, below.info);
    info.mayInclude |= info.include;
    info.mayExcept |= info.except;
    info.progress = info.mayInclude | info.mayExcept;
    info.include = 0n;
    info.except = 0n;
    return node;
  }

  /** Returns a start that forks the automata as reading `text` leaves them, and has the hits on the way. */
  private after(from: Node, text: Bytes): Node[] {
    const start = this.nfa.node();
    let automata = withForks([from]);
    for (let at = 0; at < text.length; at++) {
      for (const { info } of automata.flat()) if (info) addHit(start, info);
      automata = automata.flatMap((nodes) => withForks(advance(nodes, text.charCodeAt(at))));
    }
    for (const nodes of automata) {
      const resumed = this.nfa.node();
      for (const node of nodes) addAlso(resumed, node);
      addFork(start, resumed);
    }
    return [start];
  }
}

/** Returns the nodes' own automaton and those that it forks, each as its set of nodes. */
function withForks(nodes: Node[]): Node[][] {
  const own = closure(nodes);
  return own.length === 0 ? [] : [own, ...forksOf(own).map((fork) => closure([fork]))];
}
