/** Reads a compiled table from its bytes alone, the way bpf/lsm/core/automaton.h and path_coverage.h do. */

import {
  ADDRESS_FORM,
  KERNEL_VERBS,
  type KernelVerb,
  LAPSE,
  LAPSE_NEEDS,
  STARTS,
  type Start,
  TABLE_HEADER,
} from '../../src/abi/generated.js';
import { unmapAddress } from '../../src/base/address.js';
import type { Bytes } from '../../src/base/bytes.js';
import { Automata } from '../../src/compile/automata.js';
import type { Places } from '../../src/policy/model.js';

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
  private readonly automata: Automata;

  constructor(private readonly table: Buffer) {
    this.automata = new Automata(table);
  }

  gates(field: 'outside' | 'by_name' | 'silent'): bigint {
    return this.table.readBigUInt64LE(TABLE_HEADER[field]);
  }

  verb(verb: KernelVerb): bigint {
    return this.table.readBigUInt64LE(TABLE_HEADER.verbs + 8 * KERNEL_VERBS.indexOf(verb));
  }

  path(names: Bytes[], places: Places, starts: number = TABLE_HEADER.starts): Finding {
    const finding = new Finding();
    for (const name of names.map(spell)) {
      const from = (anchor: Bytes | undefined, start: Start, above: Start) => {
        if (anchor === undefined) return;
        if (name.startsWith(spell(anchor)))
          this.run(finding, start, name.slice(spell(anchor).length), starts);
        else if (spell(anchor).startsWith(name)) this.run(finding, above, '', starts);
      };
      this.run(finding, 'root', name, starts);
      from(places.ownHome, 'home', 'above-home');
      from(places.workspace, 'workspace', 'above-workspace');
      from(places.gitDirectory, 'git-directory', 'above-workspace');
    }
    return finding;
  }

  /** lift() in bpf/lsm/files/lapses.h. */
  lifted(names: Bytes[], places: Places, facts: bigint): Finding {
    const finding = this.path(names, places);
    for (let number = 0; number < this.table.readUInt32LE(TABLE_HEADER.lapse_count); number++) {
      const lapse = TABLE_HEADER.lapses + number * LAPSE.sizeof;
      const needs = Array.from({ length: LAPSE_NEEDS }, (_, at) =>
        this.table.readBigUInt64LE(lapse + 8 * at),
      );
      if (needs.some((choices) => choices && !(choices & facts))) continue;
      const { include, except } = this.path(names, places, lapse + LAPSE.starts);
      finding.except |= except & ~include;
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

  /** changed_beneath() in bpf/lsm/files/move_rules.h. */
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
    return Array.from({ length: this.table.readUInt16LE(TABLE_HEADER.nested_lists) }, (_, index) => ({
      list: 1n << BigInt(index),
      include: this.table.readBigUInt64LE(TABLE_HEADER.feeds + 16 * index),
      except: this.table.readBigUInt64LE(TABLE_HEADER.feeds + 16 * index + 8),
    }));
  }

  private run(finding: Finding, start: Start, bytes: Bytes, starts: number = TABLE_HEADER.starts): Finding {
    return this.runFrom(finding, this.table.readUInt32LE(starts + 4 * STARTS.indexOf(start)), bytes);
  }

  private runFrom(finding: Finding, start: number, bytes: Bytes): Finding {
    this.automata.run(finding, start, bytes);
    finding.mayInclude = this.automata.atEnd(finding, 'may_include');
    finding.mayExcept = this.automata.atEnd(finding, 'may_except');
    finding.progress = this.automata.atEnd(finding, 'progress');
    finding.reserved = this.automata.atEnd(finding, 'reserved');
    return finding;
  }
}
