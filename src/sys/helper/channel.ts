/** Calls with ids between the daemon and a helper. Both ends use this, and either may call the other. */
import type { Readable } from 'node:stream';

/** What one end can be asked: a function of one argument for each name. */
export type Calls = Record<string, (body: never) => unknown>;
export type Body<Of extends Calls, Name extends keyof Of> = Parameters<Of[Name]>[0];
export type Result<Of extends Calls, Name extends keyof Of> = Awaited<ReturnType<Of[Name]>>;

/** A call has a name, and an id if it wants a reply. A reply has the call's id and no name. */
export interface Message {
  id?: number;
  name?: string;
  body?: unknown;
  error?: string;
}

/** A helper process's end of its socket to the daemon. */
export const CHANNEL_DESCRIPTOR = 3;

export class Channel<Remote extends Calls> {
  readonly waiting = new Map<
    number,
    { name: string; resolve(body: never): void; reject(error: Error): void }
  >();
  private lastId = 0;

  constructor(
    private readonly send: (message: Message) => void,
    private readonly handle: (name: string, body: unknown) => Promise<unknown>,
    private readonly checkReply = (_name: string, body: unknown): unknown => body,
  ) {}

  call<Name extends keyof Remote & string>(
    name: Name,
    body: Body<Remote, Name>,
  ): Promise<Result<Remote, Name>> {
    return new Promise((resolve, reject) => {
      this.waiting.set(++this.lastId, { name, resolve, reject });
      this.send({ id: this.lastId, name, body });
    });
  }

  /** A call that gets no reply. */
  notify<Name extends keyof Remote & string>(name: Name, body: Body<Remote, Name>): void {
    this.send({ name, body });
  }

  /** Throws if the message breaks the protocol. */
  receive({ id = 0, name, body, error }: Message): void {
    if (name !== undefined) {
      const outcome = this.handle(name, body);
      if (id === 0) return;
      outcome
        .then((result) => this.send({ id, body: result }))
        .catch(({ message }: Error) => this.send({ id, error: String(message) }));
      return;
    }
    const call = this.waiting.get(id);
    if (!call) throw new Error('a reply that was not asked for');
    if (error === undefined) call.resolve(this.checkReply(call.name, body) as never);
    else call.reject(new Error(error));
    this.waiting.delete(id);
  }
}

/** Destroys the stream with an error if a line is too long or `onLine` throws. */
export function readLines(stream: Readable, maxLength: number, onLine: (line: string) => void): void {
  let unfinished = '';
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = chunk.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    try {
      for (const line of lines) onLine(line);
      if (unfinished.length > maxLength) throw new Error('a message that is too long');
    } catch (error) {
      stream.destroy(error as Error);
    }
  });
}
