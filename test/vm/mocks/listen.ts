import { createSocket, type Socket as UdpSocket } from 'node:dgram';
import { once } from 'node:events';
import { isIPv6, type Server, type Socket } from 'node:net';

export async function listenEverywhere(server: Server, port: number): Promise<void> {
  // Tests cut connections short on purpose.
  server.on('connection', (socket) => socket.on('error', () => socket.destroy()));
  await once(server.listen(port, '::'), 'listening');
}

/** UDP needs a socket per address, since Node does not say where a datagram was sent. */
export async function bindUdp(address: string, port: number): Promise<UdpSocket> {
  const socket = createSocket(isIPv6(address) ? 'udp6' : 'udp4');
  await once(socket.bind(port, address), 'listening');
  return socket.on('error', (error) => console.error(error));
}

export function destinationOf(socket: Socket): { to: string; port: number } {
  return { to: (socket.localAddress ?? '').replace(/^::ffff:/, ''), port: socket.localPort ?? 0 };
}
