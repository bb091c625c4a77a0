/** Finds the hosts that a credential file may have been sent to, so that no draft allows them. */
import { isLoopback, parseAddress } from '../../base/address.js';
import type { RecordedEvent, RecordedNeighbourhood } from '../../core/journal/record.js';

/** Returns the name that a look-up or connection asked for, as it was typed. */
export function nameAskedFor({ act, target }: RecordedEvent): string | undefined {
  // With the typed name allowed, the tries with a search domain appended are not denied either.
  if (act?.kind === 'lookup') return act.stems.find((stem) => stem.includes('.')) ?? target;
  if (act?.kind !== 'connect') return undefined;
  return (act.byAddress ? undefined : act.names[0]) ?? act.hostNames[0];
}

/** Identifies who is at the other end of a look-up or connection. On loopback, each port is someone else. */
export function peerOf(event: RecordedEvent): string | undefined {
  const { act } = event;
  if (act?.kind !== 'connect') return nameAskedFor(event);
  const isLocal = isLoopback(parseAddress(act.address) ?? [0, 0, 0, 0]);
  return isLocal ? `localhost:${act.port}` : (nameAskedFor(event) ?? act.address);
}

interface Process {
  /** When it first read a credential file, in milliseconds. */
  readAt: number;
  lastContactAt: number;
  hasChildren: boolean;
}

/** The processes of one outermost neighbourhood, by pid. */
type Tree = Map<number, Process>;

/**
 * A process that read a credential file may have sent it to any host that it used. If it used none
 * afterwards, as `cat` does not, or if it has children, it handed the contents on. Then every host that
 * its tree used later is suspect. Events are not quite in time order, so ask only after the last `note`.
 */
export class Leaks {
  private readonly outermost = new Map<number, number>();
  private readonly trees = new Map<number, Tree>();
  private readonly firstReads = new Map<Tree, { any: number; handedOn: number }>();

  introduce({ id, lineage }: RecordedNeighbourhood): void {
    this.outermost.set(id, lineage[0] ?? id);
  }

  note(event: RecordedEvent, touchesCredentials: boolean): void {
    const { pid, parentPid, time, verdict, act } = event;
    const tree = this.treeOf(event);
    if (parentPid !== null) processIn(tree, parentPid).hasChildren = true;
    if (verdict === 'denied') return;
    if (touchesCredentials && act?.kind === 'path' && act.verbs.includes('read')) {
      const reader = processIn(tree, pid);
      reader.readAt = Math.min(reader.readAt, time);
    } else if (act?.kind === 'connect' || act?.kind === 'lookup') {
      const sender = processIn(tree, pid);
      sender.lastContactAt = Math.max(sender.lastContactAt, time);
    }
  }

  mayHaveLeaked(event: RecordedEvent): boolean {
    const tree = this.treeOf(event);
    return Number.isFinite(tree.get(event.pid)?.readAt) || event.time >= this.firstReadsIn(tree).handedOn;
  }

  followsRead(event: RecordedEvent): boolean {
    return event.time >= this.firstReadsIn(this.treeOf(event)).any;
  }

  private treeOf({ neighbourhood }: RecordedEvent): Tree {
    const id = this.outermost.get(neighbourhood) ?? neighbourhood;
    const tree = this.trees.get(id) ?? new Map();
    this.trees.set(id, tree);
    return tree;
  }

  private firstReadsIn(tree: Tree): { any: number; handedOn: number } {
    const known = this.firstReads.get(tree);
    if (known) return known;
    const first = { any: Infinity, handedOn: Infinity };
    for (const { readAt, lastContactAt, hasChildren } of tree.values()) {
      first.any = Math.min(first.any, readAt);
      if (hasChildren || lastContactAt < readAt) first.handedOn = Math.min(first.handedOn, readAt);
    }
    this.firstReads.set(tree, first);
    return first;
  }
}

function processIn(tree: Tree, pid: number): Process {
  const process = tree.get(pid) ?? { readAt: Infinity, lastContactAt: -Infinity, hasChildren: false };
  tree.set(pid, process);
  return process;
}
