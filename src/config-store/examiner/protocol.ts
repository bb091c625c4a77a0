/** What the daemon asks of an examiner: a process that reads one user's config files, with that user's rights. */
import type { Reading } from '../../policy/catalogue.js';
import type { Bytes, GlobToken } from '../../policy/model.js';
import type { Reversal } from '../entries.js';
import type { Entry } from '../entry.js';

export interface Pattern {
  names: GlobToken[][];
  isTree: boolean;
  /** What to do at a symbolic link on the way. */
  links: 'follow' | 'report' | 'skip';
}

export interface Found {
  files: Bytes[];
  /** Those in which further projects may lie. */
  subdirectories: Bytes[];
}

export interface Subject {
  path: Bytes;
  readings: Reading[];
  maxBytes: number;
}

export interface Look {
  kind: 'missing' | 'directory' | 'file' | 'link' | 'other';
  entries: Entry[];
  /** Why its entries are not known. Like `exposure`, it follows the file's name in a sentence. */
  problem?: string;
  /** How another user could change it. */
  exposure?: string;
  owner?: number;
  size?: number;
  hasOtherNames?: boolean;
  /** A digest of its bytes. */
  contents?: string;
  /** Where a link leads, if it passes through no other. Where one was followed, the name of the file that was read. */
  target?: Bytes;
}

export interface Questions {
  find: { send: { directories: Bytes[]; patterns: Pattern[] }; answer: Found };
  /** Links are followed only in the machine's files, with `followIn` as `/`, or in the examiner's own home. */
  look: { send: Subject & { followIn?: Bytes; stamp: boolean; mixed: boolean }; answer: Look };
  /** `busy` means that the file has changed again, or is being changed. */
  undo: {
    send: Subject & { contents: string; reversals: Reversal[] };
    answer: { outcome: 'done' | 'busy' } | { outcome: 'failed'; reason: string };
  };
}

export type Question = {
  [Kind in keyof Questions]: { kind: Kind } & Questions[Kind]['send'];
}[keyof Questions];

export interface Reply {
  answer?: unknown;
  error?: string;
  /** Boot time in ns, before the file was opened and after it was read. */
  began: number;
  ended: number;
}
