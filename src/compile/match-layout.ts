/** The format of a compiled table of matches. bpf/lsm/match_abi.h explains each field. */

export const ANY_USER = 0xffffffff;
export const BIT_INTERPRETER = 0;
export const BIT_OWN_CODE = 1;
export const FIRST_MATCH_BIT = 2;

export const MATCH_LAYOUTS = {
  match_header: { groups: 0, first_group_page: 4, start_homes: 8 },
  match_group: { unasked: 0, starts: 24, matches: 40, starts_without_home: 1064 },
  match: { size: 16, tag: 0, uid: 8 },
} as const;
