/** One route's server and the secret for it, ready for use. */
import { existsSync, readFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { createSecureContext, type SecureContext } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { formsOf } from '../scrubber.js';
import { requireFitForHeader } from '../secret-value.js';
import type { GatewayLimits } from './limits.js';
import type { Credential, Route } from './protocol.js';

/** Debian's, Fedora's and SUSE's. Without any, Node's own authorities are trusted. */
const SYSTEM_AUTHORITIES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
];

export interface Upstream {
  host: string;
  headerValue: string;
  /** What to mask in replies. */
  forms: Buffer[];
  request(options: http.RequestOptions): http.ClientRequest;
}

/** Base64 has no colon, so credentials with one are a user and a password that have yet to be encoded. */
function headerValueOf({ header }: Route, secret: string): string {
  const value = header.template.replace('{}', () => secret);
  const [, scheme, credentials] = /^(basic +)(.*:.*)$/i.exec(value) ?? [];
  return credentials ? `${scheme}${Buffer.from(credentials).toString('base64')}` : value;
}

function systemAuthorities(): string | undefined {
  const file = SYSTEM_AUTHORITIES.find((path) => existsSync(path));
  return file && readFileSync(file, 'latin1');
}

export class Upstreams {
  private readonly known = new Map<string, { upstream: Promise<Upstream>; timer?: NodeJS.Timeout }>();
  /** A context is slow to make, and takes megabytes. */
  private readonly contexts = new Map<string | undefined, SecureContext>();

  constructor(
    private readonly fetchCredential: (secret: string) => Promise<Credential>,
    private readonly limits: GatewayLimits,
  ) {}

  /** The value is asked for when it is first needed, and again after the route's ttl. */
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
    const context =
      this.contexts.get(authorities) ?? createSecureContext({ ca: authorities ?? systemAuthorities() });
    this.contexts.set(authorities, context);
    return context;
  }

  private prepare(route: Route, { value, authorities }: Credential): Upstream {
    requireFitForHeader(value);
    const url = new URL(route.upstream.origin);
    const { hostname, port } = urlToHttpOptions(url);
    const pooling = { keepAlive: true, noDelay: true, timeout: this.limits.idleUpstreamMs };
    const isSecure = url.protocol === 'https:';
    const agent = isSecure
      ? new https.Agent({ ...pooling, rejectUnauthorized: true, secureContext: this.contextFor(authorities) })
      : new http.Agent(pooling);
    const { request } = isSecure ? https : http;
    return {
      host: url.host,
      headerValue: headerValueOf(route, value),
      forms: formsOf([value]),
      request: (options) => request({ ...options, hostname, port, agent }),
    };
  }
}
