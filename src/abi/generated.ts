// Generated from bpf/include/*abi.h, which explain each name. Do not edit: run `npm run abi`.
// A struct is its `sizeof` and its fields' byte offsets. An enum is a list of names, indexed by value.

export const ABI_VERSION = 1;
export const MAX_NESTING = 8;
export const MAX_GATES = 64;
export const MAX_NEIGHBOURHOODS = 4096;
export const MAX_REDIRECTS = 16384;
export const MAX_LEASE_RANGES = 8;
export const MAX_PROTECTED_NAMES = 4096;
export const PREFIX_BYTES = 1020;
export const PAGE_CELLS = 512;
export const GENERATION_SLOTS = 4;
export const LAYER_GENERATION = 0x80000000;
export const TABLE_SLOTS = 4096;
export const EVENT_TARGET_BYTES = 8192;
export const EVENT_OTHER_BYTES = 4096;
export const DECISION_SLOTS = 512;
export const ROOTS_SLOTS = 8;
export const UNTAGGED_SLOTS = 16;
export const PRCTL_JOIN = 0x41475244;
export const JOINED = 106;
export const STATUS_ERRNO = 1024;
export const STATUS_ENFORCING = 1;
export const STATUS_DRY_RUN = 2;
export const STATUS_APPLIED = 4;
export const STATUS_CALLER_TAGGED = 8;
export const FIRST_HARNESS_FACT = 32;
export const MAX_LAPSES = 50;
export const LAPSE_NEEDS = 4;
export const PATH_STARTS = 6;
export const HEAD = 0x80000000;
export const HEAD_DEFAULT = 0x40000000;
export const NEXT_HAS_HITS = 0x80000000;
export const NEXT_FORKS = 0x40000000;
export const CELL_INDEX = 0x3fffffff;
export const DEAD_STATE = 0;
export const FIRST_FORK = 256;
export const LIVE_STATES = 64;
export const CELL_BYTES = 8;
export const PAGE_BYTES = 4096;
export const INFO_CELLS = 6;
export const NO_PREFIX = 0xffffffff;
export const UNKNOWN_PREFIX = 0xfffffffe;
export const FS_PROC = 0xfffffffe;
export const FS_SYS = 0xfffffffd;
export const DNS_PORT = 53;
export const HOSTS_FILE_TREE = 0;
export const EVENT_TRUNCATED = 1;
export const EVENT_NO_LISTENER = 2;
export const EVENT_OVER_TCP = 4;
export const EVENT_ALLOWED = 8;
export const EVENT_IN_DRY_RUN = 16;
export const EVENT_STEERED = 32;
export const EVENT_OWN_LISTENER = 64;
export const EVENT_EXEC = 128;
export const EVENT_INTERPRETER = 256;
export const EVENT_SPARE_OUTSIDE = 512;
export const EVENT_SYMLINK = 1024;
export const EVENT_MOVE = 2048;
export const EVENT_AT_DESTINATION = 4096;
export const EVENT_EXCHANGE = 8192;
export const EVENT_DIRECTORY = 16384;
export const EVENT_SOCKET = 32768;
export const EVENT_CLEARED = 65536;
export const EVENT_READ_STRICTLY = 0x20000;
export const EVENT_ASKS = 0x40000;
export const EVENT_APPROVED = 0x80000;
export const EVENT_STORAGE_SHIFT = 22;
export const EVENT_VERBS_SHIFT = 24;
export const MARK_FILTER_SLOTS = 16384;
export const MAX_EXAMINERS = 64;
export const CONFIG_NAME_WORDS = 512;
export const NOTICE_PATH_BYTES = 4096;
export const PRCTL_STAMP = 0x41475243;
export const STAMPED = 114;
export const MARK_GUARDED = 2;
export const MARK_SHARED = 4;
export const MARK_UNTRUSTED = 8;
export const MARK_BY_TOOL = 16;
export const MARK_HOOK = 32;
export const SECRET_PUBLIC = 1;
export const SECRET_DISPOSABLE = 2;
export const MAX_PER_USER = 1024;
export const MAX_USERS = 16384;
export const MAX_MOVES = 65536;
export const MAX_PODS = 4096;
export const ANY_USER = 0xffffffff;
export const ARGUMENTS_READ = 16;
export const ARGUMENT_BYTES = 512;
export const BIT_INTERPRETER = 0;
export const BIT_OWN_CODE = 1;
export const FIRST_MATCH_BIT = 2;
export const BIT_EDITOR = 2;
export const BIT_GIT = 3;
export const BIT_INSTALLER = 4;
export const FIRST_HARNESS_BIT = 32;
export const ORIGIN_DECLARED = 1;
export const ORIGIN_LEARNED = 2;
export const ORIGIN_DRY_RUN = 4;
export const CREATION_CUT_ARGUMENTS = 1;
export const CREATION_CUT_PATH = 2;
export const CREATION_KILLED = 4;
export const NAME_PRIME = 0x7fffffff;
export const MAX_NAME_PROBES = 32;
export const RECEIPT_HOSTNAME_BYTES = 64;
export const RECEIPT_WAKE_MS = 50;
export const RECORD_FORKED = 1;
export const RECORD_SCRIPT = 2;
export const CHANGE_COUNTERS = 0x20000;
export const EXPIRIES_PER_KEY = 4;
export const NAMES_PER_ADDRESS = 8;
export const FIELD_PROGRAM = 0;
export const FIELD_SCRIPT = 1;
export const FIELD_CGROUP = 2;
export const RECORD_STRINGS = 0;
export const RECORD_EXEC = 1;
export const RECORD_EXIT = 2;
export const SEED_PATH = 1;
export const SEED_ABSTRACT = 2;
export const SEED_HOST = 3;
export const SEED_ADDRESS = 4;

