/** Ends the connections that the kernel has stopped for good, so that their clients do not wait on them. */
import { addon } from './addon.js';
import type { KernelEvent } from './events.js';

/** `struct refused_socket`. */
export const REFUSED_SOCKET = { size: 8, descriptor: 0, inode: 4 } as const;

const MAX_WAITING_PER_NEIGHBOURHOOD = 64;

export class Resets {
  private readonly waiting = new Map<number, number>();
  /** One at a time, since a process can make one take long, and Node's pool of threads is small. */
  private queue = Promise.resolve();

  add({ neighbourhood, pid, bytes }: KernelEvent): void {
    const inode = bytes.readUInt32LE(REFUSED_SOCKET.inode);
    if (!inode || (this.waiting.get(neighbourhood) ?? 0) >= MAX_WAITING_PER_NEIGHBOURHOOD) return;
    const descriptor = bytes.readUInt32LE(REFUSED_SOCKET.descriptor);
    this.count(neighbourhood, 1);
    this.queue = this.queue
      .then(() => new Promise<void>((done) => addon().resetConnection(pid, descriptor, inode, done)))
      .then(() => this.count(neighbourhood, -1));
  }

  private count(neighbourhood: number, change: number): void {
    const count = (this.waiting.get(neighbourhood) ?? 0) + change;
    if (count > 0) this.waiting.set(neighbourhood, count);
    else this.waiting.delete(neighbourhood);
  }
}
