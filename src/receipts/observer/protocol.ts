/** What the daemon asks of an observer. Numbers that may need 64 bits are strings. */
import type { Bytes } from '../../policy/model.js';

export interface ObserverSettings {
  uid: number;
  /** The primary one first. */
  groups: string[];
  blankGit: string;
  /** It hashes large programs, with whatever time the machine has to spare. */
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
  | (Place & { kind: 'head' })
  | (Place & { kind: 'dirty' })
  | (Place & { kind: 'alias'; alias: Bytes });

export interface Fact<Value> {
  value: Value;
  /** The newest change time, in ms, among the files that it rests on. */
  since: number;
}

export interface Answers {
  file: { path: Bytes; sha256?: string };
  head: Fact<string | null>;
  dirty: Fact<boolean | null>;
  alias: boolean;
}

const MAX_PATH_BYTES = 4096;
export const OBJECT_ID = /^(?:[\da-f]{40}|[\da-f]{64})$/;

/** The observer reads what a confined process wrote, so the daemon takes from it only what has the right form. */
export function checkedAnswer(kind: Question['kind'], answer: unknown): unknown {
  if (kind === 'alias') return typeof answer === 'boolean' ? answer : undefined;
  const { value, since, path, sha256 } = (answer ?? {}) as Record<string, unknown>;
  if (kind === 'file') {
    const isHash = sha256 === undefined || (typeof sha256 === 'string' && /^[\da-f]{64}$/.test(sha256));
    return isHash && typeof path === 'string' && path.length <= MAX_PATH_BYTES ? { path, sha256 } : undefined;
  }
  const fits =
    kind === 'dirty' ? typeof value === 'boolean' : typeof value === 'string' && OBJECT_ID.test(value);
  return (fits || value === null) && typeof since === 'number' ? { value, since } : undefined;
}
