/**
 * Takes secret-looking text out of arguments. Quotes and backslashes always stay, so a command is
 * redacted alike however a harness has quoted it, and `verify` can still compare the two.
 */
import { secretsInScript, secretsInWords } from './secret-options.js';

export const REDACTED = '[redacted]';

const CLEAR_NAME =
  'password|passwd|passphrase|secret(?:[_-]key[_-]base)?|token|(?:api|access|private|secret)[_-]?key|authorization|cookie';
const NAME = `${CLEAR_NAME}|credentials?|(?<![a-z])(?:pass|auth)|[a-z0-9][_-](?:key|pwd|pat)`;
const QUOTES = String.raw`['"\\]`;
/** A `$` starts a reference to a secret, not its value. */
const QUOTED_VALUE = String.raw`(?![\s$;&|)])[^'"\\\n]+`;
const BARE_VALUE = String.raw`(?!\$)[^\s'"\\;&|<>()\x60]+`;
const SCHEME = '(?:(?:bearer|basic|token) )?(?!(?:bearer|basic|token) )';

const INTRODUCTIONS = [
  `(?:${NAME})=`,
  `(?:${CLEAR_NAME})${QUOTES}{0,32}: ?`,
  String.raw`(?<![\w-])--?[\w-]{0,40}?(?:${NAME})[ \t]{1,8}(?!-)`,
  String.raw`--setenv \w{0,80}?(?:${NAME}) `,
  String.raw`\b(?:aws_secret_access_key|_authToken|bearer) `,
  String.raw`[?&](?:[\w-]{0,20}signature|sig|hmac|key|code|jwt|pwd|session(?:_?id)?)=`,
  String.raw`(?<![\w-])(?:-u|--user)[ =]${QUOTES}{0,32}[a-z][\w.@+-]{0,80}:`,
].join('|');
const INTRODUCED = new RegExp(
  `(${INTRODUCTIONS})(?:(${QUOTES}{1,32}${SCHEME})${QUOTED_VALUE}|(${SCHEME})${BARE_VALUE})`,
  'gi',
);

const KNOWN_SHAPES = new RegExp(
  [
    String.raw`(?<![\w-])(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|pypi-)[\w-]{16,}`,
    String.raw`\b(?:npm|hf)_[A-Za-z0-9]{30,}`,
    String.raw`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`,
    String.raw`(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`,
    String.raw`(?<=hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]{16,}`,
    String.raw`(?<=PRIVATE KEY-----)(?:\s|\\n){1,4}[A-Za-z0-9+/=\s]{16,}`,
  ].join('|'),
  'g',
);
/** The user name may be an e-mail address, so the password ends at the last `@`. */
const URL_PASSWORD = /(:\/\/[^\s/:'"\\]*:)(?!\$)([^\s/'"\\]+)(?=@)/g;
/** Over HTTP, a user name is a token if it has no real password, or is very long. */
const URL_TOKEN =
  /(?<=https?:\/\/)(?!\$)(?:[^\s/:@?#'"\\]+(?=(?::(?:x-oauth-basic)?)?@)|[\w-]{20,}(?=:[^\s/'"\\]*@))/gi;

/** Without one, text can neither introduce a secret nor be a URL. Most arguments have none. */
const SEPARATOR = /[\s=:]/;
const ENDS_IN_NAME = new RegExp(`(?:${NAME})$`, 'i');
const FLAG = /^--?[\w-]{1,60}$/;
const ASSIGNMENT = /^[\w./:@-]{1,200}(?==.)/s;
const INTRODUCES_SCRIPT = /^-[a-z]*c$/;

function redactOptions(script: string): string {
  let redacted = '';
  let copied = 0;
  for (const offsets of secretsInScript(script)) {
    for (const [index, offset] of offsets.entries()) {
      if (`'"\\`.includes(script.charAt(offset))) continue;
      if (index === 0 || offset > copied) redacted += script.slice(copied, offset) + REDACTED;
      copied = offset + 1;
    }
  }
  return redacted + script.slice(copied);
}

/** For shell text, or an argument of unknown form. */
export function redactText(text: string): string {
  if (!SEPARATOR.test(text)) return text.replace(KNOWN_SHAPES, REDACTED);
  return redactOptions(text)
    .replace(KNOWN_SHAPES, REDACTED)
    .replace(URL_TOKEN, REDACTED)
    .replace(URL_PASSWORD, `$1${REDACTED}`)
    .replace(INTRODUCED, `$1$2$3${REDACTED}`);
}

export function urlPasswordsIn(text: string): string[] {
  return [...text.matchAll(URL_PASSWORD)].flatMap(([, , password]) => password ?? []);
}

/** `secrets` are the values of the process's secret variables, the longest first. */
export function redactArguments(argv: string[], secrets: string[] = []): string[] {
  const words = argv.map((word) => secrets.reduce((text, secret) => text.replaceAll(secret, REDACTED), word));
  const starts = secretsInWords(words);
  return words.map((argument, index) => {
    const before = words[index - 1] ?? '';
    if (FLAG.test(before) && ENDS_IN_NAME.test(before) && !argument.startsWith('--')) return REDACTED;
    if (words[index - 2] === '--setenv' && ENDS_IN_NAME.test(before)) return REDACTED;
    if (/^(aws_secret_access_key|.*:_authToken)$/.test(before)) return REDACTED;
    if (starts.has(index)) return argument.slice(0, starts.get(index)) + REDACTED;
    if (before === '-u' || before === '--user') {
      const [user] = /^[a-z][\w.@+-]*:(?=.)/is.exec(argument) ?? [];
      if (user) return user + REDACTED;
    }
    const [name] = (!INTRODUCES_SCRIPT.test(before) && ASSIGNMENT.exec(argument)) || [];
    return name && ENDS_IN_NAME.test(name) ? `${name}=${REDACTED}` : redactText(argument);
  });
}
