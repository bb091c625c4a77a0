/** Proves that one set of members covers another. "No" may only mean that no proof was found. */
import type { Entry, EntryList, Member, PortRange } from '../model.js';
import { ALL_PORTS } from '../read/network-entry.js';

interface Union {
  entries: Entry[];
  keys: Set<string>;
  /** Lists with exceptions or a lapse, which cannot be flattened into `entries`. */
  reduced: EntryList[];
}

function portsKey({ first, last }: PortRange): string {
  return `${first}-${last}`;
}

/** The entry's own key, then those of some entries that plainly cover it. */
function* keysCovering(entry: Entry): Generator<string> {
  if (entry.kind === 'path') {
    const steps = entry.segments.map((segment) => JSON.stringify(segment));
    for (let length = steps.length; length >= 0; length--)
      yield `${entry.anchor}/${steps.slice(0, length).join()}`;
    if (entry.anchor !== 'abstract') yield 'root/';
    return;
  }
  for (const ports of [portsKey(entry.ports), portsKey(ALL_PORTS)]) {
    if (entry.kind === 'address') {
      yield `${entry.network}/${entry.prefixLength} ${ports}`;
      yield `${entry.network.map(() => 0)}/0 ${ports}`;
      continue;
    }
    const name = entry.beneath ? `*.${entry.name}` : entry.name;
    yield `${name} ${ports}`;
    for (let dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1))
      yield `*${name.slice(dot)} ${ports}`;
  }
}

/** Both sides must have the same polarity (forbidding or permitting), or hold no `~`. */
export class SubsetProver {
  private readonly unions = new Map<Member[] | Member, Union>();
  private readonly proofs = new Map<Union, Map<Union, boolean>>();

  /** Once `budget` members have been looked at, every answer is "no". */
  constructor(private budget: number) {}

  within(inner: Member[], outer: Member[]): boolean {
    if (this.budget < 0) return false;
    const [small, large] = [this.unionOf(inner), this.unionOf(outer)];
    if (this.budget < 0) return false;
    const proofs = this.proofs.get(small) ?? new Map<Union, boolean>();
    this.proofs.set(small, proofs);
    const proved =
      proofs.get(large) ??
      (small.entries.every((entry) => this.holds(large, entry)) &&
        small.reduced.every((list) => this.listWithin(list, large, outer)));
    proofs.set(large, proved);
    return proved;
  }

  private holds({ keys }: Union, entry: Entry): boolean {
    for (const key of keysCovering(entry)) {
      this.budget -= 1 + (key.length >> 8);
      if (this.budget < 0) return false;
      if (keys.has(key)) return true;
    }
    return false;
  }

  private listWithin(list: EntryList, { reduced }: Union, outer: Member[]): boolean {
    if (reduced.includes(list)) return true;
    const namesake = reduced.find((other) => other.name === list.name && !other.lapse);
    if (
      namesake &&
      this.within(list.include, namesake.include) &&
      this.within(namesake.except, list.except)
    ) {
      return true;
    }
    return this.within(list.include, outer);
  }

  private unionOf(members: Member[]): Union {
    // Many rules name one list, each in an array of its own.
    const identity = (members.length === 1 && members[0]) || members;
    const known = this.unions.get(identity);
    if (known) return known;
    const union: Union = { entries: [], keys: new Set(), reduced: [] };
    const pending = new Set(members);
    for (const member of pending) {
      if (--this.budget < 0) break;
      if (member.kind !== 'list') {
        const [key = ''] = keysCovering(member);
        union.entries.push(member);
        union.keys.add(key);
      } else if (member.except.length > 0 || member.lapse) union.reduced.push(member);
      else for (const included of member.include) pending.add(included);
    }
    this.unions.set(identity, union);
    return union;
  }
}
