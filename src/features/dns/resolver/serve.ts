/** Carries queries and replies between clients and a responder. */
import type { Socket } from 'node:net';
import { MAX_PIPELINED_QUERIES, MAX_TCP_CONNECTIONS } from './limits.js';
import type { Listeners } from './listeners.js';
import type { Asker } from './protocol.js';
import { FrameReader, frame } from './tcp-frames.js';

/** Resolves to the reply, or to undefined for bytes that deserve none. */
export type Responder = (bytes: Buffer, source: Omit<Asker, 'id'>) => Promise<Buffer | undefined>;

/** For errors that concern one client, who will ask again. */
function ignore(): void {}

class Connection {
  /** Queries whose replies are not yet written. At the limit, reading from the client pauses. */
  pending = 0;
  private readonly frames = new FrameReader();
  private readonly idleTimer: NodeJS.Timeout;
  private lookingUp = 0;

  constructor(
    readonly socket: Socket,
    private readonly source: Omit<Asker, 'id'>,
    private readonly respond: Responder,
    idleMs: number,
  ) {
    // Only a reply restarts this timer, so that a trickle of bytes cannot hold the connection open.
    this.idleTimer = setTimeout(() => this.lookingUp === 0 && socket.destroy(), idleMs);
    socket.on('close', () => clearTimeout(this.idleTimer));
    socket.on('end', () => this.advance());
    socket.on('data', (chunk: Buffer) => {
      this.frames.push(chunk);
      this.advance();
    });
  }

  private advance(): void {
    if (this.socket.destroyed) return;
    while (this.pending < MAX_PIPELINED_QUERIES) {
      const query = this.frames.next();
      if (!query) break;
      void this.answer(query);
    }
    if (this.pending >= MAX_PIPELINED_QUERIES) this.socket.pause();
    else if (!this.socket.readableEnded) this.socket.resume();
    else if (this.pending === 0) this.socket.end();
  }

  private async answer(query: Buffer): Promise<void> {
    this.pending++;
    this.lookingUp++;
    const reply = await this.respond(query, this.source);
    this.lookingUp--;
    if (!reply || this.socket.destroyed) {
      this.socket.destroy();
      return;
    }
    this.idleTimer.refresh();
    this.socket.write(frame(reply), () => {
      this.pending--;
      this.advance();
    });
  }
}

export function serve({ udp, tcp }: Listeners, respond: Responder, tcpIdleMs: number): void {
  for (const socket of udp) {
    socket.on('error', ignore).on('message', async (bytes, { address, port }) => {
      // A raw socket can send from port 0, and Node would throw on a reply to that port.
      if (port === 0) return;
      const reply = await respond(bytes, { protocol: 'udp', address, port });
      if (reply) socket.send(reply, port, address, ignore);
    });
  }

  const connections = new Set<Connection>();
  /** Evict the oldest idle connection, so that holding connections open shuts nobody out. */
  const makeRoom = () => {
    const all = [...connections];
    const evicted = all.find((connection) => connection.pending === 0) ?? all[0];
    evicted?.socket.destroy();
    if (evicted) connections.delete(evicted);
  };
  const accept = (socket: Socket) => {
    const { remoteAddress: address, remotePort: port } = socket.on('error', ignore);
    if (address === undefined || port === undefined) {
      socket.destroy();
      return;
    }
    if (connections.size >= MAX_TCP_CONNECTIONS) makeRoom();
    const connection = new Connection(socket, { protocol: 'tcp', address, port }, respond, tcpIdleMs);
    connections.add(connection);
    socket.on('close', () => connections.delete(connection));
  };
  for (const server of tcp) server.on('error', ignore).on('connection', accept);
}
