/** Chooses the headers that cross the gateway. Lists alternate names and values, like `rawHeaders`. */
import type { IncomingMessage } from 'node:http';
import { findHandle } from '../../../../base/handle.js';
import { isBeneath } from '../../../../policy/grants/request-pattern.js';
import type { Upstream } from '../../../../policy/model.js';
import { scrubText } from '../../scrubber.js';
import { opensWebSocket } from './websocket.js';

/** What a request takes to its upstream: the secret itself, a signature made with it, or neither. */
export type Cargo = 'secret' | 'signature' | 'nothing';

const HOP_BY_HOP = 'connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings';
/** Frameworks take these for the real method, path or host. */
const OVERRIDES =
  'forwarded|x-forwarded-.*|x-(http-)?method(-override)?|x-(original|rewrite)-.*|x-(http-)?host(-override)?';
/** The gateway writes these itself. */
const REWRITTEN = 'host|content-length|expect';
/** A reply that repeats the secret could be compressed, or fetched in pieces too small to recognise. */
const HIDING = '(if-|request-)?range|accept-encoding';
/** A session's cookie would be as good as the secret, and would outlast the lease. */
const COOKIES = 'set-cookie2?';

const anyOf = (...names: string[]): RegExp => new RegExp(`^(${names.join('|')})$`);
const ALWAYS = [HOP_BY_HOP, OVERRIDES, REWRITTEN, 'sec-websocket-extensions'];
const NOT_SENT: Record<Cargo, RegExp> = {
  secret: anyOf(...ALWAYS, 'authorization', HIDING),
  signature: anyOf(...ALWAYS, 'authorization|date|x-amz-date|x-amz-security-token'),
  nothing: anyOf(...ALWAYS),
};
const NOT_RETURNED: Record<Cargo, RegExp> = {
  secret: anyOf(HOP_BY_HOP, 'alt-svc', COOKIES, 'accept-ranges|content-encoding'),
  signature: anyOf(HOP_BY_HOP, 'alt-svc', COOKIES),
  nothing: anyOf(HOP_BY_HOP, 'alt-svc'),
};
export const UPGRADE = ['Connection', 'Upgrade', 'Upgrade', 'websocket'];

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

export function handlesOf({ rawHeaders }: IncomingMessage): string[] {
  return rawHeaders.flatMap((text) => findHandle(text) ?? []);
}

/** Derives the framing from what Node parsed, so that no body can pass for a second request. */
export function framingOf(request: IncomingMessage, wholeBody: Buffer | undefined): string[] {
  const { headers, method = '' } = request;
  if (opensWebSocket(request)) return UPGRADE;
  if (wholeBody?.length) return ['Content-Length', String(wholeBody.length)];
  if (headers['transfer-encoding']) return ['Transfer-Encoding', 'chunked'];
  const length = headers['content-length'] ?? (/^(POST|PUT|PATCH)$/.test(method) ? '0' : undefined);
  return length === undefined ? [] : ['Content-Length', length];
}

/** The client's headers that go upstream. */
export function copiedHeaders(request: IncomingMessage, cargo: Cargo): [string, string][] {
  return endToEnd(request, NOT_SENT[cargo]).filter(([, value]) => !findHandle(value));
}

/** Encodes Basic credentials that hold a colon: base64 has none, so they are still `user:password`. */
function headerValueOf(template: string, secret: string): string {
  const value = template.replace('{}', () => secret);
  const [, scheme, credentials] = /^(basic +)(.*:.*)$/i.exec(value) ?? [];
  return credentials ? `${scheme}${Buffer.from(credentials).toString('base64')}` : value;
}

export function headersWithSecret(
  request: IncomingMessage,
  { name, template }: NonNullable<Upstream['header']>,
  secret: string,
): [string, string][] {
  return [
    [name, headerValueOf(template, secret)],
    ['Accept-Encoding', 'identity'],
    ...copiedHeaders(request, 'secret').filter(([each]) => plainName(each) !== plainName(name)),
  ];
}

/** Points a URL within the upstream back at the gateway, where it is judged like any request. */
function throughGateway(url: string, upstream: Upstream, request: IncomingMessage): string {
  const isAbsolute = /^(https?:)?\/\/\S+$/i.test(url) && URL.canParse(url, upstream.origin);
  const target = isAbsolute ? new URL(url, upstream.origin) : undefined;
  if (target?.origin !== upstream.origin || !isBeneath(target.pathname, upstream.path)) return url;
  return `http://${request.headers.host}${target.pathname}${target.search}${target.hash}`;
}

/** Redirects, pages and jobs to poll come in headers of many names, as a whole value or a `Link`'s `<URL>`. */
function withUrlsThroughGateway(
  name: string,
  value: string,
  upstream: Upstream,
  request: IncomingMessage,
): string {
  if (name.endsWith('-allow-origin')) return value;
  if (name !== 'link') return throughGateway(value, upstream, request);
  return value.replace(/(?<=<)[^<>]*(?=>)/g, (url) => throughGateway(url, upstream, request));
}

export interface ReplyTerms {
  request: IncomingMessage;
  cargo: Cargo;
  forms: Buffer[];
  /** The upstream whose URLs the client knows by the gateway's own. Absent under `intercept`. */
  renamed?: Upstream;
}

export function replyHeaders(
  reply: IncomingMessage,
  { request, cargo, forms, renamed }: ReplyTerms,
  isDecoded: boolean,
): string[] {
  return endToEnd(reply, NOT_RETURNED[cargo]).flatMap(([name, written]) => {
    if (isDecoded && plainName(name) === 'content-length') return [];
    const value = scrubText(written, forms);
    return [
      scrubText(name, forms),
      renamed ? withUrlsThroughGateway(plainName(name), value, renamed, request) : value,
    ];
  });
}
