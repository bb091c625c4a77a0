/**
 * Takes secret-looking text out of arguments. Quotes and backslashes always stay, so a command is
 * redacted alike however a harness has quoted it, and `verify` can still compare the two.
 */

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
  String.raw`\b(?:aws_secret_access_key|_authToken|bearer|sshpass -p) `,
  String.raw`\b(?:mysql|mariadb)\w{0,8} [^\n;&|]{0,200}?(?<= )-p`,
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
    String.raw`(?<=PRIVATE KEY-----)(?:\s|\\n){1,4}[A-Za-z0-9+/=\s]{16,}`,
  ].join('|'),
  'g',
);
const URL_PASSWORD = /(:\/\/[^\s/:@'"\\]*:)(?!\$)[^\s/'"\\]+(?=@)/g;

const ENDS_IN_NAME = new RegExp(`(?:${NAME})$`, 'i');
const FLAG = /^--?[\w-]{1,60}$/;
const ASSIGNMENT = /^[\w./:@-]{1,200}(?==.)/s;
const INTRODUCES_SCRIPT = /^-[a-z]*c$/;
const MIN_SECRET_LENGTH = 8;

/** For shell text, or an argument of unknown form. */
export function redactText(text: string): string {
  return text
    .replace(KNOWN_SHAPES, REDACTED)
    .replace(URL_PASSWORD, `$1${REDACTED}`)
    .replace(INTRODUCED, `$1$2$3${REDACTED}`);
}

/** Whether a variable's value should be taken out of any argument that it turns up in. */
export function isSecretVariable(name: string, value: string): boolean {
  return value.length >= MIN_SECRET_LENGTH && ENDS_IN_NAME.test(name) && !/^[/~]|\s/.test(value);
}

/** `secrets` are the values of the process's secret variables. */
export function redactArguments(argv: string[], secrets: string[] = []): string[] {
  const program = argv[0]?.slice(argv[0].lastIndexOf('/') + 1) ?? '';
  return argv.map((argument, index) => {
    const before = argv[index - 1] ?? '';
    if (FLAG.test(before) && ENDS_IN_NAME.test(before) && !argument.startsWith('--')) return REDACTED;
    if (argv[index - 2] === '--setenv' && ENDS_IN_NAME.test(before)) return REDACTED;
    if (/^(aws_secret_access_key|.*:_authToken)$/.test(before)) return REDACTED;
    if (program === 'sshpass' && before === '-p' && index === 2) return REDACTED;
    if (/^(mysql|mariadb)/.test(program) && /^-p./s.test(argument)) return `-p${REDACTED}`;
    if (before === '-u' || before === '--user') {
      const [user] = /^[a-z][\w.@+-]*:(?=.)/is.exec(argument) ?? [];
      if (user) return user + REDACTED;
    }
    const [name] = (!INTRODUCES_SCRIPT.test(before) && ASSIGNMENT.exec(argument)) || [];
    if (name && ENDS_IN_NAME.test(name)) return `${name}=${REDACTED}`;
    return secrets.reduce((text, secret) => text.replaceAll(secret, REDACTED), redactText(argument));
  });
}
