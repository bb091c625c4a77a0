/** Writes to journald as `systemd-cat` does. Nothing is read back, and journald itself vouches for the writer. */
import { connect, type Socket } from 'node:net';
import type { JournalEvent } from '../journal/event.js';
import { eventLine } from './event-line.js';
import type { Batch, Destination, Outcome } from './sender.js';

const STREAM_SOCKET = '/run/systemd/journal/stdout';
/** An identifier; no unit; a default priority; lines carry their own; no copy to syslog, kmsg or the console. */
const GREETING = ['agentguard-events', '', 6, 1, 0, 0, 0, ''].join('\n');
const PRIORITIES: Record<JournalEvent['verdict'], number> = { denied: 4, 'would-deny': 5, allowed: 6 };

export class Journald implements Destination {
  /** By default journald silences a unit after 10,000 lines in 30 s, the daemon's own among them. */
  readonly pauseMs = 1000;
  private socket: Socket | undefined;

  constructor(private readonly path = STREAM_SOCKET) {}

  async deliver({ events }: Batch): Promise<Outcome> {
    const lines = events.map((event) => `<${PRIORITIES[event.verdict]}>${eventLine(event)}\n`);
    const socket = this.socket?.writable ? this.socket : this.open();
    return new Promise((resolve) => {
      socket.write(lines.join(''), (error) => {
        const { code } = (socket.errored ?? error ?? {}) as NodeJS.ErrnoException;
        if (error) resolve({ kind: 'try-again', problem: `cannot write to ${this.path}: ${code}` });
        else resolve({ kind: 'delivered', refused: 0 });
      });
    });
  }

  close(): void {
    this.socket?.destroy();
  }

  private open(): Socket {
    // journald shuts its own direction at once.
    this.socket = connect({ path: this.path, allowHalfOpen: true });
    // The write that met the error reports it.
    this.socket.on('error', () => {});
    this.socket.write(GREETING);
    return this.socket;
  }
}
