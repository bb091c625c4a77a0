/** Names for this machine itself. Often only systemd-resolved or nss-myhostname knows them. */
import { hostname } from 'node:os';

/** Such a name is never sent upstream, where its labels could carry data. */
export function isBeneathLocalhost(name: string): boolean {
  return name === 'localhost' || name.endsWith('.localhost');
}

export function isOwnHostName(name: string): boolean {
  return name === hostname().toLowerCase();
}

export function isLocalName(name: string): boolean {
  return isBeneathLocalhost(name) || isOwnHostName(name);
}
