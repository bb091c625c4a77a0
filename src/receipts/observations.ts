/**
 * Fills in the facts that are read from files, after the exec. Each answer says since when it has
 * held, by the change times of all that was read, and counts only for an exec that came later.
 */

import { CLOCK_LAG_MS } from '../host/change-times.js';
import type { ExecRecord, FileIdentity } from '../kernel/receipt-ring.js';
import { fromBytes } from '../policy/bytes.js';
import type { Bytes } from '../policy/model.js';
import { directoryOf, type Origin } from './draft.js';
import { Observer } from './observer/client.js';
import type { Answers, Fact, Question } from './observer/protocol.js';
import { type Field, type Receipt, setUnknown } from './receipt.js';
import type { Environment } from './strings.js';

const MAX_REMEMBERED_FILES = 4096;
const MAX_PATH_BYTES = 4096;
/** An agent's own program can be hundreds of megabytes, and is hashed just as the agent starts. */
const LARGE_FILE_BYTES = 16 << 20;

type Asked = Map<string, Promise<unknown>>;

function learn<Name extends Field>(receipt: Receipt, field: Name, value: Receipt[Name]): void {
  receipt[field] = value;
  setUnknown(receipt, field, false);
}

function heldAt<Value>(fact: Fact<Value> | undefined, time: number): fact is Fact<Value> {
  return fact !== undefined && fact.since + CLOCK_LAG_MS < time;
}

export class Observations {
  private readonly observers = new Map<string, Observer>();
  /** A file's identity includes its change time, so an answer stays true. */
  private readonly files: Asked = new Map();
  /** An answer is of no use to an exec that came after the question, so these last for one batch. */
  private readonly places: Asked = new Map();
  private stopped = false;

  constructor(private readonly blankGit: string) {}

  observe(receipt: Receipt, record: ExecRecord, environment: Environment, origin: Origin): Promise<unknown> {
    const { time, invoked, scriptIdentity } = record;
    const cwd = directoryOf(record, environment);
    const { pwd } = environment;
    const work: Promise<unknown>[] = [];

    if (cwd !== undefined) {
      const place = { path: cwd, inode: String(record.cwdInode) };
      work.push(
        this.askOfPlace(origin, { kind: 'head', ...place }).then((head) => {
          if (heldAt(head, time)) learn(receipt, 'gitHead', head.value);
        }),
        this.askOfPlace(origin, { kind: 'dirty', ...place }).then((dirty) => {
          if (heldAt(dirty, time)) learn(receipt, 'gitDirty', dirty.value);
        }),
      );
      if (pwd !== undefined && pwd !== cwd && pwd.length <= MAX_PATH_BYTES) {
        // A program that changes directory may leave PWD as it was, and any program can make it up.
        work.push(
          this.askOfPlace(origin, { kind: 'alias', ...place, alias: pwd }).then((isAlias) => {
            if (isAlias !== undefined) learn(receipt, 'logicalCwd', isAlias ? fromBytes(pwd) : null);
          }),
        );
      }
    }
    if (record.exe[0] !== undefined) {
      work.push(
        this.askOfFile(origin, record.exe[0], record.exeIdentity, time).then((file) => {
          if (file?.sha256) learn(receipt, 'exeSha256', file.sha256);
        }),
      );
    }
    if (scriptIdentity && (invoked.startsWith('/') || cwd !== undefined)) {
      const path = invoked.startsWith('/') ? invoked : `${cwd}/${invoked}`;
      work.push(
        this.askOfFile(origin, path, scriptIdentity, time).then((file) => {
          if (file) learn(receipt, 'script', fromBytes(file.path));
          if (file?.sha256) learn(receipt, 'scriptSha256', file.sha256);
        }),
      );
    }
    return Promise.all(work);
  }

  endBatch(): void {
    this.places.clear();
    if (this.files.size > MAX_REMEMBERED_FILES) this.files.clear();
  }

  /** What has not been answered stays unknown. */
  stop(): void {
    this.stopped = true;
    for (const observer of this.observers.values()) observer.stop();
  }

  private askOfPlace<Kind extends 'head' | 'dirty' | 'alias'>(
    origin: Origin,
    question: Question & { kind: Kind; alias?: Bytes },
  ): Promise<Answers[Kind] | undefined> {
    const key = `${origin.owner} ${question.kind} ${question.inode} ${question.path}\0${question.alias}`;
    const answer = this.places.get(key) ?? this.ask(origin, question);
    this.places.set(key, answer);
    return answer as Promise<Answers[Kind] | undefined>;
  }

  private askOfFile(
    origin: Origin,
    path: Bytes,
    { inode, size, changed }: FileIdentity,
    time: number,
  ): Promise<Answers['file'] | undefined> {
    // A file that had only just changed could change again and keep its change time.
    const hash = Number(changed) / 1e6 + CLOCK_LAG_MS < time;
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

  private async ask({ owner, groups }: Origin, question: Question): Promise<unknown> {
    if (this.stopped) return undefined;
    const inBackground = question.kind === 'file' && Number(question.size) > LARGE_FILE_BYTES;
    const key = `${owner} ${inBackground}`;
    let observer = this.observers.get(key);
    if (!observer || observer.hasEnded) {
      observer = new Observer({ uid: owner, groups, blankGit: this.blankGit, inBackground });
      this.observers.set(key, observer);
    }
    return observer.ask(question);
  }
}
