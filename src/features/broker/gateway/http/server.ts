/** The HTTP servers that swap a handle for its secret: one at the gateway's own URL, and one for `intercept`. */
import { createServer, type IncomingMessage, type Server, ServerResponse } from 'node:http';
import { createServer as createTlsServer, type Server as TlsServer } from 'node:https';
import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { attempt } from '../../../../base/attempt.js';
import { FairPool } from '../../../../base/fair-pool.js';
import { intercepts } from '../../../../policy/grants/origins.js';
import type { Authority } from '../../intercept/certificates.js';
import type { Caller, GatewayHooks } from '../hooks.js';
import { ENDED } from '../passes.js';
import { cut, type Outcome, type Use } from '../protocol.js';
import { HttpRefusal, refuse } from '../refusal.js';
import { Admission, type Parts, upstreamsAt, type Verdict } from './admission.js';
import { BodyReader } from './body-reader.js';
import { handlesOf } from './headers.js';
import { Relay } from './relay.js';
import { originOf, pathOf } from './request-form.js';
import { RENEW_MS, ServerCertificates } from './server-certificates.js';
import { GatewayRequest } from './websocket.js';

const TOO_MANY = 'HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\nContent-Length: 0\r\n\r\n';

/** A request that has yet to be answered in full. */
interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  body: BodyReader;
  handle?: string;
  relay?: Relay;
  /** Set until the use is recorded. */
  use?: Use;
}

interface Connection {
  caller: Caller;
  user: number;
  program?: Promise<string | undefined>;
  exchanges: Set<Exchange>;
}

/** The socket that was accepted, beneath any TLS. */
function acceptedSocket(socket: Socket): Socket {
  return socket instanceof TLSSocket ? (socket as unknown as { _parent: Socket })._parent : socket;
}

export class HttpServers {
  readonly plain: Server;
  readonly tls: TlsServer;
  private readonly connections = new Map<Socket, Connection>();
  private readonly admission: Admission;
  private readonly bufferedBytes: FairPool<number>;
  private certificates = new ServerCertificates([]);

  constructor(private readonly parts: Parts & { hooks: GatewayHooks }) {
    const { limits } = parts;
    this.admission = new Admission(parts);
    this.bufferedBytes = new FairPool(limits.bufferedBytes);
    const options = {
      IncomingMessage: GatewayRequest,
      maxHeaderSize: limits.headerBytes,
      headersTimeout: limits.headersMs,
      connectionsCheckingInterval: limits.headersMs / 5,
      requestTimeout: 0,
      keepAliveTimeout: limits.keepAliveMs,
      noDelay: true,
    };
    this.plain = createServer(options) as Server;
    this.tls = createTlsServer({
      ...options,
      handshakeTimeout: limits.handshakeMs,
      SNICallback: (name, done) =>
        this.certificates.forName(name).then((context) => done(null, context), done),
    }) as TlsServer;
    for (const server of [this.plain, this.tls]) {
      server.maxConnections = limits.connections;
      // Otherwise Node leaves later headers out of `headers`, though it frames the body by them.
      server.maxHeadersCount = 0;
      server.on('connection', (socket: Socket) => this.accept(socket, server === this.tls));
      server.on('request', (request, response) => this.serve(request, response));
      server.on('upgrade', (request, _, head) => this.serveUpgrade(request, head));
    }
    setInterval(() => void this.renewAddressCertificate(), RENEW_MS).unref();
  }

  useAuthorities(authorities: Authority[]): Promise<void> {
    this.certificates = new ServerCertificates(authorities);
    return this.renewAddressCertificate();
  }

  /** Aborts the requests that are using the handle. */
  cutOff(handle: string): void {
    for (const connection of this.connections.values()) {
      for (const exchange of connection.exchanges) {
        if (exchange.handle !== handle || exchange.response.writableEnded) continue;
        this.close(exchange, connection, { status: 401, failure: ENDED });
        refuse(exchange.response, new HttpRefusal(401, ENDED));
      }
    }
  }

  private async renewAddressCertificate(): Promise<void> {
    const { certificates } = this;
    const own = await certificates.forAddresses();
    if (certificates === this.certificates) this.tls.setSecureContext(own ?? {});
  }

  private accept(socket: Socket, isTls: boolean): void {
    const { hooks, passes } = this.parts;
    const caller = hooks.identify(socket);
    if (!caller || (isTls && !passes.heldBy(caller).some(({ grant }) => intercepts(grant)))) {
      socket.destroy();
      return;
    }
    const quota = passes.connect(caller);
    if (!quota) {
      if (isTls) socket.destroy();
      else socket.end(TOO_MANY, () => socket.destroy());
      return;
    }
    const connection: Connection = { caller, user: quota.user, exchanges: new Set() };
    this.connections.set(socket, connection);
    socket.on('close', () => {
      this.connections.delete(socket);
      quota.release();
      for (const exchange of connection.exchanges) this.close(exchange, connection);
    });
  }

