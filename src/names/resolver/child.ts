/** One life of the resolver's process, as the daemon sees it. It is killed at its first wrong word. */
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { Admissions, type QueryHooks } from './admissions.js';
import {
  MAX_CLIENT_UDP_BYTES,
  MAX_PENDING_DECODE_BYTES,
  MAX_PENDING_QUERIES,
  MAX_UNSENT_BYTES,
  STALL_TIMEOUT_MS,
  START_TIMEOUT_MS,
} from './limits.js';
import {
  type ChildMessage,
  type DaemonMessage,
  type ObservedAnswer,
  type Protocol,
  parseChildMessage,
  type ResolverSettings,
  readLines,
  toLine,
} from './protocol.js';
import type { Responder } from './serve.js';

const ENTRY = fileURLToPath(new URL('./main.js', import.meta.url));
const MAX_COMPLAINT_LENGTH = 1000;
/** Charged for each pending decode on top of its bytes, so that tiny ones are bounded too. */
const DECODE_OVERHEAD_BYTES = 256;

export interface ChildOptions extends ResolverSettings {
  /** The script to run in place of the resolver. */
  entry?: string;
  stallTimeoutMs?: number;
}

export class ResolverChild {
  /** Resolves, with the reason, once the process is gone and every decode is settled. */
  readonly ended: Promise<Error>;
  private readonly process: ChildProcessWithoutNullStreams;
  private readonly admissions: Admissions;
  private readonly decodes: { cost: number; resolve(answer?: ObservedAnswer): void }[] = [];
  private decodeBytes = 0;
  private readonly relays = new Map<number, (reply?: Buffer) => void>();
  private lastRelay = 0;
  private watchdog: NodeJS.Timeout | undefined;
  private listening = false;
  private endReason: string | undefined;

  constructor(
    private readonly options: ChildOptions,
    hooks: QueryHooks,
    private readonly onListening: (port: number) => void,
  ) {
    this.admissions = new Admissions(hooks);
    // Detached, so that it has no terminal, and a Ctrl-C meant for the daemon does not look like a crash.
    this.process = spawn(process.execPath, [options.entry ?? ENTRY, JSON.stringify(options)], {
      cwd: '/',
      env: {},
      detached: true,
    });
    this.process.on('error', (error) => this.kill(`could not be run: ${error.message}`));
    const { stdin, stdout, stderr } = this.process;
    let complaint = '';
    stderr.on('data', (chunk) => {
      complaint = (complaint + chunk).slice(0, MAX_COMPLAINT_LENGTH);
    });
    // A broken pipe means that it is ending, and its exit says why.
    stdin.on('error', () => {});
    stdout.on('error', (error) => this.kill(`broke the protocol: ${error.message}`));
    readLines(stdout, (line) => this.receive(parseChildMessage(line)));
    this.watch();

    this.ended = new Promise((resolve) => {
      this.process.on('close', (code, signal) => {
        this.endReason ??= `ended with ${signal ?? `status ${code}`}${complaint && `: ${complaint}`}`;
        clearTimeout(this.watchdog);
        for (const decode of this.decodes.splice(0)) decode.resolve();
        for (const answer of this.relays.values()) answer();
        resolve(new Error(`the resolver ${this.endReason.replace(/[^ -~]+/g, ' ')}`));
      });
    });
  }

  decode(bytes: Buffer, protocol: Protocol): Promise<ObservedAnswer | undefined> {
    const cost = bytes.length + DECODE_OVERHEAD_BYTES;
    if (this.endReason || this.decodeBytes + cost > MAX_PENDING_DECODE_BYTES)
      return Promise.resolve(undefined);
    return new Promise((resolve) => {
      this.decodeBytes += cost;
      if (this.decodes.push({ cost, resolve }) === 1 && this.listening) this.watch();
      this.send({ kind: 'decode', base64: bytes.toString('base64'), protocol });
    });
  }

  readonly relay: Responder = async (bytes, source) => {
    if (this.endReason || bytes.length > MAX_CLIENT_UDP_BYTES || this.relays.size >= MAX_PENDING_QUERIES)
      return undefined;
    return new Promise((resolve) => {
      this.relays.set(++this.lastRelay, resolve);
      this.send({ kind: 'relay', relay: this.lastRelay, base64: bytes.toString('base64'), source });
    });
  };

  kill(reason: string): void {
    this.endReason ??= reason;
    this.process.kill('SIGKILL');
  }

  private receive(message: ChildMessage): void {
    if (this.endReason) return;
    if (this.listening === (message.kind === 'listening')) throw new Error('a message out of turn');
    switch (message.kind) {
      case 'listening': {
        const { ports } = this.options;
        if (!ports.includes(message.port) && !ports.includes(0))
          throw new Error('a port that was not offered');
        this.listening = true;
        this.watch();
        this.onListening(message.port);
        break;
      }
      case 'admit': {
        const { query, asker, name, searchDomains } = message;
        this.send({
          kind: 'verdict',
          query,
          verdict: this.admissions.admit(query, asker, name, searchDomains),
        });
        break;
      }
      case 'resolved': {
        const { query, addresses } = message;
        this.send({ kind: 'verdict', query, verdict: this.admissions.settle(query, addresses) });
        break;
      }
      case 'relayed': {
        const answer = this.relays.get(message.relay);
        if (!answer) throw new Error('a reply to a query that was not relayed');
        this.relays.delete(message.relay);
        answer(message.base64 === undefined ? undefined : Buffer.from(message.base64, 'base64'));
        break;
      }
      case 'decoded': {
        const decode = this.decodes.shift();
        if (!decode) throw new Error('an answer that was not asked for');
        this.decodeBytes -= decode.cost;
        this.watch();
        decode.resolve(message.answer);
        break;
      }
    }
  }

  private send(message: DaemonMessage): void {
    if (this.process.stdin.writableLength > MAX_UNSENT_BYTES) this.kill('stopped reading');
    else this.process.stdin.write(toLine(message));
  }

  /** Restarts the clock on whatever the process owes. */
  private watch(): void {
    clearTimeout(this.watchdog);
    if (this.listening && this.decodes.length === 0) return;
    const timeoutMs = this.listening ? (this.options.stallTimeoutMs ?? STALL_TIMEOUT_MS) : START_TIMEOUT_MS;
    this.watchdog = setTimeout(() => this.kill('stopped answering'), timeoutMs);
  }
}
