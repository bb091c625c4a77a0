/** The HTTP server that swaps a handle for its secret. */
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { allowsRequest, isBeneath } from '../../policy/request-pattern.js';
import { GarbageMeter } from './garbage.js';
import { handleOf } from './headers.js';
import { GATEWAY_LIMITS, type GatewayLimits } from './limits.js';
import {
  type Credential,
  MAX_RECORDED_LENGTH,
  type Pass,
  type Route,
  type Update,
  type Use,
} from './protocol.js';
import { HttpRefusal, refuse } from './refusal.js';
import { Relay } from './relay.js';
import { checkForm, pathOf } from './request-form.js';
import { Upstreams } from './upstream.js';

const STRANGERS = 0;
const TOO_MANY = 'HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\nContent-Length: 0\r\n\r\n';
const ENDED = 'this handle is not valid: its lease has ended or was revoked';

export interface Caller {
  /** Neighbourhood ids, outermost first. Empty for a process in none. */
  lineage: number[];
  pid: number;
}

export interface GatewayHooks {
  /** Undefined drops the connection. */
  identify(socket: Socket): Caller | undefined;
  fetchCredential(secret: string): Promise<Credential>;
  record(use: Use): void;
}

type HeldPass = Pass & { lapses: number };

/** A request that has yet to be answered in full. */
interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  handle: string | undefined;
  relay?: Relay;
}

interface Connection {
  caller: Caller;
  /** The neighbourhood whose share of connections it takes. */
  pool: number;
  exchanges: Set<Exchange>;
}

export class Gateway {
  readonly server: Server;
  private routes = new Map<string, Route>();
  private readonly passes = new Map<string, HeldPass>();
  private readonly connections = new Map<Socket, Connection>();
  private readonly garbage = new GarbageMeter();
  private readonly upstreams: Upstreams;

  constructor(
    private readonly hooks: GatewayHooks,
    private readonly limits: GatewayLimits = GATEWAY_LIMITS,
  ) {
    this.upstreams = new Upstreams(hooks.fetchCredential, limits);
    const options = {
      maxHeaderSize: limits.headerBytes,
      headersTimeout: limits.headersMs,
      connectionsCheckingInterval: limits.headersMs / 5,
      requestTimeout: 0,
      keepAliveTimeout: limits.keepAliveMs,
    };
    this.server = createServer(options, (request, response) => this.serve(request, response));
    this.server.maxConnections = limits.connections;
    // Otherwise Node leaves later headers out of `headers`, though it frames the body by them.
    this.server.maxHeadersCount = 0;
    this.server.on('connection', (socket) => this.accept(socket));
  }

  update({ routes, passes = [], endedHandles = [] }: Update): void {
    if (routes) {
      this.routes = new Map(routes.map((route) => [route.name, route]));
      this.upstreams.forget();
    }
    for (const pass of passes)
      this.passes.set(pass.handle, { ...pass, lapses: performance.now() + pass.lifeMs });
    for (const handle of endedHandles) this.endPass(handle);
  }

  /** What is under way ends too. */
  private endPass(handle: string): void {
    this.passes.delete(handle);
    for (const { exchanges } of this.connections.values()) {
      for (const exchange of exchanges) {
        if (exchange.handle !== handle || exchange.response.writableEnded) continue;
        exchanges.delete(exchange);
        exchange.relay?.close();
        refuse(exchange.response, new HttpRefusal(401, ENDED));
      }
    }
  }

  private accept(socket: Socket): void {
    const caller = this.hooks.identify(socket);
    if (!caller) {
      socket.destroy();
      return;
    }
    const holders = new Set([...this.passes.values()].map(({ neighbourhood }) => neighbourhood));
    const pool = caller.lineage.find((id) => holders.has(id)) ?? STRANGERS;
    const room = pool === STRANGERS ? this.limits.connectionsOfStrangers : this.limits.connectionsPerHolder;
    if ([...this.connections.values()].filter((other) => other.pool === pool).length >= room) {
      socket.end(TOO_MANY, () => socket.destroy());
      return;
    }
    const exchanges = new Set<Exchange>();
    this.connections.set(socket, { caller, pool, exchanges });
    socket.on('close', () => {
      this.connections.delete(socket);
      for (const { relay } of exchanges) relay?.close();
      exchanges.clear();
    });
  }

  private serve(request: IncomingMessage, response: ServerResponse): void {
    const connection = this.connections.get(request.socket);
    if (!connection || connection.exchanges.size >= this.limits.pipelinedRequests) {
      request.socket.destroy();
      return;
    }
    const exchange: Exchange = { request, response, handle: handleOf(request) };
    connection.exchanges.add(exchange);
    response.on('close', () => {
      connection.exchanges.delete(exchange);
      exchange.relay?.close();
      this.discardBody(request);
    });
    this.forward(exchange, connection).catch((error: Error) => {
      if (!connection.exchanges.has(exchange)) return;
      refuse(response, error instanceof HttpRefusal ? error : new HttpRefusal(502, error.message));
    });
  }

  private discardBody(request: IncomingMessage): void {
    const { socket } = request;
    request.resume();
    if (!request.complete)
      setTimeout(() => request.complete || socket.destroy(), this.limits.lingerMs).unref();
  }

  private async forward(exchange: Exchange, { caller, exchanges }: Connection): Promise<void> {
    const route = this.admit(exchange, caller);
    const upstream = await this.upstreams.get(route);
    // The client may have gone meanwhile, or the lease.
    if (exchanges.has(exchange))
      exchange.relay = new Relay({
        ...exchange,
        route,
        upstream,
        limits: this.limits,
        garbage: this.garbage,
      });
  }

  private admit({ request, handle }: Exchange, caller: Caller): Route {
    if (handle === undefined) {
      checkForm(request);
      throw new HttpRefusal(
        401,
        'the request has no handle; "agentguard run" and "agentguard lease" give one',
      );
    }
    const pass = this.passes.get(handle);
    const use: Use = {
      lease: pass?.lease,
      secret: pass?.secret,
      neighbourhood: caller.lineage.at(-1) ?? 0,
      pid: caller.pid,
      request: `${request.method} ${pathOf(request)}`.slice(0, MAX_RECORDED_LENGTH),
    };
    try {
      checkForm(request);
      return this.routeFor(request, pass, caller);
    } catch (error) {
      use.refusal = (error as Error).message.slice(0, MAX_RECORDED_LENGTH);
      throw error;
    } finally {
      this.hooks.record(use);
    }
  }

  private routeFor(request: IncomingMessage, pass: HeldPass | undefined, { lineage }: Caller): Route {
    const route = pass && this.routes.get(pass.secret);
    if (!pass || !route) throw new HttpRefusal(401, ENDED);
    if (!lineage.includes(pass.neighbourhood)) {
      const place = lineage.length > 0 ? 'another neighbourhood' : 'outside any neighbourhood';
      throw new HttpRefusal(403, `this handle does not work from ${place}`);
    }
    if (pass.lapses < performance.now()) throw new HttpRefusal(503, 'the daemon has not renewed this lease');
    const path = pathOf(request);
    if (!isBeneath(path, route.upstream.path) || !allowsRequest(route.allow, request.method ?? '', path))
      throw new HttpRefusal(
        403,
        `the policy does not allow this method and path for the secret "${route.name}"`,
      );
    return route;
  }
}
