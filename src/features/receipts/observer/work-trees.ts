/** Checks whether work trees are dirty. git runs only after a change time moves, and within a budget. */
import { setImmediate, setTimeout } from 'node:timers/promises';
import { BoundedMap } from '../../../base/bounded-map.js';
import type { Bytes } from '../../../base/bytes.js';
import { CLOCK_LAG_MS } from '../../../sys/change-times.js';
import { type Repository, readHead } from '../../../sys/git/head.js';
import { changeTime, type Fact } from '../../../sys/plain-files.js';
import { examine, type TreeState } from './git-dirty.js';

/** Checks take at most this share of the time, after a burst of up to BURST_MS. */
const SHARE = 0.05;
const BURST_MS = 5000;
const MAX_WAIT_MS = 5000;
const MAX_WORK_TREES = 16;
/** Yield after this many files, so that questions about HEAD are still answered. */
const FILES_AT_ONCE = 500;

interface WorkTree {
  current: Promise<unknown>;
  /** A check that has not begun, and so can answer every question that comes meanwhile. */
  next?: Promise<Fact<boolean>>;
  last?: TreeState & { head: string | null; began: number };
}

async function newestChange(paths: Bytes[]): Promise<number> {
  let newest = 0;
  for (const [index, path] of paths.entries()) {
    if (index % FILES_AT_ONCE === FILES_AT_ONCE - 1) await setImmediate();
    newest = Math.max(newest, changeTime(path));
  }
  return newest;
}

export class WorkTrees {
  private readonly trees = new BoundedMap<Bytes, WorkTree>(MAX_WORK_TREES);
  /** The moment at which the time spent so far is back within SHARE. */
  private evenAt = 0;

  constructor(private readonly blankGit: string) {}

  async isDirty(repository: Repository): Promise<Fact<boolean>> {
    const key = `${repository.workTree}\0${repository.own}`;
    const tree = this.trees.get(key) ?? { current: Promise.resolve() };
    this.trees.set(key, tree);
    if (!tree.next) {
      tree.next = tree.current.then(() => this.lookInTurn(tree, repository));
      tree.current = tree.next.catch(() => {});
    }
    const { value, since } = await tree.next;
    return { value, since: Math.max(since, repository.since) };
  }

  private async lookInTurn(tree: WorkTree, repository: Repository): Promise<Fact<boolean>> {
    const wait = this.evenAt - performance.now() - BURST_MS / SHARE;
    if (wait > 0 && wait <= MAX_WAIT_MS) await setTimeout(wait);
    tree.next = undefined;
    if (wait > MAX_WAIT_MS) throw new Error('out of time');
    const began = performance.now();
    try {
      return await this.look(tree, { ...repository, since: 0 });
    } finally {
      this.evenAt = Math.max(this.evenAt, began) + (performance.now() - began) / SHARE;
    }
  }

  /** Change times are read last: what had not changed by then was the same when git saw it. */
  private async look(tree: WorkTree, repository: Repository): Promise<Fact<boolean>> {
    const factOf = async ({ dirty, evidence }: TreeState): Promise<Fact<boolean>> => ({
      value: dirty,
      since: Math.max(await newestChange(evidence), readHead(repository).since),
    });
    const head = readHead(repository).value;
    if (tree.last?.head === head) {
      const fact = await factOf(tree.last);
      if (fact.since + CLOCK_LAG_MS < tree.last.began) return fact;
    }
    const began = Date.now();
    tree.last = { ...(await examine(this.blankGit, repository)), head, began };
    return factOf(tree.last);
  }
}
