/** The constants and layouts of bpf/lsm/abi.h, apart from the table's own in src/compile/layout.ts. */

export const ABI_VERSION = 1;

export const MAX_NESTING = 8;
export const MAX_NEIGHBOURHOODS = 4096;
export const MAX_LEASES = 65536;
export const MAX_LEASE_RANGES = 8;
export const PREFIX_BYTES = 1020;
export const GENERATION_SLOTS = 4;
export const NO_PREFIX = 0xffffffff;
export const UNKNOWN_PREFIX = 0xfffffffe;
export const FS_PROC = 0xfffffffe;
export const FS_SYS = 0xfffffffd;
export const HOSTS_FILE_TREE = 0;
export const DNS_PORT = 53;

export const PRCTL_JOIN = 0x41475244;
export const JOINED = 106;
export const STATUS_ERRNO = 1024;
export const STATUS_ENFORCING = 1;
export const STATUS_DRY_RUN = 2;
export const STATUS_APPLIED = 4;
export const STATUS_CALLER_TAGGED = 8;

export const EVENT_TRUNCATED = 1;
export const EVENT_NO_LISTENER = 2;
export const EVENT_OVER_TCP = 4;
export const EVENT_ALLOWED = 0x8;
export const EVENT_IN_DRY_RUN = 0x10;
export const EVENT_STEERED = 0x20;
export const EVENT_OWN_LISTENER = 0x40;
export const EVENT_EXEC = 0x80;
export const EVENT_INTERPRETER = 0x100;
export const EVENT_SPARE_OUTSIDE = 0x200;
export const EVENT_SYMLINK = 0x400;
export const EVENT_MOVE = 0x800;
export const EVENT_AT_DESTINATION = 0x1000;
export const EVENT_EXCHANGE = 0x2000;
export const EVENT_DIRECTORY = 0x4000;
export const EVENT_SOCKET = 0x8000;
export const EVENT_CLEARED = 0x10000;
export const EVENT_READ_STRICTLY = 0x20000;
export const EVENT_STORAGE_SHIFT = 22;
export const EVENT_VERBS_SHIFT = 24;
export const EVENT_OTHER_BYTES = 4096;

export const STORAGES = ['placed', 'unplaced', 'memory', 'own'] as const;
export type Storage = (typeof STORAGES)[number];

export const LAYERS = ['applied', 'dry-run'] as const;
export type Layer = (typeof LAYERS)[number];

export const CHANNELS = ['enforced', 'audited', 'dry-run'] as const;
export type Channel = (typeof CHANNELS)[number];

export const TARGET_KINDS = [
  'none',
  'path',
  'abstract',
  'endpoint',
  'process',
  'text',
  'dns-answer',
] as const;
export type TargetKind = (typeof TARGET_KINDS)[number];

export const REASONS = [
  'rule',
  'unplaced',
  'from-memory',
  'sheds-limit',
  'reserved-name',
  'directory-move',
  'unsteered-lookup',
  'socket-kind',
  'socket-option',
  'seen-query',
  'seen-answer',
  'seen-connection',
  'signal',
  'trace',
  'terminal',
  'bpf',
  'kernel',
  'device',
  'mount',
  'unlisted-name',
  'no-name',
  'unreadable-name',
  'quic',
  'untrusted',
  'untrusted-link',
] as const;
export type Reason = (typeof REASONS)[number];

export const SHORTAGES = [
  'slots',
  'tasks',
  'neighbourhoods',
  'scripts',
  'sockets',
  'fileSystems',
  'terminals',
  'spellings',
  'records',
  'reads',
] as const;
export type Shortage = (typeof SHORTAGES)[number];

/** Each struct's size, and the byte offsets of the fields that user space touches. */
export const STRUCTS = {
  prefix: { size: 1024, length: 0, bytes: 4 },
  neighbourhood: {
    size: 3136,
    lineage: 0,
    depth: 32,
    founder: 36,
    members: 40,
    started: 48,
    terminal_fs: 56,
    terminal: 60,
    home: 64,
    workspace: 1088,
    git_directory: 2112,
  },
  nfs_root: { size: 1028, fs: 0, root: 4 },
  lease_range: { size: 24, include: 0, except: 8, expires: 16, first_port: 20, last_port: 22 },
  asker_key: { size: 24, address: 0, port: 16, id: 18, protocol: 20 },
  socket_mark: { size: 32, neighbourhood: 0 },
  event: {
    size: 72,
    time: 0,
    gates: 8,
    generation: 16,
    neighbourhood: 20,
    pid: 24,
    number: 28,
    target_fs: 32,
    exe_fs: 36,
    target_length: 40,
    exe_length: 42,
    channel: 44,
    verb: 45,
    reason: 46,
    target_kind: 47,
    flags: 48,
    address: 52,
    parent: 68,
  },
} as const;
