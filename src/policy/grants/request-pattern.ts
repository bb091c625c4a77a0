/** Which HTTP requests a secret may be sent with. The gateway and `check` share this code. */
import { quote } from '../diagnostics.js';
import type { RequestPattern, Upstream } from '../model.js';
import { Mistake } from '../read/reporter.js';
import { hostOf, servesHost } from './origins.js';

/** Stands for the GET that opens a WebSocket, which can do far more than read. */
export const WEBSOCKET = 'WEBSOCKET';
/** Not TRACE, which sends the secret back, nor CONNECT. */
export const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS', WEBSOCKET];
export const ANY_REQUEST: RequestPattern = { methods: METHODS, path: '/*' };

const ENCODED_HASH = '%23';
const AWS_ACTION = /^[a-z\d*-]+:[\w*]+$/;
const GRAPHQL_OPERATION = /^(query|subscription|mutation:[\w*]+)$/;

/** What a request asks of an upstream. One with several operations in its body is several of these. */
export interface Asked {
  method: string;
  host: string;
  path: string;
  operation?: string;
}

/** What is left of a path if a proxy decodes it, and the server behind takes the rest for a fragment. */
function beforeHash(path: string): string {
  return path.split(ENCODED_HASH, 1)[0] as string;
}

/** Returns why a server might read this path as a different one, or undefined if the path is safe. */
export function pathFault(path: string): string | undefined {
  if (!/^\/[\w\-.~!$&'()*+,=:@%/[\]]*$/.test(path))
    return 'does not start with "/", or has a character that must be percent-encoded';
  let decoded: string;
  try {
    decoded = decodeURIComponent(path.replaceAll(ENCODED_HASH, '_')).normalize('NFKC');
  } catch {
    return 'has a bad percent-encoding';
  }
  if (/\p{Cc}/u.test(decoded)) return 'encodes a control character';
  const [separator] = /[\\;?#]/.exec(decoded) ?? [];
  if (separator) return `encodes "${separator}", which some servers take for a separator`;
  if (/%([\da-f]{2}|u[\da-f]{4})/i.test(decoded)) return 'is percent-encoded twice';
  if (/\/(\/|[. ]+(\/|$))/.test(decoded)) return 'has an empty, "." or ".." segment';
  return path.includes(ENCODED_HASH) ? pathFault(beforeHash(path)) : undefined;
}

export function isBeneath(path: string, base: string): boolean {
  return path === base || path.startsWith(`${base}/`);
}

/** Paths are compared as they are sent, since servers differ on what `%2F` separates. */
function canonical(path: string): string {
  return path.replace(/%[0-9a-f]{2}/gi, (encoded) => encoded.toUpperCase());
}

/** `*` stands for any characters. */
export function matchesStars(pattern: string, text: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let end = first.length;
  for (const piece of rest) {
    const at = text.indexOf(piece, end);
    if (at < 0) return false;
    end = at + piece.length;
  }
  return text.length - last.length >= end && text.endsWith(last);
}

/** A `{name}` comes before any star, so it lines up with one segment of the path. */
function matchesPath(pattern: string, path: string): boolean {
  if (!pattern.includes('{')) return matchesStars(pattern, path);
  const wanted = pattern.split('/');
  const named = path
    .split('/')
    .map((segment, at) => (segment && wanted[at]?.startsWith('{') ? wanted[at] : segment));
  return matchesStars(pattern, named.join('/'));
}

/** A star stays within its label, since anyone can own a name beneath some hosts, such as a bucket's. */
function matchesHost(pattern: string | undefined, host: string): boolean {
  if (pattern === undefined) return true;
  const [wanted, labels] = [pattern.split('.'), host.split('.')];
  return wanted.length === labels.length && wanted.every((each, at) => matchesStars(each, labels[at] ?? ''));
}

/** The path as the most lenient server would read it. It must have passed `pathFault`. */
export function loosely(path: string): string {
  return decodeURIComponent(beforeHash(path))
    .normalize('NFKC')
    .toLowerCase()
    .replace(/(?<=.)\/$/, '');
}

function matchesAllButPath({ methods, host, operation }: RequestPattern, asked: Asked): boolean {
  return (
    methods.includes(asked.method) &&
    matchesHost(host, asked.host) &&
    (operation === undefined || (asked.operation !== undefined && matchesStars(operation, asked.operation)))
  );
}

/** An encoded `#` that the pattern does not spell out must not hide what the pattern asks for after it. */
export function allowsRequest(patterns: RequestPattern[], asked: Asked): boolean {
  const path = canonical(asked.path);
  return patterns.some(
    (pattern) =>
      matchesAllButPath(pattern, asked) &&
      matchesPath(pattern.path, path) &&
      (pattern.path.includes(ENCODED_HASH) || matchesPath(pattern.path, beforeHash(path))),
  );
}

/** Unlike `allow`, an exception also holds for every other spelling of the path. */
export function exceptsRequest(patterns: RequestPattern[], asked: Asked): boolean {
  const operation = asked.operation?.toLowerCase();
  return patterns.some(
    (pattern) =>
      matchesAllButPath(
        { ...pattern, operation: pattern.operation?.toLowerCase() },
        { ...asked, operation },
      ) &&
      (matchesPath(loosely(pattern.path), loosely(asked.path)) ||
        matchesPath(pattern.path, canonical(asked.path))),
  );
}

/** Whether a pattern names GraphQL operations at this path, so that the request's body must be read. */
export function judgesGraphql(patterns: RequestPattern[], { host, path }: Asked): boolean {
  return patterns.some(
    (pattern) =>
      GRAPHQL_OPERATION.test(pattern.operation ?? '') &&
      matchesHost(pattern.host, host) &&
      matchesPath(loosely(pattern.path), loosely(path)),
  );
}

/** The request as a pattern for it alone would be written. */
export function describeRequest({ method, host, path, operation }: Asked): string {
  return `${method} ${host}${canonical(path)}${operation === undefined ? '' : ` ${operation}`}`;
}

export function describePattern({ methods, host = '', path, operation }: RequestPattern): string[] {
  return methods.map((method) => describeRequest({ method, host, path, operation }));
}

function parseMethods(text: string): string[] {
  const methods = text === '*' ? METHODS : text.toUpperCase().split(/[\s,|]+/);
  const unknown = methods.find((method) => !METHODS.includes(method));
  if (unknown === undefined) return methods;
  throw new Mistake(`${quote(unknown)} is no method to allow`, `the methods are ${METHODS.join(', ')}`);
}

function parsePath(path: string, base: string): string {
  if (path.includes('?'))
    throw new Mistake('the query is not matched', 'remove it: a path is allowed with any query');
  if (/\*.*\{/.test(path))
    throw new Mistake('a {name} cannot follow a star', 'write a {name} for each segment');
  const fault = pathFault(path.replace(/(?<=\/)\{\w+\}(?=\/|$)/g, '*'));
  if (fault)
    throw new Mistake(`the path ${quote(path)} ${fault}`, 'write the path alone, as in /v1/messages*');
  const [literal = ''] = path.split(/[*{]/);
  if (isBeneath(literal, base) || (literal !== path && base.startsWith(literal))) return canonical(path);
  throw new Mistake(
    `this can never match: the upstream's paths start with ${quote(base)}`,
    `write the whole path, ${quote(base + path)}`,
  );
}

export function parseRequestPattern(text: string, upstreams: Upstream[]): RequestPattern {
  const words = text.trim().split(/\s+/);
  const isAws = upstreams.some(({ header }) => !header);
  if (isAws && AWS_ACTION.test(text.trim()))
    return { methods: ['GET', 'POST'], path: '/', operation: words[0] };
  const operation = words.length > 2 && !words.at(-1)?.includes('/') ? words.pop() : undefined;
  const target = words.pop() ?? '';
  if (words.length === 0) {
    throw new Mistake(
      `${quote(text)} is not a method and a path`,
      'write it as "POST /v1/messages*", in quotes; "GET,HEAD" gives several methods, and "*" all',
    );
  }
  const methods = parseMethods(words.join(' '));
  if (operation !== undefined && !GRAPHQL_OPERATION.test(operation))
    throw new Mistake(`${quote(operation)} is no GraphQL operation`, 'write query, or mutation:NAME');
  const [, host, path = ''] = /^([\w*-]*\.[\w.*-]+(?=\/))?(.*)$/.exec(target) ?? [];
  const own = host?.toLowerCase();
  const named = upstreams.filter(
    ({ origin }) => own === undefined || servesHost(origin, own) || matchesHost(own, hostOf(origin)),
  );
  if (named.length === 0 && upstreams.length > 0)
    throw new Mistake(`${quote(host ?? '')} is not the upstream's host`, 'write the path alone');
  return {
    methods,
    ...(own && { host: own }),
    path: parsePath(path, named.at(-1)?.path ?? ''),
    ...(operation && { operation }),
  };
}