export const POLICY_SLOTS = ['applied', 'dry-run'] as const;
export type PolicySlot = (typeof POLICY_SLOTS)[number];
export const CHANNELS = ['enforced', 'audited', 'dry-run'] as const;
export type Channel = (typeof CHANNELS)[number];
export const KERNEL_VERBS = [
  'read', 'write', 'run', 'connect', 'connect-unix', 'listen', 'become-root', 'guard',
] as const;
export type KernelVerb = (typeof KERNEL_VERBS)[number];
export const STARTS = [
  'root', 'home', 'above-home', 'workspace', 'above-workspace', 'git-directory', 'abstract', 'address',
] as const;
export type Start = (typeof STARTS)[number];
export const ACT_FACTS = [
  'read', 'stat', 'save', 'remove', 'symlink', 'link', 'move', 'socket', 'absent', 'directory', 'own',
  'agent-made', 'own-tree', 'unmarked', 'older', 'public', 'disposable', 'cleared', 'in-place', 'own-project',
  'harness', 'tool', 'plain', 'installer', 'guarded', 'trusting',
] as const;
export const TARGET_KINDS = [
  'none', 'path', 'abstract', 'endpoint', 'process', 'text', 'dns-answer',
] as const;
export type TargetKind = (typeof TARGET_KINDS)[number];
export const REASONS = [
  'rule', 'unplaced', 'from-memory', 'sheds-limit', 'reserved-name', 'directory-move', 'unsteered-lookup',
  'socket-kind', 'socket-option', 'seen-query', 'seen-answer', 'seen-connection', 'signal', 'trace',
  'terminal', 'bpf', 'kernel', 'device', 'mount', 'unlisted-name', 'no-name', 'unreadable-name', 'quic',
  'untrusted', 'untrusted-link', 'keyring',
] as const;
export type Reason = (typeof REASONS)[number];
export const SHORTAGES = [
  'slots', 'tasks', 'neighbourhoods', 'scripts', 'sockets', 'fileSystems', 'terminals', 'spellings',
  'records', 'reads', 'marks', 'states',
] as const;
export type Shortage = (typeof SHORTAGES)[number];
export const STORAGES = ['placed', 'unplaced', 'memory', 'own'] as const;
export type Storage = (typeof STORAGES)[number];
export const NOTICE_KINDS = ['opened', 'arrives', 'leaves', 'truncated', 'touched', 'wanted'] as const;
export type NoticeKind = (typeof NOTICE_KINDS)[number];
export const USES = ['read', 'created', 'written', 'renamed-to', 'renamed-from', 'removed'] as const;
export type Use = (typeof USES)[number];
export const LOSSES = ['denials', 'acts', 'files'] as const;
export type Loss = (typeof LOSSES)[number];
export const SENSOR_KINDS = ['fork', 'exec', 'exit', 'listen', 'request', 'create'] as const;
export type SensorKind = (typeof SENSOR_KINDS)[number];

