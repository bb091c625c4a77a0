/**
 * Runs a compiled table as bpf/lsm/automaton.h and path_findings.h do. The reference evaluator would take
 * minutes over a day's record, and knows nothing of renames.
 */
import type { CompiledPolicy } from '../compile/compile.js';
import {
  ADDRESS_FORM,
  CELL_INDEX,
  DEAD_STATE,
  type Feed,
  type Gates,
  HEAD_DEFAULT,
  HEADER,
  NEXT_HAS_HITS,
  STARTS,
  type Start,
} from '../compile/layout.js';
import type { Bytes, Places } from '../policy/model.js';

/** The entries that a target matched, and the states in which the automata stopped. */
export interface Finding extends Feed {
  states: number[];
}

/** What the rules say of all that could lie beneath a target. */
export interface Outlook {
  always: Gates;
  maybe: Gates;
  progress: Gates;
  reserved: Gates;
}

/** The fields of `struct state_info`. */
const INFO = { include: 0, except: 1, mayInclude: 2, mayExcept: 3, progress: 4, reserved: 5 } as const;

function withSlash(path: Bytes): Bytes {
  return path === '/' ? path : `${path}/`;
}

export class Automaton {
  /** The table twice over: as the halves of its cells, and as gates. */
  private readonly words: Int32Array;
  private readonly masks: BigUint64Array;
  private readonly starts: Record<Start, number>;
  private readonly lists: (Feed & { list: Gates })[];

  constructor(private readonly compiled: CompiledPolicy) {
    const { table, gates, nestedLists } = compiled;
    const { buffer } = new Uint8Array(table);
    this.words = new Int32Array(buffer);
    this.masks = new BigUint64Array(buffer);
    this.starts = Object.fromEntries(
      STARTS.map((start, index) => [start, table.readUInt32LE(HEADER.starts + 4 * index)]),
    ) as never;
    this.lists = gates
      .slice(0, nestedLists)
      .map(({ feeds }, index) => ({ ...feeds, list: 1n << BigInt(index) }));
  }

  path(names: Bytes[], { ownHome, workspace, gitDirectory }: Omit<Places, 'homes'>): Finding {
    const finding: Finding = { include: 0n, except: 0n, states: [] };
    for (const name of names) {
      const path = withSlash(name);
      this.run(finding, 'root', path, 1);
      this.runFrom(finding, path, ownHome, 'home', 'above-home');
      this.runFrom(finding, path, workspace, 'workspace', 'above-workspace');
      this.runFrom(finding, path, gitDirectory, 'git-directory', 'above-workspace');
    }
    return finding;
  }

  abstract(name: Bytes): Finding {
    return this.run({ include: 0n, except: 0n, states: [] }, 'abstract', `${name}/`, 0);
  }

  endpoint(address: number[], port: number, listening: boolean): Finding {
    const ipv4 = address.length === 4;
    const host =
      listening && address.every((byte) => byte === 0)
        ? [ipv4 ? ADDRESS_FORM.anyIpv4 : ADDRESS_FORM.anyIpv6]
        : [ipv4 ? ADDRESS_FORM.ipv4 : ADDRESS_FORM.ipv6, ...address];
    const bytes = String.fromCharCode(...host, port >> 8, port & 0xff);
    return this.run({ include: 0n, except: 0n, states: [] }, 'address', bytes, 0);
  }

  /** The rules that hold for the target itself. */
  holds(finding: Finding): Gates {
    let include = finding.include | this.compiled.outside;
    let { except } = finding;
    for (const feed of finding.include ? this.lists : []) {
      if (!(feed.list & include & ~except)) continue;
      include |= feed.include;
      except |= feed.except;
    }
    return include & ~except;
  }

  outlook(finding: Finding): Outlook {
    const atEnd = (field: keyof typeof INFO): Gates =>
      finding.states.reduce((gates, state) => gates | this.info(state, field), 0n);
    const everywhere = { include: finding.include | this.compiled.outside, except: finding.except };
    const somewhere = {
      include: everywhere.include | atEnd('mayInclude'),
      except: everywhere.except | atEnd('mayExcept'),
    };
    for (const feed of this.lists) {
      for (const [inputs, against] of [
        [everywhere, somewhere],
        [somewhere, everywhere],
      ] as const) {
        if (!(feed.list & inputs.include & ~against.except)) continue;
        inputs.include |= feed.include;
        inputs.except |= feed.except;
      }
    }
    return {
      always: everywhere.include & ~somewhere.except,
      maybe: somewhere.include & ~everywhere.except,
      progress: atEnd('progress'),
      reserved: atEnd('reserved'),
    };
  }

  /** The rules that could judge something inside a directory differently once it has moved. */
  changedBeneath(from: Finding, to: Finding): Gates {
    const [before, after] = [this.outlook(from), this.outlook(to)];
    const settled = ~(before.maybe | after.maybe) | (before.always & after.always);
    let changed = (from.include ^ to.include) | (from.except ^ to.except);
    if (from.states.toSorted().join() !== to.states.toSorted().join())
      changed |= before.progress | after.progress;
    for (const { list, include, except } of this.lists)
      if (list & changed & ~settled) changed |= include | except;
    return changed & ~settled;
  }

  private runFrom(
    finding: Finding,
    path: Bytes,
    anchor: Bytes | undefined,
    start: Start,
    above: Start,
  ): void {
    if (anchor === undefined || (this.starts[start] === DEAD_STATE && this.starts[above] === DEAD_STATE))
      return;
    const prefix = withSlash(anchor);
    if (path.startsWith(prefix)) this.run(finding, start, path, prefix.length);
    else if (prefix.startsWith(path)) this.run(finding, above, '', 0);
  }

  private run(finding: Finding, start: Start, bytes: Bytes, offset: number): Finding {
    let state = this.starts[start];
    if (state !== DEAD_STATE) this.collectHits(finding, state);
    for (let at = offset; at < bytes.length && state !== DEAD_STATE; at++) {
      const next = this.next(state, bytes.charCodeAt(at));
      state = next & CELL_INDEX;
      if (next & NEXT_HAS_HITS) this.collectHits(finding, state);
    }
    if (state !== DEAD_STATE && this.owner(state) & CELL_INDEX) finding.states.push(state);
    return finding;
  }

  private next(from: number, byte: number): number {
    for (let hop = 0, state = from; hop < 2; hop++) {
      const edge = state + 1 + byte;
      if (this.owner(edge) === state) return this.target(edge);
      if (this.owner(state) & HEAD_DEFAULT) return this.target(state);
      state = this.target(state) & CELL_INDEX;
    }
    return DEAD_STATE;
  }

  private collectHits(finding: Finding, state: number): void {
    finding.include |= this.info(state, 'include');
    finding.except |= this.info(state, 'except');
  }

  private info(state: number, field: keyof typeof INFO): Gates {
    const first = this.owner(state) & CELL_INDEX;
    return first ? (this.masks[first + INFO[field]] as Gates) : 0n;
  }

  private owner(cell: number): number {
    return this.words[2 * cell] as number;
  }

  private target(cell: number): number {
    return this.words[2 * cell + 1] as number;
  }
}
