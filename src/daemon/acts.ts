/** Describes a kernel event so that it can be judged again. */
import type { Act, Trait } from '../journal/act.js';
import {
  EVENT_AT_DESTINATION,
  EVENT_CLEARED,
  EVENT_DIRECTORY,
  EVENT_EXCHANGE,
  EVENT_EXEC,
  EVENT_INTERPRETER,
  EVENT_MOVE,
  EVENT_NO_LISTENER,
  EVENT_OTHER_BYTES,
  EVENT_OWN_LISTENER,
  EVENT_READ_STRICTLY,
  EVENT_SOCKET,
  EVENT_SPARE_OUTSIDE,
  EVENT_SYMLINK,
  EVENT_TRUNCATED,
} from '../kernel/abi.js';
import type { KernelEvent } from '../kernel/events.js';
import { formatAddress } from '../policy/address.js';
import { isAscii } from '../policy/bytes.js';
import type { Bytes } from '../policy/model.js';

/** What the daemon knows the target by. */
export interface Naming {
  /** The host's names for a file, and for the other side of a move. */
  paths: Bytes[];
  otherPaths: Bytes[];
  /** An address's names: those that the tree looked up, and those in /etc/hosts. */
  names: string[];
  hostNames: string[];
}

const TRAITS: [Trait, number][] = [
  ['exec', EVENT_EXEC],
  ['interpreter', EVENT_INTERPRETER],
  ['spared', EVENT_SPARE_OUTSIDE],
  ['symlink', EVENT_SYMLINK],
  ['directory', EVENT_DIRECTORY],
  ['socket', EVENT_SOCKET],
  ['exchange', EVENT_EXCHANGE],
  ['cleared', EVENT_CLEARED],
];

function fileAct(
  { flags, verbs, storage, other }: KernelEvent,
  { paths, otherPaths }: Naming,
): Act | undefined {
  if (flags & (EVENT_TRUNCATED | EVENT_READ_STRICTLY)) return undefined;
  if (other && other.path.length >= EVENT_OTHER_BYTES) return undefined;
  const found = TRAITS.filter(([, flag]) => flags & flag).map(([trait]) => trait);
  if (storage !== 'placed') found.push(storage);
  const traits = found.length > 0 ? found : undefined;
  if (flags & EVENT_MOVE) {
    const [from, to] = flags & EVENT_AT_DESTINATION ? [otherPaths, paths] : [paths, otherPaths];
    return { kind: 'move', from, to, traits };
  }
  const targetSaysAll = paths.length === 1 && isAscii(paths[0] as Bytes);
  return { kind: 'path', verbs, paths: targetSaysAll ? undefined : paths, traits };
}

/** Undefined where the event does not hold enough. */
export function actOf(event: KernelEvent, naming: Naming): Act | undefined {
  const { verbs, reason, targetKind, flags, number: port } = event;
  if (verbs.length === 0 || reason === 'unsteered-lookup') return undefined;
  const needsNoTarget = verbs.includes('guard') || verbs.includes('become-root');
  if (needsNoTarget || reason === 'socket-kind' || reason === 'socket-option')
    return { kind: 'blanket', verbs };
  if (targetKind === 'path') return fileAct(event, naming);
  if (targetKind === 'abstract') return { kind: 'abstract', name: event.bytes.toString('latin1') };

  const address = formatAddress(event.address);
  if (verbs.includes('listen')) return { kind: 'listen', address, port };
  const listener = flags & EVENT_OWN_LISTENER ? 'own' : flags & EVENT_NO_LISTENER ? 'none' : undefined;
  return { kind: 'connect', address, port, names: naming.names, hostNames: naming.hostNames, listener };
}
