/** Describes a denial over the TLS server name or HTTP Host, at an address that only a name had opened. */
import { REFUSED_SOCKET, type Reason } from '../../abi/generated.js';
import { formatAddress } from '../../base/address.js';
import type { KernelEvent } from '../../kernel/events.js';
import { normaliseHostName } from '../../policy/read/network-entry.js';
import { blame } from '../generations/attribution.js';
import { askingOf } from './asking.js';
import type { Actor, Denial, Judge } from './recorder.js';
import { formatEndpoint } from './wording.js';

const FAULTS: Partial<Record<Reason, string>> = {
  'unlisted-name': 'the TLS hello or HTTP request asked for this name',
  'no-name': 'the TLS hello or HTTP request named no host',
  'unreadable-name': 'the host that the connection asked for could not be read',
  quic: 'QUIC hides the host that it asks for; use TCP',
};

export function isServerNameDenial({ reason }: KernelEvent): boolean {
  return reason in FAULTS;
}

/** `opener` is a name that the address was resolved from. */
export function serverNameDenial(
  event: KernelEvent,
  { lineage }: Actor,
  { generation }: Judge,
  opener = 'a listed name',
): Denial {
  const { address, number: port, bytes, reason, gates } = event;
  const names = bytes.length > REFUSED_SOCKET.sizeof ? [bytes.slice(REFUSED_SOCKET.sizeof)] : [];
  const name = names.find((each) => normaliseHostName(each) === each);
  const written = formatAddress(address);
  return {
    action: 'connect',
    target: formatEndpoint(names[0] ?? address, port),
    detail: `${written} is open for ${opener}, but ${FAULTS[reason]}`,
    act: { kind: 'connect', address: written, port, names, hostNames: [] },
    asking: name === undefined ? undefined : askingOf(event, { name }),
    rule: blame(generation, lineage, gates, ['connect'], { kind: 'endpoint', address, port, names }),
  };
}
