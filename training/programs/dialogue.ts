import { stripVTControlCharacters } from 'node:util';
import type { GuestProcess, Result } from '../../test/vm/harness/guest-process.js';
import { poll } from '../../test/vm/harness/waiting.js';

/** Types to a process and waits for its replies, on either of its outputs. */
export class Dialogue {
  /** Rejects once the time is up, and then the process group is killed. */
  readonly ended: Promise<Result>;
  #unread = '';
  #isOver = false;

  constructor(
    readonly process: GuestProcess,
    readonly timeoutMs: number,
  ) {
    const take = (bytes: Buffer) => {
      this.#unread += bytes;
    };
    const finish = () => {
      this.#isOver = true;
    };
    process.on('stdout', take).on('stderr', take);
    this.ended = process.wait(timeoutMs);
    this.ended.then(finish, finish);
  }

  /** Waits for output that no earlier call has read. */
  async expect(pattern: RegExp): Promise<void> {
    await poll(() => this.#consume(pattern), String(pattern), this.timeoutMs);
  }

  async type(keys: string, reply: RegExp): Promise<void> {
    this.process.write(keys);
    await this.expect(reply);
  }

  #consume(pattern: RegExp): boolean {
    const text = stripVTControlCharacters(this.#unread);
    const match = pattern.exec(text);
    if (match) this.#unread = text.slice(match.index + match[0].length);
    else if (this.#isOver) throw new Error(`Never printed ${pattern}, only: ${text.slice(-2000)}`);
    return match !== null;
  }
}
