/** Runs a gateway in this process, on the orders of the parent. It ends with the parent, however that dies. */
import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { Gateway, type GatewayHooks } from './gateway.js';
import type { Credential, DaemonMessage, GatewayMessage, Use } from './protocol.js';

/** Uses go to the daemon in batches, so that a busy agent does not keep waking it. */
const BATCH_MS = 20;

export interface Platform extends Pick<GatewayHooks, 'identify'> {
  /** Called before the first connection is accepted. */
  listening(server: Server, uid: number): void;
}

function send(message: GatewayMessage, then?: () => void): void {
  process.send?.(message, () => then?.());
}

async function listen(server: Server, ports: number[]): Promise<number> {
  const failures: string[] = [];
  for (const port of ports) {
    try {
      await once(server.listen(port, '127.0.0.1'), 'listening');
      return (server.address() as AddressInfo).port;
    } catch (error) {
      failures.push(`${port}: ${(error as NodeJS.ErrnoException).code}`);
    }
  }
  throw new Error(`no port is free on loopback (${failures.join(', ')})`);
}

export function serveParent(platform: Platform): void {
  const needs = new Map<number, { resolve(credential: Credential): void; reject(error: Error): void }>();
  const uses: Use[] = [];
  let lastNeed = 0;
  const reportUses = (): void => {
    if (uses.length > 0) send({ kind: 'uses', uses: uses.splice(0) });
  };
  const gateway = new Gateway({
    identify: platform.identify,
    record: (use) => uses.push(use) === 1 && setTimeout(reportUses, BATCH_MS),
    fetchCredential: (secret) =>
      new Promise((resolve, reject) => {
        needs.set(++lastNeed, { resolve, reject });
        send({ kind: 'need', id: lastNeed, secret });
      }),
  });
  const start = async (ports: number[], uid: number): Promise<void> => {
    const port = await listen(gateway.server, ports);
    platform.listening(gateway.server, uid);
    send({ kind: 'listening', port });
  };

  process.on('message', (message: DaemonMessage) => {
    if ('update' in message) gateway.update(message.update);
    if (message.kind === 'start') {
      start(message.ports, message.uid).catch(({ message: error }: Error) => {
        gateway.server.close();
        send({ kind: 'failed', error }, () => process.exit(1));
      });
    } else if (message.kind === 'sync') {
      reportUses();
      send({ kind: 'synced', id: message.id });
    } else if (message.kind === 'credential') {
      const need = needs.get(message.id);
      needs.delete(message.id);
      if (message.credential) need?.resolve(message.credential);
      else need?.reject(new Error(message.error));
    }
  });
  process.on('disconnect', () => process.exit(0));
}
