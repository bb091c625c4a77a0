import type { Guest } from '../harness/guest.js';

export interface ActorOptions {
  /** Default dev. */
  user?: string;
  cwd?: string;
  /** A script that starts actor.py in some other way. */
  command?: string;
}

/** `ok`, an errno's name, `no such name` or `no answer`. */
export type Result = string;

/** Enough for a compiler or a package manager under emulation. */
const ANSWER_TIMEOUT_MS = 280_000;

/** A Python process in the guest that does as it is told: test/vm/guest/actor.py. */
export class Actor {
  private readonly process;
  /** Set once it has joined one. */
  neighbourhood = 0;

  constructor(guest: Guest, { user = 'dev', cwd, command }: ActorOptions = {}) {
    this.process = guest.spawn(command ?? ['python3', '-BS', '/opt/guest/actor.py'], { user, cwd });
  }

  /** How the snippet ended. */
  async try(snippet: string): Promise<Result> {
    return (await this.send(snippet)).result;
  }

  /** The value of the snippet's last expression. Rejects if the snippet fails. */
  // biome-ignore lint/suspicious/noExplicitAny: whatever Python gave
  async must(snippet: string): Promise<any> {
    const { result, value } = await this.send(snippet);
    if (result !== 'ok') throw new Error(`${snippet}: ${result}`);
    return value;
  }

  /** Runs a bash script as its child. */
  sh(script: string): Promise<{ status: number; output: string }> {
    return this.must(`sh(${JSON.stringify(script)})`);
  }

  async end(): Promise<void> {
    await this.process.kill('SIGKILL', { group: true });
    await this.process.wait();
  }

  private async send(snippet: string): Promise<{ result: Result; value?: unknown }> {
    this.process.writeLine(JSON.stringify(snippet));
    const answer = JSON.parse(await this.process.readLine(ANSWER_TIMEOUT_MS));
    if (answer.crash) throw new Error(answer.crash);
    return answer;
  }
}
