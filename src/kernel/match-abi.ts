/** The constants and layouts of bpf/lsm/match_abi.h, apart from the table's own in src/compile/match-layout.ts. */

export const MAX_PER_USER = 1024;
export const MAX_USERS = 16384;
export const MAX_MOVES = 65536;

export const ORIGIN_DECLARED = 1;
export const ORIGIN_LEARNED = 2;
export const ORIGIN_DRY_RUN = 4;

export const FOUNDING_CUT_ARGUMENTS = 1;
export const FOUNDING_CUT_PATH = 2;
export const FOUNDING_KILLED = 4;

export const MATCH_STRUCTS = {
  origin: { size: 24, tag: 0, firm_tree: 8, flags: 12, uid: 16, pid: 20 },
  tag_key: { size: 16, tag: 0, generation: 8, uid: 12 },
  population: { size: 16, tasks: 0 },
  founder_settings: { size: 16, daemon_known_at: 0, daemon: 8 },
  founding: {
    size: 72,
    origin: 0,
    lineage: 24,
    program_fs: 56,
    directory_fs: 60,
    program_length: 64,
    directory_length: 66,
    arguments_length: 68,
    flags: 70,
  },
  move: { size: 16, started: 0, from: 8, to: 12 },
  task_row: { size: 24, started: 0, pid: 8, parent: 12, uid: 16, neighbourhood: 20 },
} as const;
