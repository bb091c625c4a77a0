/** The HTTP server that swaps a handle for its secret. */
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { FairPool } from '../../../base/fair-pool.js';
import { allowsRequest, isBeneath } from '../../../policy/grants/request-pattern.js';
import { GarbageMeter } from './garbage.js';
import { handleOf } from './headers.js';
import { GATEWAY_LIMITS, type GatewayLimits } from './limits.js';
import {
  type Credential,
  MAX_RECORDED_LENGTH,
  type Outcome,
  type Pass,
  type Route,
  type Update,
  type Use,
} from './protocol.js';
import { HttpRefusal, refuse } from './refusal.js';
import { Relay } from './relay.js';
import { checkForm, pathOf } from './request-form.js';
import { Upstreams } from './upstream.js';

/** Stands for both the neighbourhood and the user of callers who hold no lease. */
const STRANGERS = -1;
const TOO_MANY = 'HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\nContent-Length: 0\r\n\r\n';
const ENDED = 'this handle is not valid: its lease has ended or was revoked';

export interface Caller {
  /** Neighbourhood ids, outermost first. Empty for a process in none. */
  lineage: number[];
  pid: number;
}

export interface GatewayHooks {
  /** Returns who made the connection, or undefined to drop it. */
  identify(socket: Socket): Caller | undefined;
  fetchCredential(secret: string): Promise<Credential>;
  programOf(pid: number): Promise<string | undefined>;
  record(use: Use, user: number): void;
}

type HeldPass = Pass & { lapses: number };

/** A request that has yet to be answered in full. */
interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  handle: string | undefined;
  relay?: Relay;
  /** Set until the use is recorded. */
  use?: Use;
}

interface Connection {
  caller: Caller;
  /** The neighbourhood whose connection quota this counts against, or STRANGERS. */
  pool: number;
  user: number;
  program?: Promise<string | undefined>;
  exchanges: Set<Exchange>;
}

function cut<Text extends string | undefined>(text: Text): Text {
  return text?.slice(0, MAX_RECORDED_LENGTH) as Text;
}

export class Gateway {
  readonly server: Server;
  private routes = new Map<string, Route>();
  private readonly passes = new Map<string, HeldPass>();
  private readonly connections = new Map<Socket, Connection>();
  private readonly garbage = new GarbageMeter();
  private readonly upstreams: Upstreams;
  private readonly connectionsByUser: FairPool<number>;

  constructor(
    private readonly hooks: GatewayHooks,
    private readonly limits: GatewayLimits = GATEWAY_LIMITS,
  ) {
    this.upstreams = new Upstreams(hooks.fetchCredential, limits);
    this.connectionsByUser = new FairPool(limits.connections);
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
      if (routes.length === 0) for (const handle of this.passes.keys()) this.endPass(handle);
    }
    for (const pass of passes)
      this.passes.set(pass.handle, { ...pass, lapses: performance.now() + pass.lifeMs });
    for (const handle of endedHandles) this.endPass(handle);
  }

  /** Invalidates the handle, and aborts the requests that are using it. */
  private endPass(handle: string): void {
    this.passes.delete(handle);
    for (const connection of this.connections.values()) {
      for (const exchange of connection.exchanges) {
        if (exchange.handle !== handle || exchange.response.writableEnded) continue;
        this.close(exchange, connection, { status: 401, failure: ENDED });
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
    const holders = new Map([...this.passes.values()].map(({ neighbourhood, uid }) => [neighbourhood, uid]));
    const pool = caller.lineage.find((id) => holders.has(id)) ?? STRANGERS;
    const user = holders.get(pool) ?? STRANGERS;
    const room = pool === STRANGERS ? this.limits.connectionsOfStrangers : this.limits.connectionsPerHolder;
    const isFull = [...this.connections.values()].filter((other) => other.pool === pool).length >= room;
    if (isFull || !this.connectionsByUser.take(user)) {
      socket.end(TOO_MANY, () => socket.destroy());
      return;
    }
    const connection: Connection = { caller, pool, user, exchanges: new Set() };
    this.connections.set(socket, connection);
    socket.on('close', () => {
      this.connections.delete(socket);
      this.connectionsByUser.release(user);
      for (const exchange of connection.exchanges) this.close(exchange, connection);
    });
  }

  private close(exchange: Exchange, connection: Connection, outcome: Outcome = {}): void {
    connection.exchanges.delete(exchange);
    exchange.relay?.close();
    this.record(exchange, connection, outcome);
  }

  /** Records the first outcome of a request that carried a handle. */
  private record(exchange: Exchange, { user }: Connection, { status, failure }: Outcome): void {
    if (!exchange.use) return;
    this.hooks.record({ ...exchange.use, status, failure: cut(failure) }, user);
    exchange.use = undefined;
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
      this.close(exchange, connection);
      this.discardBody(request);
    });
    this.forward(exchange, connection).catch((error: Error) => {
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
      setTimeout(() => request.complete || socket.destroy(), this.limits.lingerMs).unref();
  }

  private async forward(exchange: Exchange, connection: Connection): Promise<void> {
    let route: Route;
    try {
      route = this.admit(exchange, connection.caller);
    } finally {
      await this.nameProgram(exchange, connection);
    }
    const upstream = await this.upstreams.get(route);
    const report = (outcome: Outcome): void => this.record(exchange, connection, outcome);
    const { limits, garbage } = this;
    // The client may have left, or the lease ended, during the waits.
    if (connection.exchanges.has(exchange))
      exchange.relay = new Relay({ ...exchange, route, upstream, limits, garbage, report });
  }

  /** Looks the program up before any reply, since the caller may exit as soon as it has one. */
  private async nameProgram({ use }: Exchange, connection: Connection): Promise<void> {
    if (!use) return;
    connection.program ??= this.hooks.programOf(use.pid);
    use.exe = cut(await connection.program);
  }

  private admit(exchange: Exchange, caller: Caller): Route {
    const { request, handle } = exchange;
    if (handle === undefined) {
      checkForm(request);
      throw new HttpRefusal(
        401,
        'the request has no handle; "agentguard run" and "agentguard lease" give one',
      );
    }
    const pass = this.passes.get(handle);
    exchange.use = {
      lease: pass?.lease,
      secret: pass?.secret,
      neighbourhood: caller.lineage.at(-1) ?? 0,
      pid: caller.pid,
      request: cut(`${request.method} ${pathOf(request)}`),
      upstream: cut(pass && this.routes.get(pass.secret)?.upstream.origin),
    };
    try {
      checkForm(request);
      return this.routeFor(request, pass, caller);
    } catch (error) {
      exchange.use.refusal = cut((error as Error).message);
      throw error;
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
