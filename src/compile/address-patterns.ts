/** Address entries as an automaton over a form byte, the address's bytes and the port's two. */
import type { AddressEntry, PortRange } from '../policy/model.js';
import type { Wire } from './gates.js';
import { ADDRESS_FORM } from './layout.js';
import { addHit, addWild, type ByteSet, byteSet, type Nfa, type Node } from './nfa.js';

type ByteRange = readonly [first: number, last: number];

function addressBytes({ network, prefixLength }: AddressEntry): ByteRange[] {
  return network.map((byte, index) => {
    const fixedBits = Math.min(8, Math.max(0, prefixLength - 8 * index));
    return [byte, byte | (0xff >> fixedBits)];
  });
}

/** A range of ports is at most three products of byte ranges: a ragged start, whole blocks, a ragged end. */
function portBytes({ first, last }: PortRange): ByteRange[][] {
  const products: ByteRange[][] = [];
  for (let port = first; port <= last; ) {
    const high = port >> 8;
    const wholeBlocks = (port & 0xff) === 0 ? (last + 1 - port) >> 8 : 0;
    const end = wholeBlocks > 0 ? port + (wholeBlocks << 8) - 1 : Math.min(last, port | 0xff);
    products.push([
      [high, end >> 8],
      [port & 0xff, end & 0xff],
    ]);
    port = end + 1;
  }
  return products;
}

export class AddressPatterns {
  readonly root: Node;
  private readonly sets = new Map<string, ByteSet>();

  constructor(private readonly nfa: Nfa) {
    this.root = nfa.node();
  }

  add(entry: AddressEntry, wire: Wire): void {
    const ipv4 = entry.network.length === 4;
    const address = this.follow(this.form(ipv4 ? 'ipv4' : 'ipv6'), addressBytes(entry));
    this.addPorts(address, entry.ports, wire);

    // Listening on the wildcard is listening on every address, and :: takes IPv4 as well.
    if (wire.forbids || entry.network.every((byte) => byte === 0)) {
      this.addPorts(this.form(ipv4 ? 'anyIpv4' : 'anyIpv6'), entry.ports, wire);
    }
    if (wire.forbids && ipv4) this.addPorts(this.form('anyIpv6'), entry.ports, wire);
  }

  private form(form: keyof typeof ADDRESS_FORM): Node {
    return this.nfa.onByte(this.root, ADDRESS_FORM[form]);
  }

  private addPorts(from: Node, ports: PortRange, wire: Wire): void {
    // The kernel collects a hit wherever it passes one.
    if (ports.first === 0 && ports.last === 0xffff) addHit(from, wire);
    else for (const product of portBytes(ports)) addHit(this.follow(from, product), wire);
  }

  private follow(from: Node, ranges: ByteRange[]): Node {
    return ranges.reduce((node, [first, last]) => {
      if (first === last) return this.nfa.onByte(node, first);
      const name = `${first}-${last}`;
      return this.nfa.child(node, name, (child) => addWild(node, this.set(name, first, last), child));
    }, from);
  }

  private set(name: string, first: number, last: number): ByteSet {
    const set = this.sets.get(name) ?? byteSet((byte) => byte >= first && byte <= last);
    this.sets.set(name, set);
    return set;
  }
}
