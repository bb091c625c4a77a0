/** One run of a helper, as the daemon sees it. Breaking the protocol or missing a deadline kills it. */
import * as v from 'valibot';
import { type Body, type Calls, Channel, type Message, type Result } from './channel.js';

/** If a handler throws, the helper has broken the protocol. If it rejects, the helper gets the error. */
type Handler = (body: unknown) => unknown;

export type Replies<Remote extends Calls> = {
  [Name in keyof Remote]: v.GenericSchema<unknown, Result<Remote, Name>>;
};

export interface HelperOptions<Remote extends Calls> {
  /** The subject of its error messages, as in "the resolver stopped answering". */
  name: string;
  /** The path of its script. */
  entry: string;
  /** Sent as the first message, since anyone can read a process's arguments. */
  settings?: unknown;
  /** Gets the helper's `ready` value. Throwing fails the start. */
  started?: Handler;
  /** What the helper may call. */
  handlers?: Record<string, Handler>;
  /** The schema of each reply. Only a thread, which is as trusted as the daemon, may go without. */
  replies?: Replies<Remote>;
  startMs?: number;
  /** The helper is killed once it has had no call to answer for this long. */
  idleMs?: number;
}

/** The process or thread under a helper. */
export interface Transport {
  pid?: number;
  send(message: Message): void;
  kill(): void;
  /** Resolves to a description of how the process or thread ended. */
  exited: Promise<string>;
}

const START_ID = 1;

/** A handler that gets only what fits the schema. */
export function checked<Input>(
  schema: v.GenericSchema<unknown, Input>,
  handle: (body: Input) => unknown,
): Handler {
  return (body) => handle(v.parse(schema, body));
}

/** The schema of the port that a listening helper reports: one of `ports`, or any if they include 0. */
export function offeredPort(ports: number[]) {
  const isOffered = (port: number): boolean => ports.includes(port) || ports.includes(0);
  return v.pipe(v.number(), v.integer(), v.check(isOffered));
}

/** The parsers' own messages quote their input, which could hold a secret. */
export function describeFault(error: Error): string {
  return error instanceof SyntaxError || v.isValiError(error) ? 'a malformed message' : error.message;
}

export class Helper<Remote extends Calls> {
  /** Resolves once the helper has started, and rejects if it ends first. Calls need not wait for it. */
  readonly ready: Promise<void>;
  /** Why the helper ended, once it has. */
  failure: Error | undefined;
  private readonly channel: Channel<Record<string, (body: unknown) => unknown>>;
  private readonly transport: Transport;
  private readonly endListeners: ((failure: Error) => void)[] = [];
  private readonly idle: NodeJS.Timeout | undefined;

  constructor(
    private readonly options: HelperOptions<Remote>,
    connect: (helper: Helper<Remote>) => Transport,
  ) {
    const { settings, started, replies, startMs, idleMs } = options;
    this.transport = connect(this);
    void this.transport.exited.then((how) => this.kill(how));
    this.channel = new Channel(
      (message) => this.failure || this.transport.send(message),
      (name, body) => this.handle(name, body),
      (name, body) => (replies?.[name] ? v.parse(replies[name], body) : body),
    );
    if (idleMs) this.idle = setTimeout(() => this.waitingCalls === 0 && this.kill('was idle'), idleMs);
    this.ready = this.channel
      .call('start', settings)
      .then((value) => void (this.failure || started?.(value)))
      .catch((error) => Promise.reject(this.kill(`could not start: ${describeFault(error)}`)));
    this.ready.catch(() => {});
    if (startMs) this.killUnlessSettled(startMs, this.ready);
  }

  get pid(): number | undefined {
    return this.transport.pid;
  }

  get waitingCalls(): number {
    return this.channel.waiting.size;
  }

  /** Rejects with the helper's error, or with `failure`. */
  call<Name extends keyof Remote & string>(
    name: Name,
    body: Body<Remote, Name>,
    deadlineMs?: number,
  ): Promise<Result<Remote, Name>> {
    if (this.failure) return Promise.reject(this.failure);
    const reply = this.channel.call(name, body) as Promise<Result<Remote, Name>>;
    return deadlineMs ? this.within(deadlineMs, reply) : reply;
  }

  notify<Name extends keyof Remote & string>(name: Name, body: Body<Remote, Name>): void {
    this.channel.notify(name, body);
  }

  /** Kills the helper unless `reply` settles in time. The time that it takes to start does not count. */
  within<Value>(deadlineMs: number, reply: Promise<Value>): Promise<Value> {
    this.ready.then(() => this.killUnlessSettled(deadlineMs, reply)).catch(() => {});
    return reply;
  }

  /** Kills the helper unless it answers a ping in time. */
  checkLiveness(deadlineMs: number): void {
    this.call('ping', undefined as never, deadlineMs).catch(() => {});
  }

  onEnd(listener: (failure: Error) => void): void {
    this.endListeners.push(listener);
  }

  /** Fails every call at once, since a process that is stuck in a file system can take long to die. */
  kill(reason: string): Error {
    if (this.failure) return this.failure;
    this.failure = new Error(`${this.options.name} ${reason}`);
    clearTimeout(this.idle);
    this.transport.kill();
    for (const { reject } of this.channel.waiting.values()) reject(this.failure);
    for (const listener of this.endListeners) listener(this.failure);
    return this.failure;
  }

  /** Resolves once the process or thread has exited. */
  async stop(): Promise<void> {
    this.kill('was stopped');
    await this.transport.exited;
  }

  /** For the transport. Throws if the message breaks the protocol. */
  receive(message: Message): void {
    if (this.failure) return;
    this.idle?.refresh();
    this.channel.receive(message);
  }

  private handle(name: string, body: unknown): Promise<unknown> {
    const { handlers = {}, replies } = this.options;
    if (!Object.hasOwn(handlers, name)) throw new Error('an unknown call');
    if (replies && this.channel.waiting.has(START_ID)) throw new Error('a call before it had started');
    const outcome = Promise.resolve(handlers[name]?.(body));
    // A helper that leaves out the id must not cause an unhandled rejection here.
    outcome.catch(() => {});
    return outcome;
  }

  private killUnlessSettled(deadlineMs: number, reply: Promise<unknown>): void {
    let isSettled = false;
    // If it was the daemon that stalled, the reply is waiting, and is read before an immediate runs.
    const timer = setTimeout(setImmediate, deadlineMs, () => isSettled || this.kill('stopped answering'));
    const settle = (): void => {
      isSettled = true;
      clearTimeout(timer);
    };
    reply.then(settle, settle);
  }
}
