/** docs/config.md states these. */
export const LIMITS = {
  /** A file that is parsed. */
  fileBytes: 1 << 20,
  /** One that is only hashed, or that also holds an agent's state. */
  largeFileBytes: 16 << 20,
  entries: 1000,
  /** For each user. A command that names a directory may go to twice this. */
  files: 4096,
  /** A search for projects beneath a directory. */
  searchDepth: 4,
  searchedDirectories: 4000,
  /** For each user. */
  changes: 10_000,
  storedValueLength: 2048,
  trustRecords: 10_000,
} as const;
