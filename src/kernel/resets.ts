/** Resets the connections that the kernel has blocked for good, so that their clients do not hang. */
import { REFUSED_SOCKET } from '../abi/generated.js';
import { addon } from '../sys/addon.js';
import type { KernelEvent } from './events.js';

const MAX_WAITING_PER_NEIGHBOURHOOD = 64;

export class Resets {
  private readonly waiting = new Map<number, number>();
  /** One reset at a time, since a process can make one slow, and Node's thread pool is small. */
  private queue = Promise.resolve();

  add({ neighbourhood, pid, bytes }: KernelEvent): void {
    const socket = Buffer.from(bytes, 'latin1');
    const inode = socket.readUInt32LE(REFUSED_SOCKET.inode);
    if (!inode || (this.waiting.get(neighbourhood) ?? 0) >= MAX_WAITING_PER_NEIGHBOURHOOD) return;
    const descriptor = socket.readUInt32LE(REFUSED_SOCKET.descriptor);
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
