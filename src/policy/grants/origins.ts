/** The hosts and ports of upstreams' origins. */
import { isIP } from 'node:net';
import type { HttpGrant, SecretGrant } from '../model.js';

/** A name, `*.` and a name, or an address with no brackets. */
export function hostOf(origin: string): string {
  return /^\w+:\/\/(?:\[(.*)\]|([^:]*))/.exec(origin)?.slice(1).join('') ?? '';
}

export function portOf(origin: string): number {
  return Number(/:(\d+)$/.exec(origin)?.[1] ?? (origin.startsWith('https:') ? 443 : 80));
}

/** `*.example.com` covers every name beneath, however deep. */
export function coversHost(pattern: string, host: string): boolean {
  return pattern.startsWith('*.') ? host.endsWith(pattern.slice(1)) : host === pattern;
}

export function servesHost(origin: string, host: string): boolean {
  return coversHost(hostOf(origin), host);
}

export function intercepts(grant: SecretGrant | undefined): grant is HttpGrant {
  return grant?.kind === 'http' && grant.intercept;
}

export function interceptedHosts(grants: Iterable<SecretGrant>): string[] {
  const upstreams = [...grants].flatMap((grant) => (intercepts(grant) ? grant.upstreams : []));
  return [...new Set(upstreams.map(({ origin }) => hostOf(origin)))];
}

export function isName(host: string): boolean {
  return isIP(host) === 0;
}
