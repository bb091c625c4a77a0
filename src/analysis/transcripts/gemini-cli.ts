/** Gemini CLI: ~/.gemini/tmp/PROJECT/chats/session-*.jsonl, or one object in *.json. A changed message is written again. */
import { createHash } from 'node:crypto';
import { dirname, isAbsolute, resolve } from 'node:path';
import { signalNumber } from '../../features/receipts/draft.js';
import {
  anyOf,
  type Claim,
  commandIn,
  type Directory,
  type Ending,
  type Harness,
  type Json,
  noteOtherTool,
  objectIn,
  objectsIn,
  textIn,
  textsIn,
  timeIn,
} from './claim.js';

const SHELL_TOOL = 'run_shell_command';
const UNFINISHED = ['validating', 'scheduled', 'awaiting_approval', 'executing'];
const WORKSPACE = /^- \*\*Workspace Directories:\*\*\n {2}- (\/.*)$/m;
/** The lines appended to a command's output. Old versions write every line; new ones omit an exit code of 0. */
const TRAILER =
  /(?:\n(Exit Code: (\d+|\(none\))))?(?:\nSignal: (\d+|SIG\w+|\(none\)))?(?:\nBackground PIDs: (?:[\d, ]+|\(none\)))?(\nProcess Group PGID: (?:\d+|\(none\)))?(?:\n<\/untrusted_context>)?\n?$/;
const OLD_TRAILER = /\nSignal: (?:0|\(none\))\n/;
const STOPPED_OR_RUNNING = /^(?:<untrusted_context>\n)?Command (?:was |moved to )/;
/** The starts of the errors that Gemini CLI gives for a call that it did not run. */
const REFUSAL =
  /^(?:Tool execution (?:denied|blocked|for .* (?:denied|requires user confirmation))|\[Operation Cancelled\]|Command (?:rejected|substitution|is not allowed|cannot be empty)|Command\(s\) not in|Path not in workspace|Tool ".*" not found|params\b)/;
