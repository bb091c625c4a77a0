/** The HTTP client of the helpers that talk to an outside server. */
import * as http from 'node:http';
import * as https from 'node:https';
import { isIP, type Socket } from 'node:net';
import { type SecureContext, connect as startTls } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { connectToHost, KEEP_ALIVE_MS } from './connect.js';
import { tunnel } from './tunnel.js';

/** Node's default of 16 KiB is less than some servers' security policies and cookies take. */
export const MAX_REPLY_HEADER_BYTES = 256 * 1024;

/** Node keeps a request's own `signal` from its agent, so the connection attempt has another, by default the same. */
type Connecting = http.RequestOptions & { connectSignal?: AbortSignal };

export interface ClientOptions {
  idleMs: number;
  /** Holds the authorities for an https origin or proxy. */
  secureContext: () => SecureContext;
  proxy?: { origin: URL; login?: string };
}

const portOf = ({ port, protocol }: URL): number => Number(port || (protocol === 'https:' ? 443 : 80));
const hostOf = (url: URL): string => urlToHttpOptions(url).hostname as string;

/** Keeps connections to one origin. */
export class HttpClient {
  private readonly agent: http.Agent;

  constructor(
    private readonly origin: URL,
    { idleMs, secureContext, proxy }: ClientOptions,
  ) {
    const isSecure = origin.protocol === 'https:';
    const context = isSecure || proxy?.origin.protocol === 'https:' ? secureContext() : undefined;
    const secured = (socket: Socket, server: URL): Socket => {
      if (server.protocol !== 'https:') return socket;
      const host = hostOf(server);
      const servername = isIP(host) ? undefined : host;
      return startTls({ socket, host, servername, secureContext: context, rejectUnauthorized: true });
    };
    const open = async ({ connectSignal }: Connecting): Promise<Socket> => {
      const first = proxy?.origin ?? origin;
      const socket = secured(await connectToHost(hostOf(first), portOf(first), connectSignal), first);
      if (!proxy) return socket;
      return secured(
        await tunnel(socket, `${origin.hostname}:${portOf(origin)}`, proxy.login, connectSignal),
        origin,
      );
    };
    const pooling = { keepAlive: true, keepAliveMsecs: KEEP_ALIVE_MS, timeout: idleMs };
    this.agent = Object.assign(new (isSecure ? https : http).Agent(pooling), {
      createConnection: (options: Connecting, done: (error: Error | null, socket?: Socket) => void) =>
        void open(options).then((socket) => done(null, socket), done),
    });
  }

  request(options: Connecting): http.ClientRequest {
    const { protocol, hostname, port } = urlToHttpOptions(this.origin);
    const connecting: Connecting = { connectSignal: options.signal, ...options, protocol, hostname, port };
    const request = http.request({ ...connecting, agent: this.agent, maxHeaderSize: MAX_REPLY_HEADER_BYTES });
    // Otherwise Node leaves later headers out of the reply's `headers`.
    request.maxHeadersCount = 0;
    return request;
  }
}
