/** Puts a kernel event into words for the journal. */
import {
  EVENT_ALLOWED,
  EVENT_EXEC,
  EVENT_INTERPRETER,
  EVENT_MOVE,
  EVENT_NO_LISTENER,
  EVENT_OWN_LISTENER,
  EVENT_TRUNCATED,
  type KernelVerb,
  type Reason,
} from '../../abi/generated.js';
import { formatAddress, isLoopback } from '../../base/address.js';
import { fromBytes } from '../../base/bytes.js';
import type { KernelEvent } from '../../kernel/events.js';
import type { Naming } from './acts.js';

const GUARDS: Partial<Record<Reason, string>> = {
  signal: 'A limited neighbourhood may not signal a process outside its tree.',
  trace: 'A limited neighbourhood may not trace or look inside a process outside its tree.',
  terminal: "A limited neighbourhood may not type into a terminal, or open another's.",
  bpf: 'A limited neighbourhood may not use BPF.',
  kernel: 'A limited neighbourhood may not load kernel code or reach into the kernel.',
  device: 'A limited neighbourhood may not open or make a raw device.',
  mount: 'A limited neighbourhood may not make a mount that could change a verdict.',
};

export const GUARD_ACTIONS = Object.keys(GUARDS);

const DETAILS: Partial<Record<Reason, string>> = {
  unplaced: "the file has no name among the host's mounts, or its path is too long to judge",
  'from-memory': 'the program has no name on the host',
  'sheds-limit': 'the rename or link would shed a limit',
  'reserved-name': 'a symbolic link at this name would redirect a protected path',
  'directory-move': 'moving the directory would change what is protected; mv copies it instead',
  keyring: 'a key in the kernel keyring',
  'unsteered-lookup': "this look-up cannot be sent through agentguard's resolver",
  'socket-kind': 'where this kind of socket sends cannot be judged',
  'socket-option': 'this option would send packets past the address that was judged',
  untrusted:
    'its commands are not trusted, or it changed a moment ago; the user can review them with "agentguard config trust"',
  'untrusted-link':
    "a symbolic link cannot stand in for a project's config; the user can put a copy in its place",
};

/** What to show for a guard that refuses a kind of call, whose event names no process or file. */
const UNTARGETED: Partial<Record<Reason, string>> = {
  signal: "a descriptor's owner (F_SETOWN)",
  trace: 'perf_event_open(2)',
  bpf: 'bpf(2)',
  kernel: 'a module, a new kernel or a call that lockdown forbids',
};

const ACTIONS: Partial<Record<KernelVerb, string>> = {
  'connect-unix': 'connect',
  'become-root': 'become root',
};

export function actionOf({ reason, verb }: KernelEvent): string {
  if (reason in GUARDS) return reason;
  return reason === 'unsteered-lookup' ? 'resolve' : (ACTIONS[verb] ?? verb);
}

export function guardsReason({ reason }: KernelEvent): string | undefined {
  return GUARDS[reason];
}

export function askedName({ names, hostNames, byAddress }: Naming): string | undefined {
  return (byAddress ? undefined : names[0]) ?? hostNames[0];
}

/** Clients report such a denial as they do a server that is down. */
function isDeniedLocalServer({ reason, flags, address, verb, targetKind, number }: KernelEvent): boolean {
  const byRule = targetKind === 'endpoint' && (reason === 'rule' || reason === 'seen-connection');
  const hasListener = number > 0 && !(flags & EVENT_NO_LISTENER);
  return byRule && verb === 'connect' && !(flags & EVENT_ALLOWED) && hasListener && isLoopback(address);
}

export function detailOf(event: KernelEvent, naming: Naming): string | undefined {
  const { reason, flags, address, verb } = event;
  if (isDeniedLocalServer(event)) return 'the server is up, but the agent did not start it';
  if (askedName(naming)) return `at ${formatAddress(address)}`;
  if (!(flags & EVENT_ALLOWED)) return DETAILS[reason];
  if (flags & EVENT_MOVE) return `renamed or linked from ${fromBytes(naming.otherPaths[0] ?? '')}`;
  if (flags & EVENT_OWN_LISTENER) return 'its own listener';
  if (flags & EVENT_INTERPRETER) return "a script's interpreter";
  return verb === 'run' && !(flags & EVENT_EXEC) ? 'mapped as code' : undefined;
}

/** Port 0 stands for a protocol without ports. */
export function formatEndpoint(host: number[] | string, port: number): string {
  const text = typeof host === 'string' ? host : formatAddress(host);
  if (port === 0) return text;
  return text.includes(':') ? `[${text}]:${port}` : `${text}:${port}`;
}

export function targetOf(event: KernelEvent, naming: Naming): string {
  const { number } = event;
  if (event.reason === 'socket-kind')
    return `socket(${number >>> 24}, ${(number >> 16) & 0xff}, ${number & 0xffff})`;
  if (event.reason === 'socket-option' && event.targetKind !== 'endpoint')
    return `setsockopt(${number >>> 16}, ${number & 0xffff})`;
  // The socket of a FIOSETOWN has no path to show.
  const namesNothing = event.reason === 'signal' && event.targetKind !== 'process';
  return (!namesNothing && namedTarget(event, naming)) || (UNTARGETED[event.reason] ?? '');
}

function namedTarget(event: KernelEvent, naming: Naming): string {
  const { number, bytes } = event;
  switch (event.targetKind) {
    case 'path':
      return fromBytes(naming.paths[0] ?? '') + (event.flags & EVENT_TRUNCATED ? '…' : '');
    case 'abstract':
      return `@${fromBytes(bytes)}`;
    case 'text':
      return fromBytes(bytes);
    case 'endpoint':
      return formatEndpoint(askedName(naming) ?? event.address, number);
    case 'process':
      return `pid ${number}`;
    default:
      return '';
  }
}
