/** One life of the gateway, as the daemon sees it. */
import { type ChildProcess, fork } from 'node:child_process';
import { GARBAGE_OPTIONS } from './gateway/garbage.js';
import {
  type Credential,
  type DaemonMessage,
  type GatewayMessage,
  isGatewayMessage,
  type Update,
  type Use,
} from './gateway/protocol.js';

const PATIENCE_MS = 60_000;

export interface GatewaySettings {
  entry: string;
  /** The first that is free is taken. */
  ports: number[];
  uid: number;
  update: Update;
}

export interface GatewayProcessHooks {
  fetchCredential(secret: string): Promise<Credential>;
  record(use: Use): void;
}

export class GatewayProcess {
  /** The port, or undefined if it ended first. */
  readonly listening: Promise<number | undefined>;
  /** Why it ended. Neither promise rejects. */
  readonly ended: Promise<string>;
  private readonly child: ChildProcess;
  private readonly syncs = new Map<number, () => void>();
  private lastSync = 0;
  private cause: string | undefined;
  private onListening: (port: number) => void = () => {};

  constructor(
    private readonly settings: GatewaySettings,
    private readonly hooks: GatewayProcessHooks,
  ) {
    const { entry, ports, uid, update } = settings;
    // No stream is kept: what a crash prints could quote a secret.
    this.child = fork(entry, {
      cwd: '/',
      env: {},
      execArgv: GARBAGE_OPTIONS,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    this.ended = new Promise((resolve) => {
      this.child.on('error', ({ message }) => resolve(`could not be started: ${message}`));
      this.child.on('close', (status, signal) =>
        resolve(this.cause ?? `ended with ${signal ?? `status ${status}`}`),
      );
    });
    this.listening = this.inTime(
      new Promise((resolve) => {
        this.onListening = resolve;
        void this.ended.then(() => resolve(undefined));
      }),
    );
    void this.ended.then(() => {
      for (const resolve of this.syncs.values()) resolve();
    });
    this.child.on('message', (message) => {
      if (isGatewayMessage(message)) this.receive(message);
      else this.kill('sent a malformed message');
    });
    this.send({ kind: 'start', ports, uid, update });
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  update(update: Update): void {
    this.send({ kind: 'update', update });
  }

  /** Resolves once every update so far holds, or the gateway is dead. */
  sync(): Promise<void> {
    if (!this.child.connected) return Promise.resolve();
    const id = ++this.lastSync;
    this.send({ kind: 'sync', id });
    return this.inTime(new Promise<void>((resolve) => this.syncs.set(id, resolve))).finally(() =>
      this.syncs.delete(id),
    );
  }

  async stop(): Promise<void> {
    await this.sync();
    this.kill('was stopped');
    await this.ended;
  }

  private inTime<Result>(answer: Promise<Result>): Promise<Result> {
    const overdue = setTimeout(() => this.kill('stopped answering'), PATIENCE_MS);
    return answer.finally(() => clearTimeout(overdue));
  }

  private kill(cause: string): void {
    this.cause ??= cause;
    this.child.kill('SIGKILL');
  }

  /** A failure to send means that it has ended, which is reported by itself. */
  private send(message: DaemonMessage): void {
    if (this.child.connected) this.child.send(message, () => {});
  }

  private receive(message: GatewayMessage): void {
    if (message.kind === 'listening') {
      const { ports } = this.settings;
      if (ports.includes(message.port) || ports.includes(0)) this.onListening(message.port);
    } else if (message.kind === 'failed') this.kill(`could not start: ${message.error.slice(0, 500)}`);
    else if (message.kind === 'synced') this.syncs.get(message.id)?.();
    else if (message.kind === 'uses') for (const use of message.uses) this.hooks.record(use);
    else {
      const { id, secret } = message;
      this.hooks.fetchCredential(secret).then(
        (credential) => this.send({ kind: 'credential', id, credential }),
        ({ message: error }: Error) => this.send({ kind: 'credential', id, error }),
      );
    }
  }
}
