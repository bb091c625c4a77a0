/**
 * Codex: ~/.codex/sessions/YEAR/MONTH/DAY/rollout-*.jsonl. Codex logs each command that it ran as an event,
 * separately from the model's call and the reply. A command in either place is a claim.
 */
import { fileURLToPath } from 'node:url';
import { anyOf, type Claim, type Harness, type Json, noteOtherTool, objectIn, textIn } from './claim.js';
import {
  type Call,
  commandOf,
  endingsOf,
  givenTo,
  isPatch,
  isRefusal,
  readCall,
  readReply,
} from './codex-calls.js';

const RECORD_TYPES = ['session_meta', 'turn_context', 'response_item', 'event_msg'];

interface OpenCall extends Call {
  line: number;
  from?: number;
  executions: Claim[];
}

function pathIn(value: unknown): string | undefined {
  const text = textIn(value);
  try {
    return text?.startsWith('file:') ? fileURLToPath(text) : text;
  } catch {
    return text;
  }
}

export class Codex implements Harness {
  readonly name = 'Codex';
  readonly otherTools = new Set<string>();
  readonly triedVersion = '0.177.3';
  version: string | undefined;
  private readonly calls = new Map<string, OpenCall>();
  /** Commands that outlived their call. They are held to the end, since polls and events report on them. */
  private readonly lasting: Claim[] = [];
  private readonly bySession = new Map<string, Claim>();
  /** The lasting commands that have no event yet, by command. */
  private readonly withoutEvent = new Map<string, Claim[]>();
  /** Calls whose commands could not be read, and for which no event has come. */
  private readonly unread: Claim[] = [];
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
    if (record.type === 'session_meta') this.version = textIn(payload.cli_version);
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
      case 'local_shell_call':
        this.openCall(payload, line, time);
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
    return { claims: [...this.lasting, ...this.unread], unanswered };
  }

  private openCall(payload: Json, line: number, from: number | undefined): void {
    const call = readCall(payload, this.cwd);
    if (!call) {
      noteOtherTool(this.otherTools, payload.name, givenTo(payload));
      return;
    }
    const id = String(payload.call_id);
    // A second call under one id must not hide the first.
    this.calls.set(this.calls.has(id) ? `${id} ${this.calls.size}` : id, {
      ...call,
      line,
      from,
      executions: [],
    });
  }

  private readExecution(item: Json, line: number, to: number | undefined): Claim[] {
    const executed = commandOf(item.command);
    const earlier = this.takeWithoutEvent(executed.command);
    const call = this.calls.get(String(item.id)) ?? this.calls.values().next().value;
    const endings = endingsOf(item.exit_code);
    const neverStarted = item.exit_code === -1 && isRefusal(textIn(item.aggregated_output) ?? '');
    const mayNotHaveRun = item.status === 'declined' || neverStarted || isPatch(executed);
    const unread = earlier || call?.unread !== undefined || call?.asked ? undefined : this.unread.shift();
    const claim = {
      line,
      call: String(item.id),
      ...executed,
      directory: anyOf(pathIn(item.cwd)),
      endings: [...endings, ...(earlier?.endings ?? [])],
      mayNotHaveRun,
      isNotUnderstood: endings.length === 0 && !mayNotHaveRun,
      from: (earlier ?? unread ?? call)?.from ?? this.turnStarted,
      to,
    };
    if (earlier) Object.assign(earlier, claim);
    else call?.executions.push(claim);
    return earlier || call ? [] : [claim];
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
    const { line, from, asked, unread, polled, executions } = call;
    const { endings, session, isRefusal: isRefused, isUnderstood } = readReply(output);
    const reported = { line, call: id, endings, from, to };
    if (polled !== undefined) this.bySession.get(polled)?.endings.push(...endings);
    if (unread !== undefined && executions.length === 0 && !isRefused)
      this.unread.push({ ...reported, command: unread, isNotUnderstood: true });
    if (!asked) return executions;

    const own = executions.filter(({ command }) => command === asked.command);
    if (own.length > 1) return executions;
    own[0]?.endings.push(...endings);
    const mayNotHaveRun = isRefused || isPatch(asked);
    const claim = own[0] ?? {
      ...reported,
      ...asked,
      mayNotHaveRun,
      isNotUnderstood: !isUnderstood && !mayNotHaveRun,
    };
    const awaitsEvent = own.length === 0 && endings.length === 0 && !mayNotHaveRun;
    if (session === undefined && !awaitsEvent) return own.length > 0 ? executions : [...executions, claim];
    this.lasting.push(claim);
    if (session !== undefined) this.bySession.set(session, claim);
    if (awaitsEvent)
      this.withoutEvent.set(asked.command, [...(this.withoutEvent.get(asked.command) ?? []), claim]);
    return executions.filter((each) => each !== claim);
  }
}
