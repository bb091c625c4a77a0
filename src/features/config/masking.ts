/** Takes secrets out of an entry, and leaves what a person needs in order to judge it. */
import { REDACTED, redactArguments, redactText } from '../../base/redact.js';
import { isTable } from './formats/format.js';

const SECRET_NAME =
  /(?<!^env_)key$|(token|secret|passw(or)?d|pwd|passphrase|authorization|cookie|credentials?|(?<![a-z])(pat|pass|auth))s?$/i;
/** Tables whose values are secret unless their names say otherwise. */
const VARIABLES = /(^|[._])(env|envs|environment|set)([._](linux|osx|windows))?$|headers$|query_params$/i;
/** Keys whose values are written as NAME=value. */
const VARIABLE_LISTS = /^(set-env|env)$/;
/** Variables that say what runs, or where it connects. */
const STEERING_NAME =
  /^(LD|GIT|BASH|PYTHON|PERL|RUBY|NODE|JAVA)|(^|_)(UR[LI]|ENDPOINT|HOST|PROXY|OPTIONS|OPTS|ENV|SHELL|PREFIX|COMMAND|CMD|EDITOR|PAGER|BROWSER|DIR|HOME|MODEL|CERT_FILE|CA_BUNDLE|CA_CERTS|CAFILE)$|PATH$/i;
const HOLDS_SECRET = /secret|token|passw|key|webhook/i;
const PLAIN_VALUE = /^(true|false|\d{0,4}|(bearer )?(\$\{[\w:]+\}|\$[A-Z_]+|\{env:\w+\}))$/i;
const URL_SECRETS = /(?<=:\/\/)[^\s/:@'"$`]+(?=@)|(?<=:\/\/[^\s'"]{1,500}[?&][\w-]{1,40}=)[\w%.~+/=-]{12,}/g;
/** A long path segment with a digit in it, which is how some servers put a token in their URL. */
const URL_TOKEN = /(?<=:\/\/[^\s'"]{1,500}\/)(?=[\w-]{0,100}\d)[\w-]{24,}/g;

export function maskText(text: string): string {
  const redacted = redactText(text);
  return text.includes('://')
    ? redacted.replace(URL_SECRETS, REDACTED).replace(URL_TOKEN, REDACTED)
    : redacted;
}

function isSecret(path: string[], text: string): boolean {
  const name = path.at(-1) ?? '';
  if (PLAIN_VALUE.test(text)) return false;
  if (SECRET_NAME.test(name)) return true;
  const isVariable = path.slice(-3, -1).some((key) => VARIABLES.test(key));
  return isVariable && (HOLDS_SECRET.test(name) || !STEERING_NAME.test(name));
}

export function mask(path: string[], value: unknown): unknown {
  if (typeof value === 'string') {
    const [, name, assigned = ''] =
      (VARIABLE_LISTS.test(path.at(-1) ?? '') && /^(\w+)=(.*)$/s.exec(value)) || [];
    if (name) return `${name}=${mask(['env', name], assigned)}`;
    return isSecret(path, value) ? REDACTED : maskText(value);
  }
  if (typeof value === 'number') return isSecret(path, String(value)) ? REDACTED : value;
  if (isTable(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, each]) => [maskText(key), mask([...path, key], each)]),
    );
  if (!Array.isArray(value)) return value;
  const isCommand = value.every((each) => typeof each === 'string');
  return (isCommand ? redactArguments(value) : value).map((each) => mask(path, each));
}
