/** Which command a receipt is the running of. It is always the whole of one: text within a longer command never counts. */
import { basename } from 'node:path';
import { isScript, type Receipt } from '../receipts/receipt.js';
import { redactText } from '../receipts/redact.js';
import { quoteWords, type Token, tokenise } from './shell-words.js';

const SHELL = /^(?:bash|dash|sh|zsh|ksh|mksh|ash|fish)(?:-static|-?[\d.]+)?$/;
/** Only options that cannot stop the command from running: not -n, for one. */
const SHELL_OPTION = /^(?:-[lieux]*c?[lieux]*|--(?:login|norc|noprofile))$/;
const GEMINI_WRAPPER =
  /^(?:shopt -u [a-z ]+; )?_bgpids_file=[\w./-]+\n\(\n {2}trap 'jobs -p > "\$_bgpids_file"' EXIT\n(.*)\n\)\n__code=\$\?\nexit \$__code$/s;

/** The text after -c, if the program is a shell. */
function scriptOf(receipt: Receipt): string | undefined {
  const { argv, exe, invoked } = receipt;
  const program = basename(exe ?? '');
  if (!SHELL.test(program === 'busybox' ? basename(invoked) : program) || isScript(receipt)) return undefined;
  const options = argv.slice(1, -1);
  const runsText =
    options.every((option) => option !== '-' && SHELL_OPTION.test(option)) &&
    options.some((option) => /^-\w*c/.test(option));
  return runsText ? argv.at(-1) : undefined;
}

/** Whether what comes before could end the shell with success, or change what the rest does. */
function couldPreEmpt(tokens: Token[]): boolean {
  const following = (index: number): string =>
    tokens
      .slice(index + 1, index + 6)
      .map(({ text }) => text)
      .join(' ');
  return tokens.some(({ text }, index) => {
    // Under its sandbox it first closes a descriptor, and fails if it cannot.
    if (text === 'exec') return !/^\d < & - \|\|$/.test(following(index));
    if (text === 'exit') return !/^(?:[1-9]\d?|1\d\d) /.test(following(index));
    return text === 'trap' || text === 'alias';
  });
}

/** Claude Code runs `SET-UP && eval 'COMMAND' [< /dev/null] && pwd -P >| FILE`, and the set-up varies. */
function unwrapClaudeCode(script: string): string | undefined {
  const tokens = script.includes(' && pwd -P >| ') ? tokenise(script) : undefined;
  if (!tokens) return undefined;
  const take = (...expected: string[]): boolean => {
    const tail = tokens
      .slice(-expected.length)
      .map(({ text, isOperator }) => (isOperator ? ` ${text}` : text));
    return tail.join('\0') === expected.join('\0') && tokens.splice(-expected.length).length > 0;
  };
  if (tokens.pop()?.isOperator || !take(' &&', 'pwd', '-P', ' >|')) return undefined;
  take(' <', '/dev/null');
  const command = tokens.pop();
  return command?.isLiteral && take(' &&', 'eval') && !couldPreEmpt(tokens) ? command.text : undefined;
}

/** The form in which commands are compared. A receipt holds only the redacted text. */
export function comparable(command: string): string {
  return redactText(command).trim();
}

/** The command that a shell was given, out of its harness's wrapper. */
export function shellCommandOf(receipt: Receipt): string | undefined {
  const script = receipt.unknown.includes('argv') ? undefined : scriptOf(receipt);
  return script && (GEMINI_WRAPPER.exec(script)?.[1] ?? unwrapClaudeCode(script) ?? script);
}

/**
 * The words that started a program. The first is the path given to execve, since a caller can put
 * anything in argv[0], and for a script the kernel puts the interpreter there.
 */
export function wordsOf(receipt: Receipt): string[] {
  const { argv, invoked } = receipt;
  return [invoked, ...argv.slice((isScript(receipt) ? Math.max(0, argv.indexOf(invoked, 1)) : 0) + 1)];
}

/** Whether a shell would have found the program under this name. */
export function isNamed({ invoked, path }: Receipt, name: string): boolean {
  if (invoked === name) return true;
  const directories = (path ?? '/usr/local/bin:/usr/bin:/bin').split(':');
  return (
    !name.includes('/') &&
    directories.some(
      (directory) =>
        invoked === `${directory.replace(/\/$/, '') || '.'}/${name}` || invoked === `${directory}/${name}`,
    )
  );
}

/** For people to read. */
export function commandLine(receipt: Receipt): string {
  const [program = '', ...rest] = wordsOf(receipt);
  const name = isNamed(receipt, basename(program)) ? basename(program) : program;
  const command = shellCommandOf(receipt);
  return quoteWords(command === undefined ? [name, ...rest] : [name, '-c', command]);
}
