/**
 * Fills in the facts that are read from files, after the exec. Each answer says since when it has
 * held, by the change times of all that was read, and counts only for an exec that came later.
 */
import { BoundedMap } from '../../base/bounded-map.js';
import { type Bytes, fromBytes } from '../../base/bytes.js';
import { CLOCK_LAG_MS } from '../../sys/change-times.js';
import type { Fact } from '../../sys/plain-files.js';
import { isWithin } from '../../sys/real-path.js';
import type { Exec, ExecGroup } from './assembler.js';
import { directoryOf, invokedPath, type Origin } from './draft.js';
import { Observers } from './observer/client.js';
import type { Answers, Question, Reach } from './observer/protocol.js';
import { type Field, PROVENANCES, type Provenance, type Receipt, setUnknown } from './receipt.js';
import type { FileIdentity } from './ring.js';

const MAX_REMEMBERED_FILES = 4096;
const MAX_PATH_BYTES = 4096;
/** An agent's own program can be hundreds of megabytes, and is hashed just as the agent starts. */
const LARGE_FILE_BYTES = 16 << 20;
/** An exec's time is converted from another clock, and can be this much early. */
const EXEC_TIME_ERROR_MS = 2;

type Asked = Map<string, Promise<unknown>>;

function learn<Name extends Field>(receipt: Receipt, field: Name, value: Receipt[Name]): void {
  receipt[field] = value;
  setUnknown(receipt, field, false);
}

function learnForAll<Name extends Field>(execs: Exec[], field: Name, value: Receipt[Name]): void {
  for (const { receipt } of execs) learn(receipt, field, value);
}

/**
 * Returns the time that the program must outlive for a fact to count, if the fact dates from just before the
 * exec, as in `git commit && npm test`. Change times lag, so the change may have come just after the exec.
 * But no later command can have made it while the program still ran. git itself may have, so it gets no such fact.
 */
function mustOutlive({ since }: Fact<unknown>, { exe }: Receipt, time: number): number {
  const isRecent = since < time + EXEC_TIME_ERROR_MS && !/\/git(?:-[^/]*)?$/.test(exe ?? '/git');
  return isRecent ? since + CLOCK_LAG_MS : Number.POSITIVE_INFINITY;
}

function learnFact<Name extends Field>(
  execs: Exec[],
  field: Name,
  fact: Fact<Receipt[Name]> | undefined,
): void {
  if (!fact) return;
  for (const exec of execs) {
    const { receipt, time } = exec;
    if (fact.since + CLOCK_LAG_MS < time) learn(receipt, field, fact.value);
    // A program often makes the tree dirty itself, as soon as it starts.
    else if (fact.value !== true) {
      const until = mustOutlive(fact, receipt, time);
      exec.atEnd ??= [];
      exec.atEnd.push(() => Date.parse(receipt.end ?? '') > until && learn(receipt, field, fact.value));
    }
  }
}

/** A file that had only just changed could change again and keep its change time, so no hash counts for it. */
function execsOfSettled({ changed }: FileIdentity, execs: Exec[]): Exec[] {
  const settled = Number(changed) / 1e6 + CLOCK_LAG_MS;
  return execs.filter(({ time }) => settled < time);
}

function provenanceOf(
  { named, real }: Answers['reach'],
  { changed }: FileIdentity,
  { origin, start }: ExecGroup,
): Provenance {
  const { owner, workspace, protectedPrograms } = origin;
  const isInWorkspace = ({ path }: Reach): boolean => workspace !== undefined && isWithin(path, workspace);
  // Only a person can have made a link that the policy protects, and so chose its target too.
  if (protectedPrograms?.has(named.path) && !isInWorkspace(real)) return 'installed';
  // Root can write anything, so for root the test is whether the file has changed since the agent started.
  const isRootsWork = owner === 0 && Number(changed) / 1e6 > (start?.time ?? Number.POSITIVE_INFINITY);
  const inReach = [named, real].filter(
    (each) => each.isWritable || isRootsWork || (owner === 0 && isInWorkspace(each)),
  );
  if (inReach.length === 0) return 'installed';
  return inReach.every(({ isTracked }) => isTracked) ? 'tracked' : 'writable';
}

export class Observations {
  private readonly observers = new Observers();
  /** Answers by file identity. That includes the change time, so a cached answer stays true. */
  private readonly files = new BoundedMap<string, Promise<unknown>>(MAX_REMEMBERED_FILES);
  /** Answers about directories. They serve the execs that arrived together, and say nothing of a later one. */
  private readonly places: Asked = new Map();

  constructor(private readonly blankGit: string) {}

