/** Which headers cross the gateway. Lists are flat, with each name before its value, as Node's raw ones are. */
import type { IncomingMessage } from 'node:http';
import { isBeneath } from '../../policy/request-pattern.js';
import { findHandle } from '../handle.js';
import { scrubText } from '../scrubber.js';
import type { Route } from './protocol.js';
import type { Upstream } from './upstream.js';

const HOP_BY_HOP = 'connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings';
/** Frameworks take these for the real method, path or host. */
const OVERRIDES =
  'forwarded|x-forwarded-.*|x-(http-)?method(-override)?|x-(original|rewrite)-.*|x-(http-)?host(-override)?';
/** The gateway writes these itself. */
const REWRITTEN = 'host|content-length|accept-encoding|expect|authorization';
/** A reply that repeats the secret could be fetched in pieces too small to recognise. */
const RANGES = '(if-|request-)?range';
const NOT_SENT = new RegExp(`^(${HOP_BY_HOP}|${OVERRIDES}|${REWRITTEN}|${RANGES})$`);
/** A session's cookie would be as good as the secret, and would outlast the lease. */
const NOT_RETURNED = new RegExp(`^(${HOP_BY_HOP}|set-cookie2?|alt-svc|accept-ranges|content-encoding)$`);

/** Some servers read an underscore as a hyphen. */
function plainName(name: string): string {
  return name.toLowerCase().replaceAll('_', '-');
}

function endToEnd({ rawHeaders, headers }: IncomingMessage, dropped: RegExp): [string, string][] {
  const hopByHop = headers.connection?.split(',').map((name) => plainName(name.trim())) ?? [];
  return rawHeaders.flatMap((name, index): [string, string][] =>
    index % 2 === 1 || dropped.test(plainName(name)) || hopByHop.includes(plainName(name))
      ? []
      : [[name, rawHeaders[index + 1] as string]],
  );
}

export function handleOf({ rawHeaders }: IncomingMessage): string | undefined {
  return rawHeaders.map(findHandle).find(Boolean);
}

/** From what was parsed, never from what was copied, so that no body can pass for a second request. */
function framingOf({ headers, method = '' }: IncomingMessage): string[] {
  if (headers['transfer-encoding']) return ['Transfer-Encoding', 'chunked'];
  const length = headers['content-length'] ?? (/^(POST|PUT|PATCH)$/.test(method) ? '0' : undefined);
  return length === undefined ? [] : ['Content-Length', length];
}

export function requestHeaders(request: IncomingMessage, { header }: Route, upstream: Upstream): string[] {
  const copied = endToEnd(request, NOT_SENT).filter(
    ([name, value]) => plainName(name) !== plainName(header.name) && !findHandle(value),
  );
  return [
    ...['Host', upstream.host, header.name, upstream.headerValue],
    // A compressed reply could not be searched for the secret.
    ...['Accept-Encoding', 'identity'],
    ...framingOf(request),
    ...copied.flat(),
  ];
}

/** A redirect within the upstream comes back through the gateway, to be judged like any request. */
function throughGateway(location: string, { upstream }: Route, request: IncomingMessage): string {
  const target = URL.canParse(location) ? new URL(location) : undefined;
  if (target?.origin !== upstream.origin || !isBeneath(target.pathname, upstream.path)) return location;
  return `http://${request.headers.host}${target.pathname}${target.search}`;
}

export function replyHeaders(
  reply: IncomingMessage,
  { request, route, upstream }: { request: IncomingMessage; route: Route; upstream: Upstream },
  isDecoded: boolean,
): string[] {
  return endToEnd(reply, NOT_RETURNED).flatMap(([name, written]) => {
    if (isDecoded && plainName(name) === 'content-length') return [];
    const value = scrubText(written, upstream.forms);
    return [
      scrubText(name, upstream.forms),
      plainName(name) === 'location' ? throughGateway(value, route, request) : value,
    ];
  });
}
