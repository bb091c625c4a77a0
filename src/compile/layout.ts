/** The format of a compiled table. bpf/lsm/abi.h explains each field. */

export const MAX_GATES = 64;
export const PAGE_CELLS = 512;
export const CELL_BYTES = 8;
export const PAGE_BYTES = PAGE_CELLS * CELL_BYTES;
export const INFO_CELLS = 6;

export const HEAD = 0x80000000;
export const HEAD_DEFAULT = 0x40000000;
export const NEXT_HAS_HITS = 0x80000000;
export const CELL_INDEX = 0x3fffffff;
export const DEAD_STATE = 0;

export const KERNEL_VERBS = [
  'read',
  'write',
  'run',
  'connect',
  'connect-unix',
  'listen',
  'become-root',
  'guard',
] as const;
export type KernelVerb = (typeof KERNEL_VERBS)[number];

export const STARTS = [
  'root',
  'home',
  'above-home',
  'workspace',
  'above-workspace',
  'git-directory',
  'abstract',
  'address',
] as const;
export type Start = (typeof STARTS)[number];

export const ADDRESS_FORM = { ipv4: 0, ipv6: 1, anyIpv4: 2, anyIpv6: 3 } as const;

/** Byte offsets in `struct table_header`. */
export const HEADER = {
  generation: 0,
  nestedLists: 4,
  enforces: 6,
  starts: 8,
  verbs: 40,
  outside: 104,
  byName: 112,
  silent: 120,
  feeds: 128,
  trust: 1152,
  permitting: 1160,
} as const;

/** One bit for each gate. */
export type Gates = bigint;

/** The gates whose include, and whose except, something is part of. */
export interface Feed {
  include: Gates;
  except: Gates;
}
