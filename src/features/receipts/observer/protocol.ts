/** What the daemon asks of an observer. Numbers that may need 64 bits are strings. */
import * as v from 'valibot';
import type { Bytes } from '../../../base/bytes.js';
import { OBJECT_ID } from '../../../sys/git/head.js';
import type { Fact } from '../../../sys/plain-files.js';

export interface ObserverSettings {
  uid: number;
  /** The primary group comes first. */
  groups: string[];
  blankGit: string;
  /** This observer hashes large programs, at the lowest priority. */
  inBackground: boolean;
}

/** A file or directory by its name on the host, with the inode that the kernel saw at the exec. */
export interface Place {
  path: Bytes;
  inode: string;
}

export type FileQuestion = Place & { kind: 'file'; size: string; changed: string; hash: boolean };
export type Question =
  | FileQuestion
  | (Place & { kind: 'place'; alias?: Bytes })
  | (Place & { kind: 'content' })
  | (Place & { kind: 'reach'; cwd: Bytes });

export interface Reach {
  path: Bytes;
  /** The file modes let the user change the file, or a directory above it. */
  isWritable: boolean;
  /** It is writable, and tracked by the repository that the program ran in. */
  isTracked: boolean;
}

export interface Answers {
  /** A program's path as it was given, and with its links resolved. */
  reach: { named: Reach; real: Reach };
  file: { path: Bytes; sha256?: string };
  /** The work tree's top, its HEAD, and whether `alias` is another name for the directory. */
  place: { top?: Fact<Bytes | null>; head?: Fact<string | null>; isAlias?: boolean };
  content: { dirty?: Fact<boolean | null>; tree?: Fact<string | null> };
}

const MAX_PATH_BYTES = 4096;

export type ObserverCalls = Record<Question['kind'], (question: Question) => Promise<unknown>>;

/** The observer reads what a confined process wrote. An answer of the wrong form counts as none. */
const orUnknown = (answer: v.GenericSchema) => v.fallback(v.optional(answer), undefined);
const fact = (value: v.GenericSchema) => orUnknown(v.object({ value: v.nullable(value), since: v.number() }));

const path = v.pipe(v.string(), v.maxLength(MAX_PATH_BYTES));
const objectId = v.pipe(v.string(), v.regex(OBJECT_ID));
const reach = v.object({ path, isWritable: v.boolean(), isTracked: v.boolean() });

export const REPLIES = {
  reach: orUnknown(v.object({ named: reach, real: reach })),
  file: orUnknown(
    v.object({
      path,
      sha256: v.optional(v.pipe(v.string(), v.regex(/^[\da-f]{64}$/))),
    }),
  ),
  place: orUnknown(v.object({ top: fact(path), head: fact(objectId), isAlias: orUnknown(v.boolean()) })),
  content: orUnknown(v.object({ dirty: fact(v.boolean()), tree: fact(objectId) })),
};
