/** Turns a kernel event into an Act, which `replay` can judge again under another policy. */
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
} from '../../abi/generated.js';
import { formatAddress } from '../../base/address.js';
import { type Bytes, isAscii } from '../../base/bytes.js';
import type { KernelEvent } from '../../kernel/events.js';
import type { Act, Trait } from '../journal/act.js';

/** The names that the daemon knows for an event's target. */
export interface Naming {
  /** The host's names for a file, and for the other side of a move. */
  paths: Bytes[];
  otherPaths: Bytes[];
  /** An address's names: those that the tree looked up, and those in /etc/hosts. */
  names: string[];
  hostNames: string[];
  /** The connecting process looked up none of `names` itself. */
  byAddress?: true;
}

const TRAITS: { trait: Trait; flag: number }[] = [
  { trait: 'exec', flag: EVENT_EXEC },
  { trait: 'interpreter', flag: EVENT_INTERPRETER },
  { trait: 'spared', flag: EVENT_SPARE_OUTSIDE },
  { trait: 'symlink', flag: EVENT_SYMLINK },
  { trait: 'directory', flag: EVENT_DIRECTORY },
  { trait: 'socket', flag: EVENT_SOCKET },
  { trait: 'exchange', flag: EVENT_EXCHANGE },
  { trait: 'cleared', flag: EVENT_CLEARED },
];

function fileAct(
  { flags, verbs, storage, other, facts: [source, destination] }: KernelEvent,
  { paths, otherPaths }: Naming,
): Act | undefined {
  if (flags & (EVENT_TRUNCATED | EVENT_READ_STRICTLY)) return undefined;
  if (other && other.path.length >= EVENT_OTHER_BYTES) return undefined;
  const found = TRAITS.filter(({ flag }) => flags & flag).map(({ trait }) => trait);
  if (storage !== 'placed') found.push(storage);
  const traits = found.length > 0 ? found : undefined;
  if (flags & EVENT_MOVE) {
    const [from, to] = flags & EVENT_AT_DESTINATION ? [otherPaths, paths] : [paths, otherPaths];
    return { kind: 'move', from, to, traits, facts: [Number(source), Number(destination)] };
  }
  const targetSaysAll = paths.length === 1 && isAscii(paths[0] as Bytes);
  return {
    kind: 'path',
    verbs,
    paths: targetSaysAll ? undefined : paths,
    traits,
    facts: source ? [Number(source)] : undefined,
  };
}

/** Returns undefined if the event holds too little to be judged again. */
export function actOf(event: KernelEvent, naming: Naming): Act | undefined {
  const { verbs, reason, targetKind, flags, number: port } = event;
  if (verbs.length === 0 || reason === 'unsteered-lookup') return undefined;
  const needsNoTarget = verbs.includes('guard') || verbs.includes('become-root');
  if (needsNoTarget || reason === 'socket-kind' || reason === 'socket-option')
    return { kind: 'blanket', verbs };
  if (targetKind === 'path') return fileAct(event, naming);
  if (targetKind === 'abstract') return { kind: 'abstract', name: event.bytes };

  const address = formatAddress(event.address);
  if (verbs.includes('listen')) return { kind: 'listen', address, port };
  const listener = flags & EVENT_OWN_LISTENER ? 'own' : flags & EVENT_NO_LISTENER ? 'none' : undefined;
  const { names, hostNames, byAddress } = naming;
  return { kind: 'connect', address, port, names, hostNames, listener, byAddress };
}
