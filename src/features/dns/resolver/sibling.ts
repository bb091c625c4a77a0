/**
 * Looks up another container's name. Where the network is not Docker's, the agent itself could answer in the
 * server's place. So an answer counts only for addresses on the container's own link, less its gateway.
 */
import { inNetwork, parseAddress } from '../../../base/address.js';
import { addressesOf, followChain } from './chain.js';
import type { Outcome } from './look-up.js';
import { FLAG, RCODE } from './message.js';
import type { Route } from './protocol.js';
import { type Lookup, writeQuery } from './query.js';
import { readMessage } from './read-message.js';

function isSibling(text: string, routes: Route[]): boolean {
  const address = parseAddress(text) ?? [];
  const isOnLink = ({ network, prefixLength, gateway }: Route): boolean =>
    !gateway.some(Boolean) && prefixLength > 0 && inNetwork(address, network, prefixLength);
  return routes.some(isOnLink) && !routes.some(({ gateway }) => gateway.join('.') === text);
}

export async function lookUpSibling(
  lookup: Lookup,
  routes: Route[],
  ask: (query: Buffer) => Promise<Buffer | undefined>,
): Promise<Outcome | undefined> {
  const bytes = await ask(writeQuery(lookup, 0, false));
  const reply = bytes && readMessage(bytes);
  const chain =
    reply && (reply.flags & FLAG.rcode) === RCODE.NOERROR ? followChain(lookup, reply.answers) : undefined;
  if (!chain || chain.links.length > 0) return undefined;
  const addresses = addressesOf(chain);
  const isSound = addresses.every(({ address }) => isSibling(address, routes));
  return isSound ? { rcode: RCODE.NOERROR, answers: chain.records, addresses } : undefined;
}
