import { EventEmitter } from 'node:events';
import { constants } from 'node:os';
import { StringDecoder } from 'node:string_decoder';
import type { Channel, Reply, TerminalSize } from './channel.js';
import { withTimeout } from './waiting.js';

/** An argument vector, or a script for bash. */
export type Command = string | readonly string[];

export interface SpawnOptions {
  /** Default: root. */
  user?: string;
  /** Default: the user's home. */
  cwd?: string;
  /** Added to a minimal login environment. */
  env?: Record<string, string>;
  /** Runs the command on a new controlling terminal. All its output then arrives as stdout. */
  terminal?: TerminalSize;
}

export interface Result {
  status: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

/** A process in the guest. Emits `stdout` and `stderr` with each chunk of bytes. */
export class GuestProcess extends EventEmitter<{ stdout: [Buffer]; stderr: [Buffer]; change: [] }> {
  stdout = '';
  stderr = '';
  readonly #channel: Channel;
  readonly #id: string;
  readonly #label: string;
  readonly #decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  #pid: number | undefined;
  #ending: Extract<Reply, { kind: 'exit' | 'error' }> | undefined;
  #nextLineStart = 0;

  constructor(channel: Channel, command: Command, { user = 'root', cwd, env, terminal }: SpawnOptions) {
    super();
    const argv = typeof command === 'string' ? ['/bin/bash', '-c', command] : [...command];
    this.#channel = channel;
    this.#label = typeof command === 'string' ? command : command.join(' ');
    this.#id = channel.begin({ op: 'spawn', argv, user, cwd, env, terminal }, (reply) => this.#take(reply));
  }

  pid(): Promise<number> {
    return this.#until('its start', 60_000, () => this.#pid);
  }

  write(data: string | Buffer): void {
    this.#channel.send(this.#id, { op: 'input', data: Buffer.from(data).toString('base64') });
  }

  writeLine(line: string): void {
    this.write(`${line}\n`);
  }

  endInput(): void {
    this.#channel.send(this.#id, { op: 'input' });
  }

  /** The next line of stdout, without its line ending. */
  readLine(timeoutMs = 60_000): Promise<string> {
    return this.#until('a line', timeoutMs, () => {
      const end = this.stdout.indexOf('\n', this.#nextLineStart);
      if (end < 0) return undefined;
      const line = this.stdout.slice(this.#nextLineStart, end);
      this.#nextLineStart = end + 1;
      return line.replace(/\r$/, '');
    });
  }

  kill(signal: NodeJS.Signals = 'SIGTERM', { group = false } = {}): void {
    this.#channel.send(this.#id, { op: 'kill', signal: constants.signals[signal], group });
  }

  /** Waits for the exit. If the time runs out, kills the process group and rejects. */
  async wait(timeoutMs = 120_000): Promise<Result> {
    try {
      const code = await this.#until('its exit', timeoutMs, () =>
        this.#ending?.kind === 'exit' ? this.#ending.code : undefined,
      );
      const { stdout, stderr } = this;
      return { status: code < 0 ? null : code, signal: signalName(-code), stdout, stderr };
    } catch (error) {
      this.kill('SIGKILL', { group: true });
      throw error;
    }
  }

  #take(reply: Reply): void {
    if (reply.kind === 'started') this.#pid = reply.pid;
    else if (reply.kind === 'exit' || reply.kind === 'error') this.#ending = reply;
    else if (reply.kind !== 'done') {
      const bytes = Buffer.from(reply.data, 'base64');
      this[reply.kind] += this.#decoders[reply.kind].write(bytes);
      this.emit(reply.kind, bytes);
    }
    this.emit('change');
  }

  async #until<T>(awaited: string, timeoutMs: number, probe: () => T | undefined): Promise<T> {
    let check = () => {};
    const found = new Promise<T>((resolve, reject) => {
      check = () => {
        const value = probe();
        if (value !== undefined) {
          // At once, or a second chunk in the same tick would lose its line to this finished wait.
          this.off('change', check);
          resolve(value);
        } else if (this.#ending?.kind === 'error') reject(new Error(this.#ending.message));
        else if (this.#ending) reject(new Error(`Exited with ${this.#ending.code}`));
      };
    });
    this.on('change', check);
    check();
    try {
      return await withTimeout(found, timeoutMs);
    } catch (error) {
      const output = `stdout: ${this.stdout.slice(-4000)}\nstderr: ${this.stderr.slice(-4000)}`;
      throw new Error(`${(error as Error).message} while waiting for ${awaited}: ${this.#label}\n${output}`);
    } finally {
      this.off('change', check);
    }
  }
}

function signalName(number: number): NodeJS.Signals | null {
  const entry = Object.entries(constants.signals).find(([, known]) => known === number);
  return entry ? (entry[0] as NodeJS.Signals) : null;
}
