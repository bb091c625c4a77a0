import { connect } from 'node:net';
import { CONTROL_SOCKET } from '../host/locations.js';
import {
  type Item,
  PROTOCOL_VERSION,
  Refusal,
  type Reply,
  type RequestName,
  type Requests,
} from './protocol.js';

export class NoDaemon extends Refusal {
  constructor() {
    super('cannot', 'the agentguard daemon is not running; "sudo agentguard apply" starts it');
  }
}

/** The connection is closed by the time this settles. */
export function ask<Name extends RequestName>(
  request: Name,
  body: Requests[Name]['send'],
  onItem?: (item: Item<Name>) => void,
): Promise<Requests[Name]['result']> {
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
          onItem?.(reply.item as Item<Name>);
          continue;
        }
        settle = () =>
          'error' in reply ? reject(new Refusal(reply.kind, reply.error)) : resolve(reply.result as never);
        socket.destroy();
      }
    });
    socket.on('error', ({ code, message }: NodeJS.ErrnoException) => {
      const absent = code === 'ENOENT' || code === 'ECONNREFUSED';
      settle = () =>
        reject(absent ? new NoDaemon() : new Refusal('cannot', `cannot reach the daemon: ${message}`));
    });
    socket.on('close', () => settle());
    socket.write(`${JSON.stringify({ version: PROTOCOL_VERSION, request, body })}\n`);
  });
}

/** Undefined where no daemon is running. */
export async function askIfRunning<Name extends RequestName>(
  request: Name,
  body: Requests[Name]['send'],
): Promise<Requests[Name]['result'] | undefined> {
  try {
    return await ask(request, body);
  } catch (error) {
    if (error instanceof NoDaemon) return undefined;
    throw error;
  }
}
