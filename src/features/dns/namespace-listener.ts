/** Listens on the resolver's port in another network namespace. The daemon relays the bytes unparsed. */
import { createSocket } from 'node:dgram';
import { createServer } from 'node:net';
import { addon } from '../../sys/addon.js';
import { TCP_IDLE_MS } from './resolver/limits.js';
import { type Listeners, NO_IPV6 } from './resolver/listeners.js';
import { type Responder, serve } from './resolver/serve.js';

export class NamespaceListener {
  private readonly listeners: Listeners;
  private closed = false;

  /** `namespace` is a descriptor of the network namespace, and `network` its inode number. */
  constructor(
    namespace: number,
    network: number,
    readonly port: number,
    respond: Responder,
  ) {
    this.listeners = { port, udp: [], tcp: [] };
    for (const ipv6 of [false, true]) {
      try {
        this.listen(namespace, ipv6);
      } catch (error) {
        if (ipv6 && NO_IPV6.includes((error as NodeJS.ErrnoException).code ?? '')) break;
        this.close();
        throw error;
      }
    }
    const respondWhileOpen: Responder = async (bytes, source) => {
      const reply = await respond(bytes, { ...source, network });
      return this.closed ? undefined : reply;
    };
    serve(this.listeners, respondWhileOpen, TCP_IDLE_MS);
  }

  /** Closes the sockets, which would otherwise keep the namespace alive. */
  close(): void {
    this.closed = true;
    for (const listener of [...this.listeners.udp, ...this.listeners.tcp]) listener.close();
  }

  private listen(namespace: number, ipv6: boolean): void {
    const bound = (tcp: boolean) => ({ fd: addon().bindInNetwork(namespace, ipv6, tcp, this.port) });
    this.listeners.udp.push(createSocket(ipv6 ? 'udp6' : 'udp4').bind(bound(false)));
    this.listeners.tcp.push(createServer({ allowHalfOpen: true, noDelay: true }).listen(bound(true)));
  }
}
