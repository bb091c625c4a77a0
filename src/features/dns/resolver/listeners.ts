import { createSocket, type Socket } from 'node:dgram';
import { once } from 'node:events';
import { type AddressInfo, createServer, isIPv6, type Server } from 'node:net';

export interface Listeners {
  port: number;
  udp: Socket[];
  tcp: Server[];
}

export const NO_IPV6 = ['EAFNOSUPPORT', 'EADDRNOTAVAIL', 'EPROTONOSUPPORT'];
/** Room for a burst of queries. The kernel holds it to net.core.rmem_max. */
const RECEIVE_BUFFER_BYTES = 1024 * 1024;

async function bindAddress(listeners: Listeners, address: string): Promise<void> {
  const server = createServer({ allowHalfOpen: true, noDelay: true });
  await once(server.listen(listeners.port, address), 'listening');
  listeners.tcp.push(server);
  listeners.port = (server.address() as AddressInfo).port;

  const socket = createSocket({
    type: isIPv6(address) ? 'udp6' : 'udp4',
    recvBufferSize: RECEIVE_BUFFER_BYTES,
  });
  listeners.udp.push(socket);
  await once(socket.bind(listeners.port, address), 'listening');
}

/**
 * Binds the first port that is free for UDP and TCP on both loopbacks. Binding a literal address never
 * yields to the event loop, so nothing has been read or accepted when this returns.
 */
export async function bindLoopbacks(ports: number[]): Promise<Listeners> {
  const failures: string[] = [];
  for (const port of ports) {
    const listeners: Listeners = { port, udp: [], tcp: [] };
    try {
      await bindAddress(listeners, '127.0.0.1');
      await bindAddress(listeners, '::1').catch((error: NodeJS.ErrnoException) => {
        if (!NO_IPV6.includes(error.code ?? '')) throw error;
      });
      return listeners;
    } catch (error) {
      for (const listener of [...listeners.udp, ...listeners.tcp]) listener.close();
      failures.push(`${port}: ${(error as NodeJS.ErrnoException).code}`);
    }
  }
  throw new Error(`no port is free on loopback (${failures.join(', ')})`);
}
