/** The secrets' values, and the connections to their upstreams, for as long as each grant's ttl. */
import { createSecureContext, type SecureContext } from 'node:tls';
import { BoundedMap } from '../../../base/bounded-map.js';
import type { SecretGrant } from '../../../policy/model.js';
import { systemAuthorities } from '../../../sys/http/authorities.js';
import { HttpClient } from '../../../sys/http/client.js';
import { formsOf } from '../scrubber.js';
import { formOf, maskedPartsOf } from '../secret-forms.js';
import type { GatewayHooks } from './hooks.js';
import type { GatewayLimits } from './limits.js';
import type { Credential } from './protocol.js';

/** Only a wildcard upstream has more hosts than this. */
const CLIENTS_PER_SECRET = 64;

export interface Access {
  /** Empty for requests that carry no handle. */
  value: string;
  /** The encodings of the secret to mask in replies. */
  forms: Buffer[];
  /** Names the authorities that an upstream's certificate is checked against. */
  trusts: string;
  clientFor(origin: string): HttpClient;
}

interface Entry {
  uid?: number;
  access: Promise<Access>;
  timer?: NodeJS.Timeout;
}

/** `source` names the authorities, for the message about a certificate that none of them signed. */
function trustOf(granted: string | undefined): { pem?: string; source: string } {
  if (granted !== undefined) return { pem: granted, source: 'the grant\'s "ca"' };
  const system = systemAuthorities();
  return { pem: system?.pem, source: system?.file ?? "Node's own authorities, as the system has no bundle" };
}

export class Credentials {
  private readonly known = new Map<string, Entry>();
  /** TLS contexts by CA bundle, cached because each is slow to make and takes megabytes. */
  private readonly contexts = new Map<string | undefined, SecureContext>();

  constructor(
    private readonly daemon: GatewayHooks['daemon'],
    private readonly limits: GatewayLimits,
  ) {}

  /** Asks the daemon when the value is first needed, and again after the ttl. With no user, there is no value. */
  get(grant: SecretGrant, uid: number | undefined): Promise<Access> {
    const key = `${grant.name} ${uid}`;
    const known = this.known.get(key);
    if (known) return known.access;
    const fetched = this.daemon.call('credential', { secret: grant.name, uid });
    const entry: Entry = { uid, access: fetched.then((credential) => this.prepare(grant, credential)) };
    const forgetAfter = (ms: number): void => {
      if (this.known.get(key) === entry) entry.timer = setTimeout(() => this.known.delete(key), ms).unref();
    };
    entry.access.then(
      () => forgetAfter(grant.ttlSeconds * 1000),
      () => forgetAfter(this.limits.failureMs),
    );
    this.known.set(key, entry);
    return entry.access;
  }

  /** Forgets one user's values, or all. */
  forget(user?: number): void {
    for (const [key, { uid, timer }] of this.known) {
      if (user !== undefined && uid !== user) continue;
      clearTimeout(timer);
      this.known.delete(key);
    }
    if (user === undefined) this.contexts.clear();
  }

  private contextFor(authorities: string | undefined): SecureContext {
    const context = this.contexts.get(authorities) ?? createSecureContext({ ca: authorities });
    this.contexts.set(authorities, context);
    return context;
  }

  private prepare(grant: SecretGrant, { value, authorities, proxyLogin }: Credential): Access {
    const { pem, source } = trustOf(authorities);
    const proxy = grant.kind === 'http' ? grant.proxy : undefined;
    const options = {
      idleMs: this.limits.idleUpstreamMs,
      secureContext: () => this.contextFor(pem),
      proxy: proxy && { origin: new URL(proxy.origin), login: proxyLogin },
    };
    const clients = new BoundedMap<string, HttpClient>(CLIENTS_PER_SECRET);
    return {
      value: value ?? '',
      forms: value === undefined ? [] : formsOf(maskedPartsOf(formOf(grant), value)),
      trusts: source,
      clientFor(origin) {
        const client = clients.get(origin) ?? new HttpClient(new URL(origin), options);
        clients.set(origin, client);
        return client;
      },
    };
  }
}
