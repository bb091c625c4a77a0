/** Says what work trees hold, and whether they are dirty. git runs only after a change time moves, and within a budget. */
import { setTimeout } from 'node:timers/promises';
import { BoundedMap } from '../../../base/bounded-map.js';
import type { Bytes } from '../../../base/bytes.js';
import { CLOCK_LAG_MS } from '../../../sys/change-times.js';
import { type Repository, readHead } from '../../../sys/git/head.js';
import type { Fact } from '../../../sys/plain-files.js';
import type { ChangeCounters } from './change-counters.js';
import { Evidence } from './evidence.js';
import { type Examination, examine, newestChange } from './examination.js';
import { Blobs } from './git-blobs.js';
import { MappedFiles } from './mapped-files.js';
import type { Answers } from './protocol.js';
import { TimeShare } from './time-share.js';

/** A late answer is as good as a prompt one if nothing has changed. This is half of the daemon's patience. */
const MAX_WAIT_MS = 30_000;
/** The cause of an unknown fact may pass with no change to any file, as a timeout does. */
const RETRY_MS = 10_000;
const MAX_WORK_TREES = 16;

type Content = Answers['content'];
type Check = Examination & { head: string | null; began: number; evidence: Evidence; mappedSince: number };

interface WorkTree {
  current: Promise<unknown>;
  /** A check that has not begun, and so can answer every question that comes meanwhile. */
  next?: Promise<Content>;
  last?: Check;
  mapped: MappedFiles;
}

function newestHead(repositories: Repository[]): number {
  return Math.max(0, ...repositories.map((repository) => readHead(repository).since));
}

function dirtinessOf(check: Check, repository: Repository): Fact<boolean> | undefined {
  const { dirt, since, mappedSince, submodules } = check;
  if (!dirt) return undefined;
  const changed = Math.max(dirt.length > 0 ? newestChange(dirt) : since, mappedSince);
  return { value: dirt.length > 0, since: Math.max(changed, newestHead([repository, ...submodules])) };
}

/** Committing changes no content, so the tree does not depend on the repository's own HEAD. */
function contentOf(check: Check, repository: Repository): Content {
  const { tree, submodules } = check;
  const since = Math.max(check.since, check.mappedSince, newestHead(submodules));
  return {
    dirty: dirtinessOf(check, repository),
    tree: tree === undefined ? undefined : { value: tree, since },
  };
}

async function stillHolds(check: Check, repository: Repository): Promise<boolean> {
  const { dirt, tree, evidence, submodules, began } = check;
  const head = readHead(repository);
  if (head.value !== check.head || (!(dirt && tree) && Date.now() > began + RETRY_MS)) return false;
  const doubtful = began - CLOCK_LAG_MS;
  return Math.max(head.since, newestHead(submodules)) < doubtful && evidence.isOlderThan(doubtful);
}

/** That a tree is still dirty takes only a few change times to see, so it is known even when time has run out. */
function lastingDirt({ last }: WorkTree, repository: Repository): Content {
  if (!last?.dirt?.length || last.head !== readHead(repository).value) return {};
  const dirty = dirtinessOf(last, repository);
  return dirty && dirty.since + CLOCK_LAG_MS < last.began ? { dirty } : {};
}

export class WorkTrees {
  private readonly trees = new BoundedMap<Bytes, WorkTree>(MAX_WORK_TREES);
  private readonly blobs = new Blobs();
  private readonly share = new TimeShare();

  constructor(
    private readonly blankGit: string,
    private readonly counters?: ChangeCounters,
  ) {}

  async describe(repository: Repository): Promise<Content> {
    const key = `${repository.workTree}\0${repository.own}`;
    const workTree = this.trees.get(key) ?? { current: Promise.resolve(), mapped: new MappedFiles() };
    this.trees.set(key, workTree);
    if (!workTree.next) {
      workTree.next = workTree.current.then(() => this.lookInTurn(workTree, { ...repository, since: 0 }));
      workTree.current = workTree.next.catch(() => {});
    }
    const { dirty, tree } = await workTree.next;
    const forDirectory = <Value>(fact?: Fact<Value>): Fact<Value> | undefined =>
      fact && { ...fact, since: Math.max(fact.since, repository.since) };
    return { dirty: forDirectory(dirty), tree: forDirectory(tree) };
  }

  private async lookInTurn(workTree: WorkTree, repository: Repository): Promise<Content> {
    const wait = this.share.waitMs;
    if (wait > 0 && wait <= MAX_WAIT_MS) await setTimeout(wait);
    workTree.next = undefined;
    if (wait > MAX_WAIT_MS) return lastingDirt(workTree, repository);
    return this.share.spend(async () => {
      if (!workTree.last || !(await stillHolds(workTree.last, repository)))
        workTree.last = await this.check(workTree, repository);
      return contentOf(workTree.last, repository);
    });
  }

  private async check(workTree: WorkTree, repository: Repository): Promise<Check> {
    const { blankGit, blobs, counters } = this;
    const { mapped } = workTree;
    const [began, head] = [Date.now(), readHead(repository).value];
    const evidence = new Evidence(counters, workTree.last?.evidence);
    const examination = await examine({ blankGit, blobs, mapped, evidence }, repository);
    evidence.forgetEarlier();
    return { ...examination, head, began, evidence, mappedSince: mapped.since };
  }
}
