/** Tells a secret from a setting, by its name and by the shape of its value. */
import { readdirSync } from 'node:fs';
import { findHandle } from '../base/handle.js';
import { redactText, urlPasswordsIn } from '../base/redact.js';

/** These three patterns match a name as lower-case words joined by `_`. */
const SECRET_WORD =
  /(token|secrets?|passwords?|passwd|passphrase|sshpass|(api|access|private|secret)_?keys?)(_|$)|(^|_)(pass|auth|creds|credentials?|cookie|pat|authorization)(_|$)|._(key|pwd|pw)$|^(op|bw)_session|^aws_access_key_id$/;
/** A setting that is about a secret, as in `PASSWORD_STORE_DIR`, or one that is published. */
const ABOUT_A_SECRET =
  /_(file|path|dir|home|sock|socket|url|uri|endpoint|host|domain|port|name|user|username|email|command|cmd|helper|provider|type|mode|method|backend|store|limit|length|count|size|budget|ttl|ms|timeout|time|expiration|arn|descriptor|client_id)$|(public|publishable)_key$|^(next|nuxt|expo)_public_|^(starship_session_key|gpg_key|xdg_activation_token)$/;
/** Whoever knows such a URL can use it. */
const SECRET_URL_NAME = /webhook|(^|_)sentry_dsn$/;

const SWITCH = /^(true|false|yes|no|on|off|none|null|\d{1,3})$/i;
/** As in `_authToken=${NPM_TOKEN}`, which names a secret and holds none. */
const VARIABLE_REFERENCE = /^\$\{\w+(\?|:?-)?\}$/;
/** These variables hold lists of file names, which can look like anything. */
const LISTS_FILES = /(PATH|_DIRS|_COLORS)$/;
/** A password, or a user name so long that it is a token. */
const URL_CREDENTIALS = /(?<=:\/\/)(?:[^\s/:@]*:[^\s/]+|[\w%.~=+-]{20,})@/g;
/** A shorter value would match ordinary words in a command line. */
const MIN_REDACTED_LENGTH = 8;
const MAX_REMEMBERED_LENGTH = 4096;

function wordsOf(name: string): string {
  return name.replace(/(?<=[a-z])(?=[A-Z])|[^A-Za-z\d]+/g, '_').toLowerCase();
}

/** A key in base64 can start with a slash too, but not with a directory that exists. Listing `/` waits on no mount. */
function isPath(value: string): boolean {
  const [top] = /^\/[^/]+/.exec(value) ?? [];
  return top === undefined ? /^(~|\.\.?)\/|^\/$/.test(value) : readdirSync('/').includes(top.slice(1));
}

export function hasUrlCredentials(text: string): boolean {
  return text.search(URL_CREDENTIALS) >= 0;
}

export function withoutUrlCredentials(text: string): string {
  return text.replace(URL_CREDENTIALS, '');
}

/** A broker's handle is no secret: it works only from its own neighbourhood. */
export function holdsSecret(name: string, value: string): boolean {
  if (value === '' || SWITCH.test(value) || findHandle(value)) return false;
  if (hasUrlCredentials(value)) return true;
  if (LISTS_FILES.test(name)) return false;
  const words = wordsOf(name);
  // Redaction hides any user name in a URL, but one too short for URL_CREDENTIALS is no token.
  const withoutUsers = value.replace(/(?<=:\/\/)[^\s/:@]*@/g, '');
  const looksSecret =
    (SECRET_WORD.test(words) && !ABOUT_A_SECRET.test(words)) ||
    (SECRET_URL_NAME.test(words) && value.includes('://')) ||
    // Bundler names the variable after the host that the password is for.
    (/^BUNDLE_\w+__/.test(name) && /^[^:/\s]+:[^/\s]+$/.test(value)) ||
    redactText(withoutUsers) !== withoutUsers;
  return looksSecret && !isPath(value);
}

/**
 * Returns what to take out of the command line of a process with these variables, the longest first.
 * `harmless` remembers the variables that hold no secret, since most processes have the same ones.
 */
export function secretValuesOf(variables: Map<string, string>, harmless = new Map<string, true>()): string[] {
  const values = [...variables].flatMap(([name, value]) => {
    const variable = `${name}=${value}`;
    if (value.length < MIN_REDACTED_LENGTH || harmless.has(variable)) return [];
    if (holdsSecret(name, value)) return [value, ...urlPasswordsIn(value)];
    // Copied, because a slice would keep its whole environment in memory, secrets included.
    if (variable.length <= MAX_REMEMBERED_LENGTH) harmless.set(Buffer.from(variable).toString(), true);
    return [];
  });
  return [...new Set(values)]
    .filter(({ length }) => length >= MIN_REDACTED_LENGTH)
    .sort((one, other) => other.length - one.length);
}

/** For a file of `name = value` or `name: value` lines, or Maven's XML. A secret in a comment counts. */
export function textHoldsSecret(text: string): boolean {
  if (/<(password|passphrase|httpHeaders)>|^\s*machine\s.*\bpassword\s/m.test(text)) return true;
  const settings = [
    ...text.matchAll(
      /^[\s#;]{0,80}(?:export )?([^\s=]{1,300}?)[ \t\u00a0]*(?:=|:[ \t\u00a0])(.*)$|<([\w.-]+)>([^<]+)</gm,
    ),
  ];
  return (
    hasUrlCredentials(text) ||
    /PRIVATE KEY-----|[{,]\s*(token|password)\s*=/.test(text) ||
    settings.some(([, name, value, tag, content]) => {
      const unquoted = (value ?? content ?? '').trim().replace(/^(["'])(.*)\1$/, '$2');
      return !VARIABLE_REFERENCE.test(unquoted) && holdsSecret(name ?? tag ?? '', unquoted);
    })
  );
}
