/** Gemini CLI: ~/.gemini/tmp/PROJECT/chats/session-*.jsonl. A message is written again each time it changes. */
import { createHash } from 'node:crypto';
import { dirname, isAbsolute, resolve } from 'node:path';
import {
  anyOf,
  type Claim,
  commandIn,
  type Directory,
  type Ending,
  type Harness,
  type Json,
  objectIn,
  objectsIn,
  textIn,
  textsIn,
  timeIn,
} from './claim.js';

const SHELL_TOOL = 'run_shell_command';
const UNFINISHED = ['validating', 'scheduled', 'awaiting_approval', 'executing'];
const WORKSPACE = /^- \*\*Workspace Directories:\*\*\n {2}- (\/.*)$/m;
/** It says nothing of an exit code of 0. */
const TRAILER =
  /(?:\n(Exit Code: (\d+)))?(?:\nSignal: (\d+))?(?:\nBackground PIDs: [\d, ]+)?(?:\nProcess Group PGID: \d+)?(?:\n<\/untrusted_context>)?$/;
const TRAILER_LENGTH = 4096;
const SHELL_AROUND = /^(?:\S*\/)?(?:ba|z)?sh\s+-c\s+(['"])(.*)\1$/s;

/** Undefined if the command was cancelled, refused or left running. */
function endingOf(reply: unknown, display: unknown): Ending | undefined {
  const output = textIn(objectIn(objectIn(reply).response).output) ?? '';
  if (/^(<untrusted_context>\n)?Command (was |moved to )|^$/.test(output)) return undefined;
  const [, exitLine = '', exit = '0', signal] = TRAILER.exec(output.slice(-TRAILER_LENGTH)) ?? [];
  if (signal) return { signal: Number(signal) };
  // The display has only the command's own output, which may itself end in such a line.
  return { exit: exitLine && textIn(display)?.trimEnd().endsWith(exitLine) ? 0 : Number(exit) };
}

export class GeminiCli implements Harness {
  readonly name = 'Gemini CLI';
  private projectHash: string | undefined;
  private workspace: string | undefined;
  private readonly unfinished = new Map<string, number>();
  /** Finished calls, held until the next message, which gives their results again. */
  private finished: { claim: Claim; display: unknown }[] = [];

  recognises({ projectHash, type, toolCalls }: Json): boolean {
    return typeof projectHash === 'string' || type === 'gemini' || Array.isArray(toolCalls);
  }

  read(record: Json, line: number, time: number | undefined): Claim[] {
    this.projectHash = textIn(record.projectHash) ?? this.projectHash;
    const messages = objectsIn(record.messages ?? objectIn(record.$set).messages);
    const claims = messages.flatMap((message) => this.read(message, line, timeIn(message.timestamp)));
    if (record.type === 'user') {
      this.workspace ??= WORKSPACE.exec(textsIn(record.content)[0] ?? '')?.[1];
      for (const { functionResponse } of objectsIn(record.content)) this.addReply(functionResponse);
    }
    if (record.type !== undefined) claims.push(...this.finish().claims);
    for (const call of objectsIn(record.toolCalls))
      if (call.name === SHELL_TOOL) this.readCall(call, line, time);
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
    const { command: written, dir_path, is_background } = objectIn(args);
    const endings = is_background
      ? []
      : objectsIn(result).flatMap((part) => endingOf(part.functionResponse, resultDisplay) ?? []);
    const mayNotHaveRun = status !== 'success' && endings.length === 0;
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

  /** The project's directory is given by its hash, and in passing by name. Both must fit. */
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
