/** Reads a compiled table from its bytes alone, the way bpf/lsm/automaton.h and path_findings.h do. */
import {
  ADDRESS_FORM,
  CELL_BYTES,
  CELL_INDEX,
  DEAD_STATE,
  HEAD_DEFAULT,
  HEADER,
  INFO_CELLS,
  KERNEL_VERBS,
  type KernelVerb,
  NEXT_HAS_HITS,
  PAGE_CELLS,
  STARTS,
  type Start,
} from '../../src/compile/layout.js';
import { unmapAddress } from '../../src/policy/address.js';
import type { Bytes, Places } from '../../src/policy/model.js';

export class Finding {
  include = 0n;
  except = 0n;
  mayInclude = 0n;
  mayExcept = 0n;
  progress = 0n;
  reserved = 0n;
  states: number[] = [];
}

function spell(path: Bytes): Bytes {
  return path === '/' ? '' : `${path.slice(1)}/`;
}

export class TableReader {
  constructor(private readonly table: Buffer) {}

  gates(field: 'outside' | 'byName' | 'silent'): bigint {
    return this.table.readBigUInt64LE(HEADER[field]);
  }

  verb(verb: KernelVerb): bigint {
    return this.table.readBigUInt64LE(HEADER.verbs + 8 * KERNEL_VERBS.indexOf(verb));
  }

  path(names: Bytes[], places: Places): Finding {
    const finding = new Finding();
    for (const name of names.map(spell)) {
      const from = (anchor: Bytes | undefined, start: Start, above: Start) => {
        if (anchor === undefined) return;
        if (name.startsWith(spell(anchor))) this.run(finding, start, name.slice(spell(anchor).length));
        else if (spell(anchor).startsWith(name)) this.run(finding, above, '');
      };
      this.run(finding, 'root', name);
      from(places.ownHome, 'home', 'above-home');
      from(places.workspace, 'workspace', 'above-workspace');
      from(places.gitDirectory, 'git-directory', 'above-workspace');
    }
    return finding;
  }

  /** For an automaton whose start is not in a policy's header. */
  pathFrom(start: number, path: Bytes): Finding {
    return this.runFrom(new Finding(), start, spell(path));
  }

  abstract(name: Bytes): Finding {
    return this.run(new Finding(), 'abstract', `${name}/`);
  }

  endpoint(written: number[], port: number, listening: boolean): Finding {
    const address = unmapAddress(written);
    const ipv4 = address.length === 4;
    const bytes =
      listening && address.every((byte) => byte === 0)
        ? [ipv4 ? ADDRESS_FORM.anyIpv4 : ADDRESS_FORM.anyIpv6]
        : [ipv4 ? ADDRESS_FORM.ipv4 : ADDRESS_FORM.ipv6, ...address];
    return this.run(new Finding(), 'address', String.fromCharCode(...bytes, port >> 8, port & 0xff));
  }

  /** The gates that hold for the target, for all beneath it, and for anything beneath it. */
  settle(finding: Finding): { holds: bigint; always: bigint; maybe: bigint } {
    const here = { include: finding.include | this.gates('outside'), except: finding.except };
    const everywhere = { ...here };
    const somewhere = { include: here.include | finding.mayInclude, except: here.except | finding.mayExcept };
    const sides = [
      [here, here],
      [everywhere, somewhere],
      [somewhere, everywhere],
    ];
    for (const { list, include, except } of this.nestedLists()) {
      for (const [inputs, against] of sides) {
        if (!(list & inputs.include & ~against.except)) continue;
        inputs.include |= include;
        inputs.except |= except;
      }
    }
    const [holds, always, maybe] = sides.map(([inputs, against]) => inputs.include & ~against.except);
    return { holds, always, maybe };
  }

  /** changed_beneath() in bpf/lsm/file_rules.h. */
  changedBeneath(from: Finding, to: Finding): bigint {
    const [before, after] = [this.settle(from), this.settle(to)];
    const settled = ~(before.maybe | after.maybe) | (before.always & after.always);
    let changed = (from.include ^ to.include) | (from.except ^ to.except);
    if (from.states.toSorted().join() !== to.states.toSorted().join()) changed |= from.progress | to.progress;
    for (const { list, include, except } of this.nestedLists()) {
      if (list & changed & ~settled) changed |= include | except;
    }
    return changed & ~settled;
  }

  private nestedLists() {
    return Array.from({ length: this.table.readUInt16LE(HEADER.nestedLists) }, (_, index) => ({
      list: 1n << BigInt(index),
      include: this.table.readBigUInt64LE(HEADER.feeds + 16 * index),
      except: this.table.readBigUInt64LE(HEADER.feeds + 16 * index + 8),
    }));
  }

  private cell(index: number) {
    const at = index * CELL_BYTES;
    return { owner: this.table.readUInt32LE(at), next: this.table.readUInt32LE(at + 4) };
  }

  private info(state: number): bigint[] | undefined {
    const first = this.cell(state).owner & CELL_INDEX;
    if (state === DEAD_STATE || !first) return undefined;
    if ((first % PAGE_CELLS) + INFO_CELLS > PAGE_CELLS) throw new Error('an info crosses a page');
    return Array.from({ length: INFO_CELLS }, (_, at) =>
      this.table.readBigUInt64LE((first + at) * CELL_BYTES),
    );
  }

  private next(from: number, byte: number): number {
    for (let hop = 0, state = from; hop < 2; hop++) {
      const edge = this.cell(state + 1 + byte);
      if (edge.owner === state) return edge.next;
      const head = this.cell(state);
      if (head.owner & HEAD_DEFAULT) return head.next;
      state = head.next & CELL_INDEX;
    }
    throw new Error('a state falls back twice');
  }

  private run(finding: Finding, start: Start, bytes: Bytes): Finding {
    return this.runFrom(finding, this.table.readUInt32LE(HEADER.starts + 4 * STARTS.indexOf(start)), bytes);
  }

  private runFrom(finding: Finding, start: number, bytes: Bytes): Finding {
    let state = start;
    const collectHits = () => {
      const [include = 0n, except = 0n] = this.info(state) ?? [];
      finding.include |= include;
      finding.except |= except;
    };
    collectHits();
    for (let at = 0; at < bytes.length && state !== DEAD_STATE; at++) {
      const next = this.next(state, bytes.charCodeAt(at));
      state = next & CELL_INDEX;
      if (next & NEXT_HAS_HITS) collectHits();
    }
    const info = this.info(state);
    if (!info) return finding;
    finding.mayInclude |= info[2];
    finding.mayExcept |= info[3];
    finding.progress |= info[4];
    finding.reserved |= info[5];
    finding.states.push(state);
    return finding;
  }
}