const TRAILER_LENGTH = 4096;
const SHELL_AROUND = /^(?:\S*\/)?(?:ba|z)?sh\s+-c\s+(['"])(.*)\1$/s;

function outputOf(reply: unknown): string {
  return textIn(objectIn(objectIn(reply).response).output) ?? '';
}

/** Undefined unless the reply has a trailer in a known form. */
function endingOf(reply: unknown, display: unknown): Ending | undefined {
  const output = outputOf(reply);
  if (STOPPED_OR_RUNNING.test(output)) return undefined;
  const tail = output.slice(-TRAILER_LENGTH);
  const [, exitLine, exit, signal = '0', groupLine] = TRAILER.exec(tail) ?? [];
  if (signal !== '0' && signal !== '(none)') return { signal: Number(signal) || signalNumber(signal) };
  // `display` is the command's own output. A line that it holds was printed by the command.
  const printed = textIn(display)?.trimEnd() ?? '';
  if (exitLine === undefined) {
    const strayLine = tail.match(/^Exit Code:.*/gim)?.at(-1);
    return groupLine && (!strayLine || printed.includes(strayLine)) ? { exit: 0 } : undefined;
  }
  if (exit === '(none)') return undefined;
  return { exit: printed.endsWith(exitLine) && !OLD_TRAILER.test(tail) ? 0 : Number(exit) };
}

export class GeminiCli implements Harness {
  readonly name = 'Gemini CLI';
  readonly otherTools = new Set<string>();
  readonly triedVersion = '0.72.0';
  /** The transcript names no version, but its form can show an older one. */
  version: string | undefined;
  private projectHash: string | undefined;
  private workspace: string | undefined;
  private readonly unfinished = new Map<string, number>();
  /** Finished calls, held until the next message, which repeats their results. */
  private finished: { claim: Claim; display: unknown }[] = [];

  recognises({ projectHash, sessionId, messages, type, toolCalls }: Json): boolean {
    const isSession = typeof projectHash === 'string' || (sessionId !== undefined && Array.isArray(messages));
    return isSession || type === 'gemini' || Array.isArray(toolCalls);
  }

  read(record: Json, line: number, time: number | undefined): Claim[] {
    this.projectHash = textIn(record.projectHash) ?? this.projectHash;
    if (record.sessionId !== undefined && record.messages !== undefined) this.version = 'of an older format';
    const messages = objectsIn(record.messages ?? objectIn(record.$set).messages);
    const claims = messages.flatMap((message) => this.read(message, line, timeIn(message.timestamp)));
    if (record.type === 'user') {
      this.workspace ??= WORKSPACE.exec(textsIn(record.content)[0] ?? '')?.[1];
      for (const { functionResponse } of objectsIn(record.content)) this.addReply(functionResponse);
    }
    if (record.type !== undefined) claims.push(...this.finish().claims);
    for (const call of objectsIn(record.toolCalls))
      if (call.name === SHELL_TOOL) this.readCall(call, line, time);
      else noteOtherTool(this.otherTools, call.name, call.args);
    return claims;
  }

  finish(): ReturnType<Harness['finish']> {
    const claims = this.finished.splice(0).map(({ claim }) => claim);
    return { claims, unanswered: this.unfinished.values().next().value };
  }

  private readCall(
    { id, args, status, timestamp, result, resultDisplay }: Json,
    line: number,
    from?: number,
  ): void {
    const call = String(id);
    if (UNFINISHED.includes(status as string)) {
      this.unfinished.set(call, line);
      return;
    }
    this.unfinished.delete(call);
    const { command: written, directory: oldPath, dir_path = oldPath, is_background } = objectIn(args);
    const replies = objectsIn(result).map(({ functionResponse }) => functionResponse);
    const endings = is_background ? [] : replies.flatMap((reply) => endingOf(reply, resultDisplay) ?? []);
    const error = textIn(objectIn(objectIn(replies[0]).response).error) ?? textIn(resultDisplay) ?? '';
    const mayNotHaveRun =
      endings.length === 0 && (status === 'cancelled' || (status === 'error' && REFUSAL.test(error)));
    const hasNoEnd =
      status === 'success' && (is_background === true || STOPPED_OR_RUNNING.test(outputOf(replies[0])));
    if (mayNotHaveRun && typeof written !== 'string') return;
    const command = commandIn(written);
    const rewritten = SHELL_AROUND.exec(command.trim())?.[2];
    const directory = this.directoryOf(textIn(dir_path) ?? '');
    const claim = {
      line,
      call,
      command,
      rewritten,
      directory,
      endings,
      mayNotHaveRun,
      isNotUnderstood: endings.length === 0 && !mayNotHaveRun && !hasNoEnd,
      from,
      to: timeIn(timestamp),
    };
    this.finished.push({ claim, display: resultDisplay });
  }

  private addReply(reply: unknown): void {
    const { claim, display } = this.finished.find((each) => each.claim.call === objectIn(reply).id) ?? {};
    const ending = claim?.endings.length ? endingOf(reply, display) : undefined;
    if (ending) claim?.endings.push(ending);
  }

  /** The transcript names the project by a hash, and may also give its path. Both must match. */
  private directoryOf(relative: string): Directory | undefined {
    const { projectHash, workspace } = this;
    if (isAbsolute(relative)) return anyOf(resolve(relative));
    const isProject = (path: string): boolean =>
      projectHash === undefined || createHash('sha256').update(path).digest('hex') === projectHash;
    if (workspace !== undefined) {
      const path = resolve(workspace, relative);
      if (isProject(workspace)) return anyOf(path);
      return { shown: `${path}, in a project whose hash is another directory's`, holds: () => false };
    }
    if (projectHash === undefined) return undefined;
    const holdsFrom = (root: string, path: string): boolean =>
      (isProject(root) && resolve(root, relative) === path) ||
      (root !== '/' && holdsFrom(dirname(root), path));
    return {
      shown: `${relative || '.'} in the project with the hash ${projectHash.slice(0, 12)}`,
      holds: (path) => holdsFrom(resolve('/', path), path),
    };
  }
}
