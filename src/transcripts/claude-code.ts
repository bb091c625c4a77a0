/** Claude Code: ~/.claude/projects/PROJECT/SESSION.jsonl */
import {
  anyOf,
  type Claim,
  commandIn,
  type Ending,
  type Harness,
  type Json,
  objectIn,
  objectsIn,
  textIn,
  textsIn,
} from './claim.js';

const FAILURE = /^(?:Error: )?Exit code (\d+)/;
/** What it reports for a shell that was killed, or that it killed. */
const CODES_FOR_SIGNALS = [1, 137, 143, 144];

const MAX_CALLS_TOGETHER = 100;

interface Call {
  line: number;
  command: unknown;
  from?: number;
  inBackground: boolean;
  /** Calls that are asked for together run in turn, and an earlier one may change the directory. */
  directories: Set<string | undefined>;
}

function endingsOf(result: Json, details: unknown, { inBackground }: Call): Ending[] {
  const failures = [result.is_error ? textsIn(result.content)[0] : undefined, textIn(details)]
    .flatMap((text) => FAILURE.exec(text ?? '')?.[1] ?? [])
    .map((code) => ({ exit: Number(code), orAnySignal: CODES_FOR_SIGNALS.includes(Number(code)) }));
  const { backgroundTaskId, interrupted, returnCodeInterpretation } = objectIn(details);
  if (result.is_error || inBackground || backgroundTaskId || interrupted) return failures;
  // It takes the 1 of grep, diff and test for an answer, and not for an error.
  return [{ exit: returnCodeInterpretation ? 1 : 0 }, ...failures];
}

export class ClaudeCode implements Harness {
  readonly name = 'Claude Code';
  private readonly calls = new Map<string, Call>();

  recognises({ type, message }: Json): boolean {
    return (type === 'user' || type === 'assistant') && 'content' in objectIn(message);
  }

  read(record: Json, line: number, time: number | undefined): Claim[] {
    if (!this.recognises(record)) return [];
    const cwd = textIn(record.cwd);
    return objectsIn(objectIn(record.message).content).flatMap((part) => {
      if (part.type === 'tool_result') return this.readResult(part, record, time);
      if (part.type !== 'tool_use' || part.name !== 'Bash') return [];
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
    return { claims: [], unanswered: this.calls.values().next().value?.line };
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
    const mayNotHaveRun = Boolean(result.is_error) && endings.length === 0;
    if (mayNotHaveRun && typeof call.command !== 'string') return [];
    const { line, from } = call;
    const directory = anyOf(...call.directories);
    return [
      { line, call: id, command: commandIn(call.command), directory, endings, mayNotHaveRun, from, to: time },
    ];
  }
}
