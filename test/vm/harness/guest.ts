import type { Channel } from './channel.js';
import { type Command, GuestProcess, type Result, type SpawnOptions } from './guest-process.js';
import type { Kernel } from './kernel.js';
import { Mocks } from './mocks.js';
import { poll, type Truthy } from './waiting.js';

export interface ExecOptions extends SpawnOptions {
  stdin?: string | Buffer;
  /** Default: two minutes. */
  timeoutMs?: number;
}

export class Guest {
  readonly mocks: Mocks;

  constructor(
    readonly kernel: Kernel,
    readonly channel: Channel,
    /** Powers off a guest that this process booted; disconnects from any other. */
    readonly close: () => Promise<void>,
  ) {
    this.mocks = new Mocks(channel);
  }

  spawn(command: Command, options: SpawnOptions = {}): GuestProcess {
    return new GuestProcess(this.channel, command, options);
  }

  /** Runs a command to its end. Rejects only if it cannot start or runs out of time. */
  exec(command: Command, options: ExecOptions = {}): Promise<Result> {
    const process = this.spawn(command, options);
    if (options.stdin) process.write(options.stdin);
    process.endInput();
    return process.wait(options.timeoutMs);
  }

  /** Runs a command that must succeed, and returns its stdout. A script stops at its first failure. */
  async must(command: Command, options: ExecOptions = {}): Promise<string> {
    const strict = typeof command === 'string' ? `set -eo pipefail\n${command}` : command;
    const { status, signal, stdout, stderr } = await this.exec(strict, options);
    if (status !== 0) throw new Error(`Ended with ${signal ?? status}: ${command}\n${stdout}${stderr}`);
    return stdout;
  }

  /** Writes as root, then hands the file and any directories it had to make to `user`. */
  async writeFile(
    path: string,
    contents: string | Buffer,
    { user = 'root', mode }: { user?: string; mode?: number } = {},
  ): Promise<void> {
    await this.channel.ask({ op: 'write', path, data: Buffer.from(contents).toString('base64'), user, mode });
  }

  async readFile(path: string): Promise<string> {
    return (await this.readBytes(path)).toString();
  }

  readBytes(path: string): Promise<Buffer> {
    return this.channel.ask({ op: 'read', path });
  }

  /** Waits until a command succeeds, or until a function returns something truthy. */
  waitFor(condition: Command, options?: ExecOptions): Promise<true>;
  waitFor<T>(condition: () => T | Promise<T>, options?: { timeoutMs?: number }): Promise<Truthy<T>>;
  waitFor(condition: Command | (() => unknown), options: ExecOptions = {}): Promise<unknown> {
    const probe =
      typeof condition === 'function'
        ? condition
        : async () => (await this.exec(condition, options)).status === 0;
    return poll(probe, String(condition), options.timeoutMs ?? 60_000);
  }
}
