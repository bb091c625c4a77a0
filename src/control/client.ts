import { connect } from 'node:net';
import { CONTROL_SOCKET } from '../sys/locations.js';
import { HEARTBEAT_MS, PROTOCOL_VERSION, Refusal, type Reply } from './protocol.js';

const SILENCE_MS = 6 * HEARTBEAT_MS;

export class NoDaemon extends Refusal {
  constructor() {
    super('cannot', 'the agentguard daemon is not running; "sudo agentguard apply" starts it');
  }
}

/** Sends one request to the daemon and resolves with its result, once the connection has closed. */
export function exchange(request: string, body: unknown, onItem?: (item: never) => void): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const socket = connect(CONTROL_SOCKET).setEncoding('utf8');
    let settle = (): void => reject(new Refusal('cannot', 'the agentguard daemon closed the connection'));
    let unfinished = '';
    socket.on('data', (text: string) => {
      unfinished += text;
      if (!text.includes('\n')) return;
      const lines = unfinished.split('\n');
      unfinished = lines.pop() ?? '';
      for (const line of lines) {
        const reply = JSON.parse(line) as Reply;
        if ('item' in reply) {
          onItem?.(reply.item as never);
          continue;
        }
        settle = () =>
          'error' in reply ? reject(new Refusal(reply.kind, reply.error)) : resolve(reply.result);
        socket.destroy();
      }
    });
    socket.on('error', ({ code, message }: NodeJS.ErrnoException) => {
      const absent = code === 'ENOENT' || code === 'ECONNREFUSED';
      settle = () =>
        reject(absent ? new NoDaemon() : new Refusal('cannot', `cannot reach the daemon: ${message}`));
    });
    socket.setTimeout(SILENCE_MS, () => {
      // If it was this process that was stopped, the daemon's bytes are waiting, and are read first.
      const read = socket.bytesRead;
      setImmediate(() => {
        if (socket.bytesRead > read) return;
        const message = `the daemon has not answered for ${SILENCE_MS / 1000} s; the kernel goes on enforcing. An administrator can restart it`;
        settle = () => reject(new Refusal('cannot', message));
        socket.destroy();
      });
    });
    socket.on('close', () => settle());
    socket.write(`${JSON.stringify({ version: PROTOCOL_VERSION, request, body })}\n`);
  });
}
