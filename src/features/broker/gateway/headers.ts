/** Chooses the headers that cross the gateway. Lists alternate names and values, like `rawHeaders`. */
import type { IncomingMessage } from 'node:http';
import { findHandle } from '../../../base/handle.js';
import { isBeneath } from '../../../policy/grants/request-pattern.js';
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

/** Derives the framing from what Node parsed, so that no body can pass for a second request. */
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

/** Points a URL within the upstream back at the gateway, where it is judged like any request. */
function throughGateway(url: string, { upstream }: Route, request: IncomingMessage): string {
  const isAbsolute = /^(https?:)?\/\/\S+$/i.test(url) && URL.canParse(url, upstream.origin);
  const target = isAbsolute ? new URL(url, upstream.origin) : undefined;
  if (target?.origin !== upstream.origin || !isBeneath(target.pathname, upstream.path)) return url;
  return `http://${request.headers.host}${target.pathname}${target.search}${target.hash}`;
}

/** Redirects, pages and jobs to poll come in headers of many names, as a whole value or a `Link`'s `<URL>`. */
function withUrlsThroughGateway(name: string, value: string, route: Route, request: IncomingMessage): string {
  if (name.endsWith('-allow-origin')) return value;
  if (name !== 'link') return throughGateway(value, route, request);
  return value.replace(/(?<=<)[^<>]*(?=>)/g, (url) => throughGateway(url, route, request));
}

export function replyHeaders(
  reply: IncomingMessage,
  { request, route, upstream }: { request: IncomingMessage; route: Route; upstream: Upstream },
  isDecoded: boolean,
): string[] {
  return endToEnd(reply, NOT_RETURNED).flatMap(([name, written]) => {
    if (isDecoded && plainName(name) === 'content-length') return [];
    const value = scrubText(written, upstream.forms);
    return [scrubText(name, upstream.forms), withUrlsThroughGateway(plainName(name), value, route, request)];
  });
}
