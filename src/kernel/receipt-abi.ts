/** The constants and layouts of bpf/lsm/receipts_abi.h. */

export const RECEIPT_HOSTNAME_BYTES = 64;
export const RECEIPT_WAKE_MS = 50;

export const RECORD_STRINGS = 0;
export const RECORD_EXEC = 1;
export const RECORD_EXIT = 2;

export const RECORD_FORKED = 1;
export const RECORD_SCRIPT = 2;

/** Each struct's size as `bytes`, and the offsets of the fields that user space touches. */
export const RECEIPT_STRUCTS = {
  record_head: { bytes: 16, serial: 0, kind: 8, flags: 12 },
  file_identity: { bytes: 24, inode: 0, size: 8, changed: 16 },
  exec_record: {
    bytes: 208,
    time: 16,
    forked: 24,
    previous: 32,
    cwd_inode: 40,
    exe: 48,
    script: 72,
    neighbourhood: 96,
    pid: 100,
    parent_pid: 104,
    uid: 108,
    euid: 112,
    uts_namespace: 116,
    argument_bytes: 120,
    environment_bytes: 124,
    exe_fs: 128,
    cwd_fs: 132,
    exe_length: 136,
    cwd_length: 140,
    hostname: 144,
  },
  exit_record: { bytes: 40, time: 16, forked: 24, pid: 32, status: 36 },
  running_program: { bytes: 24, serial: 0, flags: 16 },
  receipt_counters: { bytes: 24, lost: 8 },
  receipt_settings: { bytes: 24, epoch: 0, key_inode: 8, key_size: 16, key_fs: 20 },
} as const;
