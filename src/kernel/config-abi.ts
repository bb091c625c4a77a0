/** The constants and layouts of bpf/lsm/config_abi.h. */

export const MAX_EXAMINERS = 64;
export const CONFIG_NAME_WORDS = 512;
export const NOTICE_PATH_BYTES = 4096;
export const PRCTL_STAMP = 0x41475243;
export const STAMPED = 114;

export const NOTICE_KINDS = ['opened', 'arrives', 'leaves', 'truncated', 'touched', 'wanted'] as const;
export type NoticeKind = (typeof NOTICE_KINDS)[number];

export const CONFIG_STRUCTS = {
  inode_key: { size: 16 },
  examination: { size: 32, file: 0, serial: 16, held: 24 },
  config_notice: {
    size: 80,
    time: 0,
    serial: 8,
    file: 16,
    arriving: 32,
    kind: 48,
    neighbourhood: 52,
    pid: 56,
    uid: 60,
    owner: 64,
    fs: 68,
    exe_fs: 72,
    path_length: 76,
    exe_length: 78,
  },
} as const;
