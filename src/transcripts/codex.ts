/**
 * Codex: ~/.codex/sessions/YEAR/MONTH/DAY/rollout-*.jsonl. It records each command that it ran as
 * an event, apart from the model's call and the reply to it. A command in either is a claim.
 */
import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  anyOf,
  type Claim,
  commandIn,
  type Ending,
  type Harness,
  type Json,
  objectIn,
  textIn,
  textsIn,
} from './claim.js';

const RECORD_TYPES = ['session_meta', 'turn_context', 'response_item', 'event_msg'];
const SHELL_TOOLS = ['exec_command', 'shell', 'shell_command'];
/** The default model calls the shell from JavaScript, where only a literal can be read. */
const CALL_IN_SCRIPT = /\btools\.exec_command\(/g;
const LITERAL_COMMAND = /\btools\.exec_command\(\s*\{\s*"?cmd"?\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*")\s*[,}]/;
const REPORTED_EXIT = /^(?:Process exited with code|Exit code:) (-?\d+)$/m;
const STILL_RUNNING = /^(?:Process running with session ID|Script (?:completed|running))/m;

interface Call {
  line: number;
  from?: number;
  /** What the call itself asks for, where that can be read. */
  asked?: Pick<Claim, 'command' | 'directory'>;
  executions: Claim[];
}

function parsed(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}

/** It is given as text, or as a shell's arguments. */
function commandOf(value: unknown): string {
  if (!Array.isArray(value)) return commandIn(value);
  return value.length === 3 && /^-l?c$/.test(value[1]) ? commandIn(value[2]) : value.join(' ');
}

function pathIn(value: unknown): string | undefined {
  const text = textIn(value);
  try {
    return text?.startsWith('file:') ? fileURLToPath(text) : text;
  } catch {
    return text;
  }
}

function endingsOf(code: unknown): Ending[] {
  if (code === undefined || code === null) return [];
  const exit = Number(code);
  // These are for a command that it stopped.
  return [{ exit, orAnySignal: exit === -1 || exit === 124 }];
}

/** The command's own output follows the header, and could say anything. */
function readReply(output: unknown): { endings: Ending[]; hasRun: boolean } {
  const texts = textsIn(output);
  const [header = ''] = (texts[0] ?? '').split(/^Output:/m, 1);
  const result = objectIn(parsed(texts.at(-1)));
  const endings = endingsOf(
    REPORTED_EXIT.exec(header)?.[1] ?? result.exit_code ?? objectIn(result.metadata).exit_code,
  );
  return { endings, hasRun: endings.length > 0 || STILL_RUNNING.test(header) };
}

export class Codex implements Harness {
  readonly name = 'Codex';
  private readonly calls = new Map<string, Call>();
  /** Calls that were answered with no event, by command. The event of a long command comes later. */
  private readonly withoutEvent = new Map<string, Claim[]>();
  private cwd: string | undefined;
  private turnStarted: number | undefined;
  private unfinishedTurn: number | undefined;

  recognises({ type, payload }: Json): boolean {
    return RECORD_TYPES.includes(type as string) && payload !== undefined;
  }

  read(record: Json, line: number, time: number | undefined): Claim[] {
    if (!this.recognises(record)) return [];
    const payload = objectIn(record.payload);
    const item = objectIn(payload.item);
    if (record.type === 'session_meta' || record.type === 'turn_context')
      this.cwd = pathIn(payload.cwd) ?? this.cwd;
    switch (payload.type) {
      case 'task_started':
        this.turnStarted = time;
        this.unfinishedTurn = line;
        return [];
      case 'task_complete':
      case 'turn_aborted':
        this.unfinishedTurn = undefined;
        return [];
      case 'function_call':
      case 'custom_tool_call':
        this.readCall(payload, line, time);
        return [];
      case 'function_call_output':
      case 'custom_tool_call_output':
        return this.readOutput(payload, time);
      case 'exec_command_end':
        return this.readExecution({ ...payload, id: payload.call_id }, line, time);
      case 'item_completed':
        return item.type === 'CommandExecution' ? this.readExecution(item, line, time) : [];
      default:
        return [];
    }
  }

  finish(): ReturnType<Harness['finish']> {
    const unanswered = this.calls.values().next().value?.line ?? this.unfinishedTurn;
    return { claims: [...this.withoutEvent.values()].flat(), unanswered };
  }

  private readCall(
    { name, input, arguments: written, call_id }: Json,
    line: number,
    from: number | undefined,
  ): void {
    let asked: Call['asked'];
    if (name === 'exec') {
      const script = textIn(input) ?? '';
      const literal =
        script.match(CALL_IN_SCRIPT)?.length === 1 && textIn(parsed(LITERAL_COMMAND.exec(script)?.[1]));
      if (literal) asked = { command: literal };
    } else if (SHELL_TOOLS.includes(name as string)) {
      const { cmd, command = cmd, workdir } = objectIn(parsed(textIn(written)));
      const place = textIn(workdir) ?? '';
      const directory = this.cwd || isAbsolute(place) ? anyOf(resolve(this.cwd ?? '/', place)) : undefined;
      if (command !== undefined) asked = { command: commandOf(command), directory };
    } else return;
    const id = String(call_id);
    this.calls.set(this.calls.has(id) ? `${id} ${this.calls.size}` : id, {
      line,
      from,
      asked,
      executions: [],
    });
  }

  private readExecution(item: Json, line: number, to: number | undefined): Claim[] {
    const command = commandOf(item.command);
    const earlier = this.takeWithoutEvent(command);
    const call = earlier ? undefined : (this.calls.get(String(item.id)) ?? this.calls.values().next().value);
    const claim = {
      line,
      call: String(item.id),
      command,
      directory: anyOf(pathIn(item.cwd)),
      endings: [...endingsOf(item.exit_code), ...(earlier?.endings ?? [])],
      mayNotHaveRun: item.status === 'declined' || item.exit_code === -1,
      from: earlier?.from ?? call?.from ?? this.turnStarted,
      to,
    };
    call?.executions.push(claim);
    return call ? [] : [claim];
  }

  private takeWithoutEvent(command: string): Claim | undefined {
    const claims = this.withoutEvent.get(command);
    if (claims?.length === 1) this.withoutEvent.delete(command);
    return claims?.shift();
  }

  private readOutput({ call_id, output }: Json, to: number | undefined): Claim[] {
    const id = String(call_id);
    const call = this.calls.get(id);
    if (!call) return [];
    this.calls.delete(id);
    const { line, from, asked, executions } = call;
    if (!asked) return executions;
    const { endings, hasRun } = readReply(output);
    const own = executions.filter(({ command }) => command === asked.command);
    if (own.length === 1) own[0]?.endings.push(...endings);
    if (own.length > 0) return executions;
    const claim = { line, call: id, ...asked, endings, mayNotHaveRun: !hasRun, from, to };
    if (endings.length > 0 || !hasRun) return [...executions, claim];
    this.withoutEvent.set(asked.command, [...(this.withoutEvent.get(asked.command) ?? []), claim]);
    return executions;
  }
}
