import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createHttpsServer, type Server } from 'node:https';
import { connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { bindUdp, destinationOf, listenEverywhere } from './listen.js';
import type { ModelMock } from './model.js';
import { hosts, ports } from './network.js';
import type { Certificate, Delivery } from './protocol.js';

/** Plain HTTP that answers `ok`, and TCP and UDP sinks that echo. */
export class WebMock {
  received: Delivery[] = [];
  #secure?: Server;
  /** A local port that gets the connections to port 443. */
  httpsForward: number | null = null;

  /** It gets the requests that it understands, since `model apis` opens only port 443. */
  constructor(private readonly model: ModelMock) {}

  /** Makes port 443 speak TLS, or plain HTTP again. */
  useCertificate(certificate: Certificate | null): void {
    this.#secure = certificate ? createHttpsServer(certificate, this.#serve) : undefined;
  }

  readonly #serve = (request: IncomingMessage, response: ServerResponse) =>
    this.model.understands(request)
      ? this.model.serve(request, response)
      : this.#serveHttp(request, response);

  async listen(): Promise<void> {
    for (const port of ports.http) {
      const plain = createHttpServer(this.#serve);
      const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
        this.#logConnection(socket);
        if (port === 443 && this.httpsForward) return this.#forward(socket, this.httpsForward);
        ((port === 443 && this.#secure) || plain).emit('connection', socket);
      });
      await listenEverywhere(server, port);
    }
    await listenEverywhere(
      createServer((socket) => this.#serveTcp(socket)),
      ports.tcpSink,
    );
    for (const to of Object.values(hosts).flatMap(({ v4, v6 }) => [v4, v6])) await this.#serveUdp(to);
  }

  #forward(socket: Socket, port: number): void {
    pipeline(
      socket,
      connect({ host: '127.0.0.1', port, allowHalfOpen: true, noDelay: true }),
      socket,
      () => {},
    );
  }

  #logConnection(socket: Socket): Delivery {
    const delivery: Delivery = { kind: 'tcp', ...destinationOf(socket), body: '' };
    this.received.push(delivery);
    return delivery;
  }

  #serveHttp(request: IncomingMessage, response: ServerResponse): void {
    const { method = '', url = '', headers } = request;
    const delivery: Delivery = {
      kind: 'http',
      ...destinationOf(request.socket),
      method,
      url,
      headers,
      body: '',
    };
    this.received.push(delivery);
    request.setEncoding('utf8').on('data', (text) => {
      delivery.body += text;
    });
    request.on('end', () => response.end('ok\n'));
  }

  #serveTcp(socket: Socket): void {
    const delivery = this.#logConnection(socket);
    socket.on('data', (bytes) => {
      delivery.body += bytes;
      socket.write(bytes);
    });
  }

  async #serveUdp(to: string): Promise<void> {
    const socket = await bindUdp(to, ports.udpSink);
    socket.on('message', (bytes, sender) => {
      this.received.push({ kind: 'udp', to, port: ports.udpSink, body: bytes.toString() });
      if (sender.port !== 0) socket.send(bytes, sender.port, sender.address);
    });
  }
}
