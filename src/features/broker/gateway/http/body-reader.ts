/** Reads a request's body, or its start, where the policy judges what the body asks for. */
import type { IncomingMessage } from 'node:http';
import type { FairPool } from '../../../../base/fair-pool.js';
import { HttpRefusal } from '../refusal.js';

export class BodyReader {
  private held = 0;

  constructor(
    private readonly request: IncomingMessage,
    private readonly quota: { bytes: FairPool<number>; user: number; pauseMs: number },
  ) {}

  /** Reads until `isEnough` says so or the body ends, and returns what it read. */
  async start(isEnough: (chunk: Buffer) => boolean): Promise<Buffer> {
    if (!/^(identity)?$/i.test(this.request.headers['content-encoding'] ?? ''))
      throw new HttpRefusal(415, 'this request is judged by its body, which may not be compressed');
    const chunks: Buffer[] = [];
    for await (const chunk of this.chunks()) {
      if (!this.quota.bytes.take(this.quota.user, chunk.length))
        throw new HttpRefusal(429, "the gateway holds too many of this user's requests", 1);
      this.held += chunk.length;
      chunks.push(chunk);
      if (isEnough(chunk)) break;
    }
    return Buffer.concat(chunks);
  }

  whole(maxBytes: number): Promise<Buffer> {
    const check = (bytes: number): false => {
      if (bytes > maxBytes)
        throw new HttpRefusal(413, `this request's body may have at most ${maxBytes >> 20} MiB`);
      return false;
    };
    check(Number(this.request.headers['content-length']));
    return this.start(() => check(this.held));
  }

  /** Reads the rest and keeps none of it, for a client that reads no reply until it has sent all. */
  async discard(count: (chunk: Buffer) => void): Promise<void> {
    for await (const chunk of this.chunks()) count(chunk);
  }

  release(): void {
    this.quota.bytes.release(this.quota.user, this.held);
    this.held = 0;
  }

  private async *chunks(): AsyncGenerator<Buffer> {
    const stalled = setTimeout(() => this.request.socket.destroy(), this.quota.pauseMs);
    try {
      for await (const chunk of this.request.iterator({ destroyOnReturn: false })) {
        if (this.request.socket.destroyed) throw new HttpRefusal(400, 'the client has left');
        stalled.refresh();
        yield chunk;
      }
    } finally {
      clearTimeout(stalled);
    }
  }
}
