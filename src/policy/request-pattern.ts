/** Which HTTP requests a secret may be sent with. The gateway judges by this, and `check` reads with it. */
import { quote } from './diagnostics.js';
import type { RequestPattern } from './model.js';
import { Mistake } from './reporter.js';

/** Not TRACE, which sends the secret back, nor CONNECT. */
export const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'];
export const ANY_REQUEST: RequestPattern = { methods: METHODS, path: '/*' };

/** Why some server would take this path for another one, if any would. */
export function pathFault(path: string): string | undefined {
  if (!/^\/[\w\-.~!$&'()*+,=:@%/[\]]*$/.test(path))
    return 'does not start with "/", or has a character that must be percent-encoded';
  let decoded: string;
  try {
    decoded = decodeURIComponent(path).normalize('NFKC');
  } catch {
    return 'has a bad percent-encoding';
  }
  if (/[\p{Cc}\\%;?#]/u.test(decoded)) return 'encodes a control character or one of \\ % ; ? #';
  if (/\/(\/|[. ]+(\/|$))/.test(decoded)) return 'has an empty, "." or ".." segment';
  return undefined;
}

export function isBeneath(path: string, base: string): boolean {
  return path === base || path.startsWith(`${base}/`);
}

/** Paths are compared as they are sent, since servers differ on what `%2F` separates. */
function canonical(path: string): string {
  return path.replace(/%[0-9a-f]{2}/gi, (encoded) => encoded.toUpperCase());
}

function matchesPath(pattern: string, path: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return path === first;
  if (!path.startsWith(first)) return false;
  let end = first.length;
  for (const piece of rest) {
    const at = path.indexOf(piece, end);
    if (at < 0) return false;
    end = at + piece.length;
  }
  return path.length - last.length >= end && path.endsWith(last);
}

export function allowsRequest(patterns: RequestPattern[], method: string, path: string): boolean {
  const asked = canonical(path);
  return patterns.some((pattern) => pattern.methods.includes(method) && matchesPath(pattern.path, asked));
}

/** `base` is the upstream's own path, or empty. */
export function parseRequestPattern(text: string, base: string): RequestPattern {
  const [, verbs, path] = /^(\S.*?)\s+(\S+)$/.exec(text.trim()) ?? [];
  if (verbs === undefined || path === undefined) {
    throw new Mistake(
      `${quote(text)} is not a method and a path`,
      'write it as "POST /v1/messages*", in quotes; "GET,HEAD" gives several methods, and "*" all',
    );
  }
  const methods = verbs === '*' ? METHODS : verbs.toUpperCase().split(/[\s,|]+/);
  const unknown = methods.find((method) => !METHODS.includes(method));
  if (unknown !== undefined)
    throw new Mistake(`${quote(unknown)} is no method to allow`, `the methods are ${METHODS.join(', ')}`);
  if (path.includes('?'))
    throw new Mistake('the query is not matched', 'remove it: a path is allowed with any query');
  const fault = pathFault(path);
  if (fault)
    throw new Mistake(`the path ${quote(path)} ${fault}`, 'write the path alone, as in /v1/messages*');
  const [literal = ''] = path.split('*');
  if (!isBeneath(literal, base) && !(literal !== path && base.startsWith(literal))) {
    throw new Mistake(
      `this can never match: the upstream's paths start with ${quote(base)}`,
      `write the whole path, ${quote(base + path)}`,
    );
  }
  return { methods, path: canonical(path) };
}
