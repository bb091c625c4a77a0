/** Bounds on what is read and kept of config files, which an agent can write at will. */
export const LIMITS = {
  /** The largest file that is parsed. */
  fileBytes: 1 << 20,
  /** The largest file that is only hashed, or that also holds an agent's state. */
  largeFileBytes: 16 << 20,
  entries: 1000,
  /** Files watched for each user. A command that names a directory may go to twice this. */
  files: 4096,
  /** The levels of directories that are read within a folder of skills, hooks or the like. */
  treeDepth: 12,
  /** Rows of history for each user. */
  changes: 10_000,
  /** The size of the undone changes that are kept for each file. */
  keptBytes: 1 << 20,
  storedValueLength: 2048,
  trustRecords: 10_000,
} as const;

/** How far a search for projects goes beneath a directory. */
export interface Reach {
  depth: number;
  directories: number;
}

export const REACH = {
  /** The directory itself. */
  top: { depth: 0, directories: 1 },
  /** For the searches that the daemon makes unasked. */
  background: { depth: 4, directories: 4000 },
  command: { depth: Number.POSITIVE_INFINITY, directories: 50_000 },
} satisfies Record<string, Reach>;