export const ADDRESS_FORM = { ipv4: 0, ipv6: 1, anyIpv4: 2, anyIpv6: 3 } as const;
export const STREAM = {
  shared: 128, closed: 0, device: 1, terminal: 2, pipe: 3, unixSocket: 4, networkSocket: 5, file: 6,
} as const;
export const TRAIT = {
  commandString: 1, sessionLeader: 2, groupLeader: 4, hasTerminal: 8, sandboxed: 16, otherUser: 32,
  sameProgram: 64, script: 128, sideThread: 256, failed: 512, otherDirectory: 1024, late: 2048,
  newConnection: 4096, beneath: 8192, hidden: 16384, renamed: 32768,
} as const;
export const CONTENT = {
  plain: 0, other: 1, source: 2, script: 3, compiled: 4, build: 5, settings: 6, document: 7, archive: 8,
  database: 9, log: 10, temporary: 11, directory: 12,
} as const;
export const FEED = { sizeof: 16, include: 0, except: 8 } as const;
export const LAPSE = { sizeof: 56, needs: 0, starts: 32 } as const;
export const TABLE_HEADER = {
  sizeof: 3992, generation: 0, nested_lists: 4, enforces: 6, starts: 8, verbs: 40, outside: 104, by_name: 112,
  silent: 120, feeds: 128, trust: 1152, permitting: 1160, secret: 1168, lapse_count: 1176, lapses: 1184,
  asks: 3984,
} as const;
export const CELL = { sizeof: 8, owner: 0, next: 4 } as const;
export const STATE_INFO = {
  sizeof: 48, include: 0, except: 8, may_include: 16, may_except: 24, progress: 32, reserved: 40,
} as const;
export const PREFIX = { sizeof: 1024, length: 0, bytes: 4 } as const;
export const NEIGHBOURHOOD = {
  sizeof: 3136, lineage: 0, depth: 32, creator: 36, members: 40, started: 48, terminal_fs: 56, terminal: 60,
  home: 64, workspace: 1088, git_directory: 2112,
} as const;
export const BINDING_KEY = { sizeof: 8, generation: 0, neighbourhood: 4 } as const;
export const BINDING = { sizeof: 16, enforced: 0, audited: 8 } as const;
export const MOUNT_RANGE = { sizeof: 8, first: 0, count: 4 } as const;
export const PLACEMENT = { sizeof: 2048, root: 0, point: 1024 } as const;
export const NFS_ROOT = { sizeof: 1028, fs: 0, root: 4 } as const;
export const LEASE_KEY = { sizeof: 24, generation: 0, tree: 4, address: 8 } as const;
export const LEASE_RANGE = {
  sizeof: 24, include: 0, except: 8, expires: 16, first_port: 20, last_port: 22,
} as const;
export const LEASE = { sizeof: 192, ranges: 0 } as const;
export const ASKER_KEY = { sizeof: 24, address: 0, port: 16, id: 18, protocol: 20 } as const;
export const ASKER = { sizeof: 8, neighbourhood: 0, pid: 4 } as const;
export const SOCKET_MARK = {
  sizeof: 32, neighbourhood: 0, tree: 4, pid: 8, in_host_network: 12, steered: 13, watching: 14, asked: 16,
} as const;
export const GATEWAY_CALLER = { sizeof: 36, lineage: 0, pid: 32 } as const;
export const REDIRECT_KEY = { sizeof: 24, address: 0, neighbourhood: 16, port: 20 } as const;
export const REDIRECT = { sizeof: 24, address: 0, port: 16, lease: 20 } as const;
export const SETTINGS = { sizeof: 12, host_mounts: 0, host_network: 4, resolver_port: 8 } as const;
export const EVENT = {
  sizeof: 72, time: 0, gates: 8, generation: 16, neighbourhood: 20, pid: 24, number: 28, target_fs: 32,
  exe_fs: 36, target_length: 40, exe_length: 42, channel: 44, verb: 45, reason: 46, target_kind: 47,
  flags: 48, address: 52, parent: 68,
} as const;
export const INODE_KEY = { sizeof: 16, inode: 0, fs: 8, generation: 12 } as const;
export const EXAMINATION = { sizeof: 32, file: 0, serial: 16, held: 24 } as const;
export const MARK = { sizeof: 24, since: 0, base: 8, tree: 16, flags: 20 } as const;
export const SECRET_CLEARANCE = { sizeof: 16, serial: 0, verdict: 8 } as const;
export const CONFIG_NOTICE = {
  sizeof: 80, time: 0, serial: 8, file: 16, arriving: 32, kind: 48, neighbourhood: 52, pid: 56, uid: 60,
  owner: 64, fs: 68, exe_fs: 72, path_length: 76, exe_length: 78,
} as const;
export const MATCH_HEADER = {
  sizeof: 24, groups: 0, first_group_page: 4, start_homes: 8, has_kinds: 12, agent_tag: 16,
} as const;
export const MATCH = { sizeof: 16, tag: 0, uid: 8, unused: 12 } as const;
export const MATCH_GROUP = {
  sizeof: 1080, unasked: 0, starts: 24, unused: 36, matches: 40, starts_without_home: 1064, padding: 1076,
} as const;
export const ORIGIN = { sizeof: 24, tag: 0, firm_tree: 8, flags: 12, uid: 16, pid: 20 } as const;
export const TAG_KEY = { sizeof: 16, tag: 0, generation: 8, uid: 12 } as const;
export const POPULATION = { sizeof: 16, tasks: 0, uid: 8 } as const;
export const CREATOR_SETTINGS = { sizeof: 16, daemon_known_at: 0, daemon: 8, unused: 12 } as const;
export const CREATION = {
  sizeof: 72, origin: 0, lineage: 24, program_fs: 56, directory_fs: 60, program_length: 64,
  directory_length: 66, arguments_length: 68, flags: 70,
} as const;
export const MOVE = { sizeof: 16, started: 0, from: 8, to: 12 } as const;
export const TASK_ROW = {
  sizeof: 32, started: 0, pid: 8, parent: 12, uid: 16, neighbourhood: 20, thread: 24, has_exited: 28,
} as const;
export const REFUSED_SOCKET = { sizeof: 8, descriptor: 0, inode: 4 } as const;
export const NAME_HEADER = { sizeof: 16, generation: 0, slots: 4, keys: 8 } as const;
export const NAME_SLOT = { sizeof: 16, digests: 0, lease: 8, unused: 12 } as const;
export const RECORD_HEAD = { sizeof: 16, serial: 0, kind: 8, flags: 12 } as const;
export const FILE_IDENTITY = { sizeof: 24, inode: 0, size: 8, changed: 16 } as const;
export const EXEC_RECORD = {
  sizeof: 208, head: 0, time: 16, forked: 24, previous: 32, cwd_inode: 40, exe: 48, script: 72,
  neighbourhood: 96, pid: 100, parent_pid: 104, uid: 108, euid: 112, uts_namespace: 116, argument_bytes: 120,
  environment_bytes: 124, exe_fs: 128, cwd_fs: 132, exe_length: 136, cwd_length: 140, hostname: 144,
} as const;
export const EXIT_RECORD = { sizeof: 40, head: 0, time: 16, forked: 24, pid: 32, status: 36 } as const;
export const RUNNING_PROGRAM = { sizeof: 24, serial: 0, exec_id: 8, flags: 16, ended: 20 } as const;
export const RECEIPT_COUNTERS = { sizeof: 24, last_serial: 0, lost: 8, last_wake: 16 } as const;
export const RECEIPT_LOSER = { sizeof: 8, neighbourhood: 0, uid: 4 } as const;
export const RECEIPT_SETTINGS = { sizeof: 24, epoch: 0, key_inode: 8, key_size: 16, key_fs: 20 } as const;
export const CHANGE_COUNTS = { sizeof: 1048576, changes: 0, mappings: 524288 } as const;
export const USE_RECORD = {
  sizeof: 24, time: 0, neighbourhood: 8, pid: 12, fs: 16, use: 20, length: 22,
} as const;
export const LOSS_KEY = { sizeof: 8, neighbourhood: 0, loss: 4 } as const;
export const SCOPE = { sizeof: 16, project: 0, uid: 8, tree: 12 } as const;
export const SCOPE_SETTINGS = { sizeof: 16, keys: 0, has_layers: 8, layer_epoch: 12 } as const;
export const APPROVAL_KEY = { sizeof: 32, scope: 0, target: 16, generation: 24, verb: 28, port: 30 } as const;
export const EXPIRING_GATES = { sizeof: 16, gates: 0, expires: 8 } as const;
export const APPROVAL = { sizeof: 64, lifts: 0 } as const;
export const RESOLVED_NAME = { sizeof: 16, digest: 0, expires: 8 } as const;
export const RESOLVED_NAMES = { sizeof: 128, names: 0 } as const;
export const LAYER_BINDING = { sizeof: 24, gates: 0, generation: 16 } as const;
export const LAYERING = { sizeof: 64, project: 0, is_bound: 8, layers: 16 } as const;
export const SENSOR_EVENT = {
  sizeof: 72, time: 0, pid: 8, parent: 12, request: 16, reply: 20, received: 24, read: 28, written: 32,
  program: 36, argument_bytes: 40, arguments: 44, options: 46, variables: 48, threads: 50, traits: 52,
  contents: 54, input_position: 56, code: 58, kind: 60, streams: 61, channels: 64, unused: 65,
} as const;
