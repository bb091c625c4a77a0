import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';

export interface TerminalSize {
  rows: number;
  columns: number;
}

/** What machine/root/opt/machine/command_server.py accepts. `data` is base64. */
export type Request =
  | { op: 'spawn'; argv: string[]; user: string; cwd?: string; env?: object; terminal?: TerminalSize }
  | { op: 'input'; data?: string }
  | { op: 'kill'; signal: number; group: boolean }
  | { op: 'read'; path: string }
  | { op: 'write'; path: string; data: string; user: string; mode?: number }
  | { op: 'call'; path: string; data: string };

/** A negative `code` is the signal that ended the process. */
export type Reply =
  | { kind: 'started'; pid: number }
  | { kind: 'stdout' | 'stderr' | 'done'; data: string }
  | { kind: 'exit'; code: number }
  | { kind: 'error'; message: string };

export function isLastReply({ kind }: Reply): boolean {
  return kind === 'done' || kind === 'exit' || kind === 'error';
}

/** Concurrent exchanges with the command server, told apart by id. */
export class Channel {
  readonly #output: Writable;
  readonly #listeners = new Map<string, (reply: Reply) => void>();
  #failure: string | undefined;

  constructor(input: Readable, output: Writable) {
    this.#output = output;
    // The owner of the streams sees them close, and calls `fail` with the reason.
    output.on('error', () => {});
    createInterface({ input })
      .on('error', () => {})
      .on('line', (line) => {
        const { id, ...reply } = JSON.parse(line);
        this.#deliver(id, reply);
      });
  }

  get isOpen(): boolean {
    return this.#failure === undefined;
  }

  /** Starts an exchange and returns its id. */
  begin(request: Request, listener: (reply: Reply) => void, id: string = randomUUID()): string {
    this.#listeners.set(id, listener);
    if (this.#failure === undefined) this.send(id, request);
    else this.#deliver(id, { kind: 'error', message: this.#failure });
    return id;
  }

  send(id: string, request: Request): void {
    if (this.isOpen) this.#output.write(`${JSON.stringify({ ...request, id })}\n`);
  }

  ask(request: Extract<Request, { path: string }>): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      this.begin(request, (reply) => {
        if (reply.kind === 'done') resolve(Buffer.from(reply.data, 'base64'));
        if (reply.kind === 'error')
          reject(new Error(`Cannot ${request.op} ${request.path}: ${reply.message}`));
      });
    });
  }

  /** Ends every exchange, present and future, with this message. */
  fail(message: string): void {
    this.#failure ??= message;
    for (const id of this.#listeners.keys()) this.#deliver(id, { kind: 'error', message });
  }

  #deliver(id: string, reply: Reply): void {
    const listener = this.#listeners.get(id);
    if (isLastReply(reply)) this.#listeners.delete(id);
    listener?.(reply);
  }
}
