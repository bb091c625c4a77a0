/** The certificates that the gateway shows for intercepted hosts. */
import { createSecureContext, type SecureContext } from 'node:tls';
import { BoundedMap } from '../../../../base/bounded-map.js';
import { coversHost, isName } from '../../../../policy/grants/origins.js';
import type { Authority, KeyAndCertificate } from '../../intercept/certificates.js';

const REMEMBERED_NAMES = 256;
export const RENEW_MS = 86_400_000;

async function sign(authority: Authority, hosts: string[]): Promise<KeyAndCertificate> {
  return (await import('../../intercept/certificates.js')).newServerCertificate(authority, hosts);
}

export class ServerCertificates {
  private readonly contexts = new BoundedMap<string, { context: SecureContext; madeAt: number }>(
    REMEMBERED_NAMES,
  );

  constructor(private readonly authorities: Authority[]) {}

  /** For a client that sends no name. It has every intercepted address. */
  async forAddresses(): Promise<KeyAndCertificate | undefined> {
    const authority = this.authorities.find(({ hosts }) => !hosts.some(isName));
    return authority && sign(authority, authority.hosts);
  }

  async forName(written: string): Promise<SecureContext> {
    const name = written.toLowerCase();
    const known = this.contexts.get(name);
    if (known && Math.abs(Date.now() - known.madeAt) < RENEW_MS) return known.context;
    const authority = this.authorities.find(({ hosts }) => hosts.some((host) => coversHost(host, name)));
    if (!authority || !/^[\w.-]+$/.test(name)) throw new Error('that name is not intercepted');
    const context = createSecureContext(await sign(authority, [name]));
    this.contexts.set(name, { context, madeAt: Date.now() });
    return context;
  }
}
