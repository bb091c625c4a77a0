/** Describes the refusal of what a connection asked of an address that only a name had opened. */
import type { Reason } from '../kernel/abi.js';
import type { KernelEvent } from '../kernel/events.js';
import { REFUSED_SOCKET } from '../kernel/resets.js';
import { formatAddress } from '../policy/address.js';
import { blame } from './attribution.js';
import type { Actor, Judge, Objection } from './recorder.js';
import { formatEndpoint } from './wording.js';

const FAULTS: Partial<Record<Reason, string>> = {
  'unlisted-name': 'the TLS hello or HTTP request asked for this name',
  'no-name': 'the TLS hello or HTTP request named no host',
  'unreadable-name': 'the host that the connection asked for could not be read',
  quic: 'QUIC hides the host that it asks for; use TCP',
};

export function isGreeting({ reason }: KernelEvent): boolean {
  return reason in FAULTS;
}

/** `opener` is a name that the address was resolved from. */
export function objectionToGreeting(
  { address, number: port, bytes, reason, gates }: KernelEvent,
  { lineage }: Actor,
  { generation }: Judge,
  opener = 'a listed name',
): Objection {
  const names = bytes.length > REFUSED_SOCKET.size ? [bytes.toString('latin1', REFUSED_SOCKET.size)] : [];
  const written = formatAddress(address);
  return {
    action: 'connect',
    target: formatEndpoint(names[0] ?? address, port),
    detail: `${written} is open for ${opener}, but ${FAULTS[reason]}`,
    act: { kind: 'connect', address: written, port, names, hostNames: [] },
    rule: blame(generation, lineage, gates, ['connect'], { kind: 'endpoint', address, port, names }),
  };
}
