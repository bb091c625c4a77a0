/** Address entries as an automaton over a form byte, the address's bytes and the port's two. */
import { ADDRESS_FORM } from '../abi/generated.js';
import type { AddressEntry, PortRange } from '../policy/model.js';
import type { Wire } from './gates.js';
import { addAlso, addHit, addWild, type ByteSet, byteSet, type Nfa, type Node } from './nfa.js';

type ByteRange = readonly [first: number, last: number];

function addressBytes({ network, prefixLength }: AddressEntry): ByteRange[] {
  return network.map((byte, index) => {
    const fixedBits = Math.min(8, Math.max(0, prefixLength - 8 * index));
    return [byte, byte | (0xff >> fixedBits)];
  });
}

/** Splits a port range into at most three pairs of byte ranges: ragged start, whole blocks, ragged end. */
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
  private readonly endings = new Map<string, Node>();
  private readonly sets = new Map<string, ByteSet>();

  constructor(private readonly nfa: Nfa) {
    this.root = nfa.node();
  }

  add(entry: AddressEntry, wire: Wire): void {
    const ipv4 = entry.network.length === 4;
    this.nfa.entry = entry;
    const bytes = addressBytes(entry);
    const fixed = Math.ceil(entry.prefixLength / 8);
    const network = this.follow(this.form(ipv4 ? 'ipv4' : 'ipv6'), bytes.slice(0, fixed));
    addAlso(network, this.ending(bytes.slice(fixed), entry.ports, wire));

    // Listening on the wildcard is listening on every address, and :: takes IPv4 as well.
    if (wire.forbids || entry.network.every((byte) => byte === 0)) {
      this.addPorts(this.form(ipv4 ? 'anyIpv4' : 'anyIpv6'), entry.ports, wire);
    }
    if (wire.forbids && ipv4) this.addPorts(this.form('anyIpv6'), entry.ports, wire);
  }

  /** Networks share the nodes for the rest of an address and its port, so each costs only its prefix. */
  private ending(anyBytes: ByteRange[], ports: PortRange, wire: Wire): Node {
    const key = [anyBytes.length, ports.first, ports.last, wire.include, wire.except].join();
    let start = this.endings.get(key);
    if (!start) {
      start = this.nfa.node();
      this.addPorts(this.follow(start, anyBytes), ports, wire);
      this.endings.set(key, start);
    }
    return start;
  }

  private form(form: keyof typeof ADDRESS_FORM): Node {
    return this.nfa.onByte(this.root, ADDRESS_FORM[form]);
  }

  private addPorts(from: Node, ports: PortRange, wire: Wire): void {
    // The kernel collects hits from every state that it passes, so "all ports" needs no port bytes.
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