  observe(group: ExecGroup): Promise<unknown> {
    const { context, environment } = group;
    const { exe, exeIdentity, scriptIdentity } = context;
    const cwd = directoryOf(context, environment);
    const invoked = invokedPath(context, cwd);
    return Promise.all([
      cwd !== undefined && this.learnPlace(group, cwd),
      cwd !== undefined && this.learnContent(group, cwd),
      this.learnProvenance(group, invoked, cwd),
      exe[0] !== undefined && this.learnFile(group, exe[0], exeIdentity, 'exeSha256'),
      scriptIdentity &&
        invoked !== undefined &&
        this.learnFile(group, invoked, scriptIdentity, 'scriptSha256'),
    ]);
  }

  forgetPlaces(): void {
    this.places.clear();
  }

  stop(): void {
    this.observers.stop();
  }

  private async learnPlace(
    { context, environment: { pwd }, origin, execs }: ExecGroup,
    cwd: Bytes,
  ): Promise<void> {
    // A program that changes directory may leave PWD as it was, and any program can make it up.
    const alias = pwd !== undefined && pwd !== cwd && pwd.length <= MAX_PATH_BYTES ? pwd : undefined;
    const question = { kind: 'place', path: cwd, inode: String(context.cwdInode), alias } as const;
    const { head, top, isAlias } = (await this.askOfPlace(origin, question)) ?? {};
    learnFact(execs, 'gitHead', head);
    learnFact(execs, 'gitTop', top && { since: top.since, value: top.value && fromBytes(top.value) });
    if (alias !== undefined && isAlias !== undefined)
      learnForAll(execs, 'logicalCwd', isAlias ? fromBytes(alias) : null);
  }

  private async learnContent({ context, origin, execs }: ExecGroup, cwd: Bytes): Promise<void> {
    const content = await this.askOfPlace(origin, {
      kind: 'content',
      path: cwd,
      inode: String(context.cwdInode),
    });
    learnFact(execs, 'gitDirty', content?.dirty);
    learnFact(execs, 'gitTree', content?.tree);
  }

  /** A script counts together with its interpreter. */
  private async learnProvenance(group: ExecGroup, invoked: Bytes | undefined, cwd = '/'): Promise<void> {
    const { exe, exeIdentity, scriptIdentity } = group.context;
    const files: [Bytes | undefined, FileIdentity][] = [[invoked, scriptIdentity ?? exeIdentity]];
    if (scriptIdentity) files.push([exe[0], exeIdentity]);
    const found = await Promise.all(
      files.map(async ([path, identity]) => {
        const reach =
          path &&
          (await this.askOfPlace(group.origin, { kind: 'reach', path, inode: String(identity.inode), cwd }));
        return reach ? provenanceOf(reach, identity, group) : undefined;
      }),
    );
    const furthest = PROVENANCES.findLast((each) => found.includes(each));
    if (furthest === 'writable' || !found.includes(undefined))
      learnForAll(group.execs, 'provenance', furthest);
  }

  private async learnFile(
    { origin, execs }: ExecGroup,
    path: Bytes,
    identity: FileIdentity,
    field: 'exeSha256' | 'scriptSha256',
  ): Promise<void> {
    const settled = execsOfSettled(identity, execs);
    const file = await this.askOfFile(origin, path, identity, settled.length > 0);
    if (file && field === 'scriptSha256') learnForAll(execs, 'script', fromBytes(file.path));
    if (file?.sha256) learnForAll(settled, field, file.sha256);
  }

  private askOfPlace<Kind extends Exclude<Question['kind'], 'file'>>(
    origin: Origin,
    question: Question & { kind: Kind; alias?: Bytes; cwd?: Bytes },
  ): Promise<Answers[Kind] | undefined> {
    const key = `${origin.owner} ${question.kind} ${question.inode} ${question.path}\0${question.alias ?? question.cwd}`;
    const answer = this.places.get(key) ?? this.ask(origin, question);
    this.places.set(key, answer);
    return answer as Promise<Answers[Kind] | undefined>;
  }

  private askOfFile(
    origin: Origin,
    path: Bytes,
    { inode, size, changed }: FileIdentity,
    hash: boolean,
  ): Promise<Answers['file'] | undefined> {
    const key = `${origin.owner} ${inode} ${size} ${changed} ${hash} ${path}`;
    let answer = this.files.get(key);
    if (!answer) {
      const identity = { inode: String(inode), size: String(size), changed: String(changed) };
      answer = this.ask(origin, { kind: 'file', path, ...identity, hash });
      this.files.set(key, answer);
      void answer.then((file) => file || this.files.delete(key));
    }
    return answer as Promise<Answers['file'] | undefined>;
  }

  private ask({ owner, groups }: Origin, question: Question): Promise<unknown> {
    const inBackground = question.kind === 'file' && Number(question.size) > LARGE_FILE_BYTES;
    return this.observers.ask({ uid: owner, groups, blankGit: this.blankGit, inBackground }, question);
  }
}
