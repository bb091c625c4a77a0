/** The daemon's questions to an examiner: a process that reads a user's config with that user's rights. */
import * as v from 'valibot';
import type { Bytes } from '../../../base/bytes.js';
import type { Reading } from '../../../policy/catalogue.js';
import type { GlobToken } from '../../../policy/model.js';
import type { Reversal } from '../entries.js';
import { LIMITS } from '../limits.js';

export interface Pattern {
  names: GlobToken[][];
  isTree: boolean;
  /** What to do at a symbolic link on the way. */
  links: 'follow' | 'report' | 'skip';
}

export interface Subject {
  path: Bytes;
  readings: Reading[];
  maxBytes: number;
}

const TEXTS = v.array(v.string());

const FOUND = v.object({
  files: TEXTS,
  /** The subdirectories that may hold further projects. */
  subdirectories: TEXTS,
  /** A limit kept some directory from being read. */
  cut: v.boolean(),
});

/** What the contents of a file with a secret's name turn out to be. */
const SECRECY = v.object({
  /** The file holds nothing that an agent could not read elsewhere. */
  isPublic: v.boolean(),
  /** The file is a copy of one in a directory above, or lies in a linked work tree. */
  isDisposable: v.boolean(),
});

const ENTRY = v.object({
  id: v.string(),
  path: TEXTS,
  value: v.unknown(),
  digest: v.string(),
  reading: v.number(),
  exact: v.boolean(),
  original: v.optional(v.object({ path: TEXTS, value: v.unknown() })),
});

const LOOK = v.object({
  kind: v.picklist(['missing', 'directory', 'file', 'link', 'other']),
  entries: v.pipe(v.array(ENTRY), v.maxLength(LIMITS.entries)),
  /** Why the entries are unknown. Like `exposure`, it is worded to follow the file's name. */
  problem: v.optional(v.string()),
  /** How another user could change the file. */
  exposure: v.optional(v.string()),
  owner: v.optional(v.number()),
  size: v.optional(v.number()),
  hasOtherNames: v.optional(v.boolean()),
  secrecy: v.optional(SECRECY),
  /** A digest of the file's bytes. */
  contents: v.optional(v.string()),
  /** A link's target, unless reached through another link. For a followed link, the file that was read. */
  target: v.optional(v.string()),
});

const UNDONE = v.variant('outcome', [
  v.object({ outcome: v.picklist(['done', 'busy']) }),
  v.object({ outcome: v.literal('failed'), reason: v.string() }),
]);

/** A missing file has an empty text, and no `contents`. */
const TEXT = v.object({
  text: v.string(),
  contents: v.optional(v.string()),
  problem: v.optional(v.string()),
});

/** Adds the times before the file was opened and after it was read, in ns since boot. */
const timed = <Answer>(answer: v.GenericSchema<unknown, Answer>) =>
  v.object({ answer, began: v.number(), ended: v.number() });

export const REPLIES = {
  find: timed(FOUND),
  look: timed(LOOK),
  undo: timed(UNDONE),
  changeTime: timed(v.optional(v.number())),
  homes: timed(TEXTS),
  text: timed(TEXT),
};

export type Found = v.InferOutput<typeof FOUND>;
export type Secrecy = v.InferOutput<typeof SECRECY>;
export type Look = v.InferOutput<typeof LOOK>;

export interface Questions {
  /** In ms. Undefined if the file cannot be reached. */
  changeTime: { send: { path: Bytes }; answer: number | undefined };
  /** Every home, by its real name. */
  homes: { send: Record<never, never>; answer: Bytes[] };
  text: { send: { path: Bytes; follow: boolean; maxBytes: number }; answer: v.InferOutput<typeof TEXT> };
  find: { send: { directories: Bytes[]; patterns: Pattern[] }; answer: Found };
  /** Links are followed only if `followIn` is `/` or a directory that the examiner's user owns. */
  look: { send: Subject & { followIn?: Bytes; stamp: boolean; originals: boolean }; answer: Look };
  /** `busy` means that the file has changed again, or is being changed. */
  undo: {
    send: Subject & { contents: string; reversals: Reversal[] };
    answer: v.InferOutput<typeof UNDONE>;
  };
}

export type Question = {
  [Kind in keyof Questions]: { kind: Kind } & Questions[Kind]['send'];
}[keyof Questions];

export type ExaminerCalls = Record<
  keyof Questions,
  (question: Question) => { answer: unknown; began: number; ended: number }
>;
