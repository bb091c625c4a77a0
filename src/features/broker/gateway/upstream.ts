/** One route's server and the secret for it, ready for use. */
import type { ClientRequest, RequestOptions } from 'node:http';
import { createSecureContext, type SecureContext } from 'node:tls';
import { systemAuthorities } from '../../../sys/http/authorities.js';
import { HttpClient } from '../../../sys/http/client.js';
import { formsOf } from '../scrubber.js';
import { requireFitForHeader } from '../secret-value.js';
import type { GatewayLimits } from './limits.js';
import type { Credential, Route } from './protocol.js';

export interface Upstream {
  host: string;
  headerValue: string;
  /** The encodings of the secret to mask in replies. */
  forms: Buffer[];
  /** Names the authorities that its certificate is checked against. */
  trusts: string;
  request(options: RequestOptions): ClientRequest;
}

/** Encodes Basic credentials that hold a colon: base64 has none, so they are still `user:password`. */
function headerValueOf({ header }: Route, secret: string): string {
  const value = header.template.replace('{}', () => secret);
  const [, scheme, credentials] = /^(basic +)(.*:.*)$/i.exec(value) ?? [];
  return credentials ? `${scheme}${Buffer.from(credentials).toString('base64')}` : value;
}

/** `source` names the authorities, for the message about a certificate that none of them signed. */
function trustOf(granted: string | undefined): { pem?: string; source: string } {
  if (granted !== undefined) return { pem: granted, source: 'the grant\'s "ca"' };
  const system = systemAuthorities();
  return { pem: system?.pem, source: system?.file ?? "Node's own authorities, as the system has no bundle" };
}

export class Upstreams {
  private readonly known = new Map<string, { upstream: Promise<Upstream>; timer?: NodeJS.Timeout }>();
  /** TLS contexts by CA bundle, cached because each is slow to make and takes megabytes. */
  private readonly contexts = new Map<string | undefined, SecureContext>();

  constructor(
    private readonly fetchCredential: (secret: string) => Promise<Credential>,
    private readonly limits: GatewayLimits,
  ) {}

  /** Fetches the secret from the daemon when it is first needed, and again after the route's ttl. */
  get(route: Route): Promise<Upstream> {
    const known = this.known.get(route.name);
    if (known) return known.upstream;
    const upstream = this.fetchCredential(route.name).then((credential) => this.prepare(route, credential));
    const entry: { upstream: Promise<Upstream>; timer?: NodeJS.Timeout } = { upstream };
    const forgetAfter = (ms: number): void => {
      if (this.known.get(route.name) === entry)
        entry.timer = setTimeout(() => this.known.delete(route.name), ms).unref();
    };
    upstream.then(
      () => forgetAfter(route.ttlSeconds * 1000),
      () => forgetAfter(this.limits.failureMs),
    );
    this.known.set(route.name, entry);
    return upstream;
  }

  forget(): void {
    for (const { timer } of this.known.values()) clearTimeout(timer);
    this.known.clear();
    this.contexts.clear();
  }

  private contextFor(authorities: string | undefined): SecureContext {
    const context = this.contexts.get(authorities) ?? createSecureContext({ ca: authorities });
    this.contexts.set(authorities, context);
    return context;
  }

  private prepare(route: Route, { value, authorities }: Credential): Upstream {
    requireFitForHeader(value);
    const url = new URL(route.upstream.origin);
    const { pem, source } = trustOf(authorities);
    const client = new HttpClient(url, {
      idleMs: this.limits.idleUpstreamMs,
      secureContext: () => this.contextFor(pem),
    });
    return {
      host: url.host,
      headerValue: headerValueOf(route, value),
      forms: formsOf([value]),
      trusts: source,
      request: (options) => client.request(options),
    };
  }
}
