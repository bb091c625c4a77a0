/** Path entries as automata. The kernel feeds them a path as names that each end in a slash. */
import type { Bytes, GlobToken, PathEntry, Segment } from '../policy/model.js';

import { advance, closure } from './dfa.js';
import type { Wire } from './gates.js';
import type { Start } from './layout.js';
import { addAlso, addHit, addWild, byteSet, infoOf, mergeInfo, type Nfa, type Node } from './nfa.js';
import { literalSegments } from './segments.js';

const SLASH = 0x2f;
const ONLY_SLASH = byteSet((byte) => byte === SLASH);
const NAME_BYTE = byteSet((byte) => byte !== SLASH);
const LEAD_BYTE = byteSet((byte) => byte >= 0xc0);
const CONTINUATION_BYTE = byteSet((byte) => byte >= 0x80 && byte < 0xc0);

const ANY_HOME: Segment[] = [...literalSegments('/home'), { kind: 'name', tokens: [{ kind: 'star' }] }];

export class PathPatterns {
  private readonly roots: Record<PathEntry['anchor'], Node>;
  /** `~` where it forbids. It is entered at each of the host's homes, and at the neighbourhood's own. */
  private readonly everyHome: Node;
  /** All the entries in `everyHome` as one. */
  private homeWire?: Wire;

  constructor(
    private readonly nfa: Nfa,
    private readonly homes: Bytes[],
  ) {
    this.roots = { root: nfa.node(), home: nfa.node(), workspace: nfa.node(), abstract: nfa.node() };
    this.everyHome = nfa.node();
  }

  add(entry: PathEntry, wire: Wire): void {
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
      for (const home of [ANY_HOME, ...this.homes.map(literalSegments)]) {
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

  /** Each node between two names records that the entry can still end further down. */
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

      atAnyDepth = segment.kind === 'any-depth';
      node = segment.kind === 'name' ? this.name(node, segment.tokens) : this.anyDepth(node);
    }
    return node;
  }

  private name(from: Node, tokens: GlobToken[]): Node {
    let node = from;
    // A name is never empty, though an abstract socket's can have two slashes in a row.
    if (tokens.every(({ kind }) => kind === 'star')) {
      node = this.nfa.child(from, 'byte', (child) => addWild(from, NAME_BYTE, child));
    }
    for (const token of tokens) node = this.token(node, token);
    return this.nfa.onByte(node, SLASH);
  }

  private token(from: Node, token: GlobToken): Node {
    if (token.kind === 'text') {
      let node = from;
      for (let at = 0; at < token.text.length; at++) node = this.nfa.onByte(node, token.text.charCodeAt(at));
      return node;
    }
    if (token.kind === 'star') {
      return this.nfa.child(from, '*', (child) => {
        addAlso(from, child);
        addWild(child, NAME_BYTE, child);
      });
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
      addAlso(from, child);
      addWild(child, NAME_BYTE, skipping);
      addWild(skipping, NAME_BYTE, skipping);
      addWild(skipping, ONLY_SLASH, child);
    });
  }

  /** For a directory that holds the anchor: nothing has matched, and everything still can. */
  private above(anchor: Node): Node {
    const node = this.nfa.node();
    const info = infoOf(node);
    for (const below of closure([anchor])) if (below.info) mergeInfo(info, below.info);
    info.mayInclude |= info.include;
    info.mayExcept |= info.except;
    info.progress = info.mayInclude | info.mayExcept;
    info.include = 0n;
    info.except = 0n;
    return node;
  }

  /** Where reading `text` leads, with one more node that holds the hits on the way. */
  private after(from: Node, text: Bytes): Node[] {
    const passed = this.nfa.node();
    let nodes = closure([from]);
    for (let at = 0; at < text.length; at++) {
      for (const { info } of nodes) if (info) addHit(passed, info);
      nodes = advance(nodes, text.charCodeAt(at));
    }
    return [...nodes, passed];
  }
}
