/** The rules that agentguard adds to every policy. They name no tag: `bind` decides where they apply. */
import { type Bytes, fromBytes } from '../base/bytes.js';
import type { AccessRule, Entry, Verb } from '../policy/model.js';
import { parseEntry } from '../policy/read/entry.js';
import { literalSegments } from './segments.js';

/** agentguard's own files on this machine, by their real names. */
export interface OwnFiles {
  readable: Bytes[];
  private: Bytes[];
}

export interface BuiltInRules {
  /** The first rule's gate also stands for the guards that are not about a path. */
  guards: [AccessRule, AccessRule];
  otherResolvers: AccessRule;
}

export const GUARD_RULE = 'always on';

/** Writing these files runs a program outside the neighbourhood, or stops processes outside it. */
const KERNEL_CONTROLS = [
  '/proc/sysrq-trigger',
  '/proc/sys/kernel',
  '/proc/sys/fs/binfmt_misc',
  '/sys/kernel',
  '/sys/power',
  '/sys/fs/cgroup/**/{cgroup.kill,cgroup.freeze,freezer.state,release_agent}',
];

/** Raw devices whose numbers are not fixed. The kernel knows the others by number. */
const RAW_DEVICES = [
  '/dev/{nvme,ng,mtd,hidraw,watchdog}[0-9]*',
  '/dev/{bsg,cpu,vfio,snapshot,watchdog,loop-control,btrfs-control,mapper/control}',
];

/** When these sockets refuse, the C library falls back on DNS, which is steered to agentguard's resolver. */
const RESOLVER_SOCKETS = [
  '/run/nscd/socket',
  '/var/run/nscd/socket',
  '/run/systemd/resolve/io.systemd.Resolve',
  '/run/avahi-daemon/socket',
];

function rule(verbs: Verb[], patterns: string[], paths: Bytes[], because: string): AccessRule {
  const literal = (path: Bytes): Entry => ({
    kind: 'path',
    anchor: 'root',
    segments: literalSegments(path),
    text: fromBytes(path),
  });
  const include = [...patterns.flatMap((pattern) => parseEntry(pattern)), ...paths.map(literal)];
  return {
    kind: 'access',
    id: GUARD_RULE,
    sentence: GUARD_RULE,
    tags: [],
    mode: 'enforce',
    because,
    line: 1,
    column: 1,
    verbs,
    outside: false,
    object: { kind: 'list', include, except: [] },
    except: [],
  };
}

export function builtInRules(own: OwnFiles): BuiltInRules {
  return {
    guards: [
      rule(
        ['write'],
        KERNEL_CONTROLS,
        own.readable,
        'A limited neighbourhood may not change agentguard or the kernel.',
      ),
      rule(
        ['read', 'write'],
        RAW_DEVICES,
        own.private,
        "A limited neighbourhood may not open agentguard's state or a raw device.",
      ),
    ],
    otherResolvers: rule(['connect'], RESOLVER_SOCKETS, [], "Look-ups go through agentguard's resolver."),
  };
}

/** Applies only to the users whose links did not all fit in the tables. */
export function overflowRule(directories: Bytes[]): AccessRule {
  return rule(
    ['read', 'write', 'run', 'connect'],
    [],
    directories,
    'This user has more symbolic links from protected paths than the tables hold, and some lead here.',
  );
}
