/** Which HTTP requests a secret may be sent with. The gateway and `check` share this code. */
import { quote } from '../diagnostics.js';
import type { RequestPattern } from '../model.js';
import { Mistake } from '../read/reporter.js';

/** Not TRACE, which sends the secret back, nor CONNECT. */
export const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'];
export const ANY_REQUEST: RequestPattern = { methods: METHODS, path: '/*' };

const ENCODED_HASH = '%23';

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

/** An encoded `#` that the pattern does not spell out must not hide what the pattern asks for after it. */
export function allowsRequest(patterns: RequestPattern[], method: string, path: string): boolean {
  const asked = canonical(path);
  const allows = ({ methods, path: pattern }: RequestPattern): boolean =>
    methods.includes(method) &&
    matchesPath(pattern, asked) &&
    (pattern.includes(ENCODED_HASH) || matchesPath(pattern, beforeHash(asked)));
  return patterns.some(allows);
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
