/** Reads one of Codex's tool calls, or its reply. */
import { isAbsolute, resolve } from 'node:path';
import { attempt } from '../../base/attempt.js';
import { quoteWords } from '../verify/shell-words.js';
import { anyOf, type Claim, commandIn, type Ending, type Json, objectIn, textIn, textsIn } from './claim.js';

const SHELL_TOOLS = ['exec_command', 'shell', 'shell_command', 'local_shell', 'container.exec'];
/** The default model calls the shell from JavaScript, where only a literal can be read. */
const CALL_IN_SCRIPT = /\btools\.exec_command\(/g;
const LITERAL_COMMAND = /\btools\.exec_command\(\s*\{\s*"?cmd"?\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*")\s*[,}]/;
const LITERAL_POLL = /\btools\.write_stdin\(\s*\{\s*"?session_id"?\s*:\s*(\d+)/g;
const PATCH_START = /^(?:cd [^\s;&|]+ && )?apply_?patch (?:<< ?(['"]?)(\w+)\1\n|'\*\*\* Begin Patch\n)/;
const REPORTED_EXIT = /^(?:Process exited with code|Exit code:) (-?\d+)$/m;
const SESSION = /^Process running with session ID (\d+)/m;
const SCRIPT_STATE = /^Script (?:completed|running)/m;
/** The errors that Codex gives for a call that it did not run, or that the user stopped. */
const REFUSAL =
  /^(?:exec command rejected|Rejected\(|aborted\b|approval policy is|failed to parse function arguments|execution error: )|^\w+ failed\b.{0,2000}?(?:CreateProcess|Rejected)\b/m;

export type Asked = Pick<Claim, 'command' | 'directory' | 'isDirect'>;

export interface Call {
  /** What the call itself asks for, where that can be read. */
  asked?: Asked;
  /** The text of a call that starts commands, if `asked` could not be read from it. */
  unread?: string;
  /** The session of an earlier command, which this call asks about. */
  polled?: string;
}

export interface Reply {
  endings: Ending[];
  /** The session in which the command is still running. */
  session?: string;
  isRefusal: boolean;
  isUnderstood: boolean;
}

export function parsed(value: unknown): unknown {
  return typeof value === 'string' ? attempt(() => JSON.parse(value)) : value;
}

/** Codex logs a command as a string, as a shell's argv, or as the argv of the program itself. */
export function commandOf(value: unknown): Pick<Claim, 'command' | 'isDirect'> {
  if (!Array.isArray(value)) return { command: commandIn(value) };
  const isShell = value.length === 3 && /sh$/.test(value[0]) && /^-l?c$/.test(value[1]);
  return isShell
    ? { command: commandIn(value[2]) }
    : { command: quoteWords(value.map(commandIn)), isDirect: true };
}

/** Whether the whole command is one patch, which Codex applies itself, with no shell. */
export function isPatch({ command, isDirect }: Asked): boolean {
  const [start, , delimiter] = PATCH_START.exec(command.trim()) ?? [];
  if (delimiter === undefined) return start !== undefined && isDirect === true;
  const lines = command.trim().split('\n');
  return lines.indexOf(delimiter) === lines.length - 1;
}

export function endingsOf(code: unknown): Ending[] {
  if (!/^-?\d+$/.test(String(code))) return [];
  const exit = Number(code);
  // Codex reports -1 or 124 for a command that it stopped.
  return [{ exit, orAnySignal: exit === -1 || exit === 124 }];
}

export function isRefusal(text: string): boolean {
  return REFUSAL.test(text.slice(0, 4096));
}

function readScript(script: string): Call {
  const starts = script.match(CALL_IN_SCRIPT)?.length ?? 0;
  const command = starts === 1 && textIn(parsed(LITERAL_COMMAND.exec(script)?.[1]));
  if (command) return { asked: { command } };
  if (starts > 0) return { unread: script };
  const polls = [...script.matchAll(LITERAL_POLL)];
  return { polled: polls.length === 1 ? polls[0]?.[1] : undefined };
}

/** Returns a call's arguments. A script that starts commands counts as a command, but a patch only quotes one. */
export function givenTo({ name, input, arguments: written }: Json): unknown {
  const isScript = name !== 'apply_patch' && textIn(input)?.match(CALL_IN_SCRIPT);
  return isScript ? { command: input } : parsed(written);
}

/** Undefined for a tool that neither starts a command nor reports on one. */
export function readCall(
  { type, name, input, action, arguments: written }: Json,
  cwd?: string,
): Call | undefined {
  if (name === 'exec') return readScript(textIn(input) ?? '');
  const {
    cmd,
    command = cmd,
    working_directory,
    workdir = working_directory,
    session_id,
  } = objectIn(action ?? parsed(written));
  if (name === 'write_stdin') return { polled: String(session_id) };
  if (type !== 'local_shell_call' && !SHELL_TOOLS.includes(name as string)) return undefined;
  if (command === undefined) return { unread: textIn(written) ?? String(name) };
  const place = textIn(workdir) ?? '';
  const directory = cwd || isAbsolute(place) ? anyOf(resolve(cwd ?? '/', place)) : undefined;
  return { asked: { ...commandOf(command), directory } };
}

/** Reads the exit code from the header, not from the command's output, which could say anything. */
export function readReply(output: unknown): Reply {
  const texts = textsIn(objectIn(output).content ?? output);
  const [header = ''] = (texts[0] ?? '').split(/^Output:/m, 1);
  const { exit_code, metadata, session_id } = objectIn(parsed(texts.at(-1)));
  const endings = endingsOf(REPORTED_EXIT.exec(header)?.[1] ?? exit_code ?? objectIn(metadata).exit_code);
  const session = SESSION.exec(header)?.[1] ?? session_id?.toString();
  const hasRun = endings.length > 0 || session !== undefined || SCRIPT_STATE.test(header);
  const isRefused = !hasRun && isRefusal(texts.join('\n'));
  return { endings, session, isRefusal: isRefused, isUnderstood: hasRun || isRefused };
}
