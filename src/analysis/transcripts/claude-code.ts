/** Claude Code: ~/.claude/projects/PROJECT/SESSION.jsonl */
import {
  anyOf,
  type Claim,
  commandIn,
  type Ending,
  type Harness,
  type Json,
  noteOtherTool,
  objectIn,
  objectsIn,
  textIn,
  textsIn,
} from './claim.js';

const FAILURE = /^(?:Error: )?Exit code (\d+)/;
/** The exit codes that Claude Code reports for a shell that a signal killed. */
const CODES_FOR_SIGNALS = [1, 137, 143, 144];
/** The starts of the errors that Claude Code gives for a call that it did not run, or that the user stopped. */
const REFUSAL = new RegExp(
  `^(?:Error: )?(?:${[
    '<tool_use_error>',
    String.raw`\[Request interrupted by user`,
    "The user doesn't want to",
    'Permission (?:to use|for this) ',
    'Claude requested permissions',
    'This (?:Bash )?command (?:requires approval|contains multiple operations)',
    'PreToolUse:Bash hook',
    'Hook PreToolUse',
  ].join('|')})`,
);
const TASK_NOTICE = /^<task-notification>\s*<task-id>([\w-]+)</;
const EXIT_IN_NOTICE = /exit code (\d+)\)?<\/summary>/;

const MAX_CALLS_TOGETHER = 100;

interface Call {
  line: number;
  command: unknown;
  from?: number;
  inBackground: boolean;
  /** Where the call may have run: calls made together run in turn, and an earlier one may `cd`. */
  directories: Set<string | undefined>;
}

function endingOf(code: unknown): Ending {
  return { exit: Number(code), orAnySignal: CODES_FOR_SIGNALS.includes(Number(code)) };
}

function endingsOf(result: Json, details: unknown, { inBackground }: Call): Ending[] {
  const failures = [result.is_error ? textsIn(result.content)[0] : undefined, textIn(details)]
    .flatMap((text) => FAILURE.exec(text ?? '')?.[1] ?? [])
    .map(endingOf);
  const { backgroundTaskId, interrupted, returnCodeInterpretation } = objectIn(details);
  if (result.is_error || inBackground || backgroundTaskId || interrupted) return failures;
  // Claude Code does not report the exit code 1 of grep, diff and test as an error.
  return [{ exit: returnCodeInterpretation ? 1 : 0 }, ...failures];
}

export class ClaudeCode implements Harness {
  readonly name = 'Claude Code';
  readonly otherTools = new Set<string>();
  readonly triedVersion = '2.1.358';
  version: string | undefined;
  private readonly calls = new Map<string, Call>();
  /** Background commands, by task. They are held to the end, since later records say how they ended. */
  private readonly tasks = new Map<string, Claim>();

  recognises({ type, message }: Json): boolean {
    return (type === 'user' || type === 'assistant') && 'content' in objectIn(message);
  }

  read(record: Json, line: number, time: number | undefined): Claim[] {
    if (!this.recognises(record)) return [];
    const cwd = textIn(record.cwd);
    this.version = textIn(record.version) ?? this.version;
    if (record.type === 'user') this.readTaskEnd(record);
    return objectsIn(objectIn(record.message).content).flatMap((part) => {
      if (part.type === 'tool_result') return this.readResult(part, record, time);
      if (part.type !== 'tool_use') return [];
      if (part.name !== 'Bash') {
        noteOtherTool(this.otherTools, part.name, part.input);
        return [];
      }
      const { command, run_in_background } = objectIn(part.input);
      const inBackground = run_in_background === true;
      this.calls.set(this.freeId(String(part.id)), {
        line,
        command,
        from: time,
        inBackground,
        directories: new Set([cwd]),
      });
      return [];
    });
  }

  finish(): ReturnType<Harness['finish']> {
    return { claims: [...this.tasks.values()], unanswered: this.calls.values().next().value?.line };
  }

  /** A background command's exit code comes in the result of a poll, or in a notice to the model. */
  private readTaskEnd({ toolUseResult, message }: Json): void {
    const details = objectIn(toolUseResult);
    const { shellId, task_id = shellId, exitCode } = objectIn(details.task ?? details);
    if (typeof exitCode === 'number') this.tasks.get(String(task_id))?.endings.push(endingOf(exitCode));
    for (const text of textsIn(objectIn(message).content)) {
      const claim = this.tasks.get(TASK_NOTICE.exec(text)?.[1] ?? '');
      const code = claim && EXIT_IN_NOTICE.exec(text)?.[1];
      if (code) claim?.endings.push(endingOf(code));
    }
  }

  /** A second call under one id must not hide the first. */
  private freeId(id: string): string {
    return this.calls.has(id) ? `${id} ${this.calls.size}` : id;
  }

  private readResult(result: Json, record: Json, time: number | undefined): Claim[] {
    const id = String(result.tool_use_id);
    const call = this.calls.get(id);
    if (!call) return [];
    this.calls.delete(id);
    if (this.calls.size <= MAX_CALLS_TOGETHER)
      for (const { directories } of this.calls.values()) directories.add(textIn(record.cwd));
    const endings = endingsOf(result, record.toolUseResult, call);
    const isUnexplained = Boolean(result.is_error) && endings.length === 0;
    const mayNotHaveRun = isUnexplained && REFUSAL.test(textsIn(result.content)[0] ?? '');
    if (mayNotHaveRun && typeof call.command !== 'string') return [];
    const claim = {
      line: call.line,
      call: id,
      command: commandIn(call.command),
      directory: anyOf(...call.directories),
      endings,
      mayNotHaveRun,
      isNotUnderstood: isUnexplained && !mayNotHaveRun,
      from: call.from,
      to: time,
    };
    const task = textIn(objectIn(record.toolUseResult).backgroundTaskId);
    if (task === undefined || this.tasks.has(task)) return [claim];
    this.tasks.set(task, claim);
    return [];
  }
}