  private close(exchange: Exchange, connection: Connection, outcome: Outcome = {}): void {
    connection.exchanges.delete(exchange);
    exchange.relay?.close();
    exchange.body.release();
    this.record(exchange, connection, outcome);
  }

  /** Records a request's first outcome. */
  private record(exchange: Exchange, { user }: Connection, { status, failure }: Outcome): void {
    if (!exchange.use) return;
    this.parts.hooks.record({ ...exchange.use, status, failure: cut(failure) }, user);
    exchange.use = undefined;
  }

  /** Node has let go of this connection, so a reply that opens no WebSocket is its last. */
  private serveUpgrade(request: IncomingMessage, head: Buffer): void {
    const socket = request.socket.on('error', () => {});
    if (this.connections.get(acceptedSocket(socket))?.exchanges.size !== 0) {
      socket.destroy();
      return;
    }
    socket.unshift(head);
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    response.on('finish', () => socket.destroySoon());
    socket.on('drain', () => response.emit('drain'));
    this.serve(request, response);
  }

  private serve(request: IncomingMessage, response: ServerResponse): void {
    const { limits } = this.parts;
    const connection = this.connections.get(acceptedSocket(request.socket));
    if (!connection || connection.exchanges.size >= limits.pipelinedRequests) {
      request.socket.destroy();
      return;
    }
    const quota = { bytes: this.bufferedBytes, user: connection.user, pauseMs: limits.bodyPauseMs };
    const exchange: Exchange = { request, response, body: new BodyReader(request, quota) };
    connection.exchanges.add(exchange);
    response.on('close', () => {
      this.close(exchange, connection);
      this.discardBody(request);
    });
    this.forward(exchange, connection).catch((error: Error) => {
      exchange.body.release();
      if (!connection.exchanges.has(exchange)) return;
      const refusal = error instanceof HttpRefusal ? error : new HttpRefusal(502, error.message);
      const failure = refusal === error ? undefined : error.message;
      this.record(exchange, connection, { status: refusal.status, failure });
      refuse(response, refusal);
    });
  }

  private discardBody(request: IncomingMessage): void {
    const { socket } = request;
    request.resume();
    if (!request.complete)
      setTimeout(() => request.complete || socket.destroy(), this.parts.limits.lingerMs).unref();
  }

  private async forward(exchange: Exchange, connection: Connection): Promise<void> {
    const { hooks, limits, garbage } = this.parts;
    const judging = this.admit(exchange, connection.caller);
    // The program is looked up before any reply, since the caller may exit as soon as it has one.
    if (exchange.use) connection.program ??= hooks.programOf(connection.caller.pid);
    await Promise.allSettled([judging, this.nameProgram(exchange, connection)]);
    const admitted = await (await judging)();
    const report = (outcome: Outcome): void => this.record(exchange, connection, outcome);
    // The client may have left, or the lease ended, during the waits.
    if (connection.exchanges.has(exchange))
      exchange.relay = new Relay({ ...exchange, ...admitted, limits, garbage, report });
    else exchange.body.release();
  }

  private async nameProgram({ use }: Exchange, { program }: Connection): Promise<void> {
    if (use) use.exe = cut(await program);
  }

  private async admit(exchange: Exchange, caller: Caller): Promise<Verdict> {
    const { passes } = this.parts;
    const { request } = exchange;
    const origin = attempt(() => originOf(request));
    const handles = handlesOf(request);
    const holdings = handles.flatMap((handle) => passes.find(handle) ?? []);
    // npm sends one registry's handle to every other.
    const holding = holdings.find(({ grant }) => upstreamsAt(grant, origin).length > 0) ?? holdings[0];
    exchange.handle = holding?.pass.handle;
    const use: Use = {
      lease: holding?.pass.lease,
      secret: holding?.pass.secret,
      neighbourhood: caller.lineage.at(-1) ?? 0,
      pid: caller.pid,
      request: cut(`${request.method} ${pathOf(request)}`),
      upstream: cut(origin ?? (holding && upstreamsAt(holding.grant, undefined)[0]?.origin)),
    };
    if (handles.length > 0 || origin) exchange.use = use;
    const found = (names: string[]): void => {
      use.request = cut([use.request, ...names].join(' '));
    };
    const applicant = { ...exchange, caller, found };
    try {
      return await (handles.length > 0
        ? this.admission.withHandle(applicant, holding)
        : this.admission.withoutHandle(applicant));
    } catch (error) {
      use.refusal = cut((error as Error).message);
      // git always tries first with no password, and that is no denial.
      if (handles.length === 0 && request.headers['user-agent']?.startsWith('git/')) exchange.use = undefined;
      throw error;
    }
  }
}
