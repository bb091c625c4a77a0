/** The HTTP client of the helpers that talk to an outside server. */
import * as http from 'node:http';
import * as https from 'node:https';
import type { Socket } from 'node:net';
import { type SecureContext, connect as startTls } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { connectToHost, KEEP_ALIVE_MS } from './connect.js';

/** Node's default of 16 KiB is less than some servers' security policies and cookies take. */
export const MAX_REPLY_HEADER_BYTES = 256 * 1024;

/** Node keeps a request's own `signal` from its agent, so the connection attempt gets a copy. */
type Connecting = http.RequestOptions & { servername?: string; connectSignal?: AbortSignal };

/** Keeps connections to one origin. `secureContext` holds the authorities for an https origin. */
export class HttpClient {
  private readonly agent: http.Agent;

  constructor(
    private readonly origin: URL,
    { idleMs, secureContext }: { idleMs: number; secureContext: () => SecureContext },
  ) {
    const context = origin.protocol === 'https:' ? secureContext() : undefined;
    const host = urlToHttpOptions(origin).hostname as string;
    const open = async ({ port, servername, connectSignal }: Connecting): Promise<Socket> => {
      const socket = await connectToHost(host, Number(port), connectSignal);
      if (!context) return socket;
      return startTls({ socket, host, servername, secureContext: context, rejectUnauthorized: true });
    };
    const pooling = { keepAlive: true, keepAliveMsecs: KEEP_ALIVE_MS, timeout: idleMs };
    this.agent = Object.assign(new (context ? https : http).Agent(pooling), {
      createConnection: (options: Connecting, done: (error: Error | null, socket?: Socket) => void) =>
        void open(options).then((socket) => done(null, socket), done),
    });
  }

  request(options: http.RequestOptions): http.ClientRequest {
    const { protocol, hostname, port } = urlToHttpOptions(this.origin);
    const connecting: Connecting = { ...options, protocol, hostname, port, connectSignal: options.signal };
    const request = http.request({ ...connecting, agent: this.agent, maxHeaderSize: MAX_REPLY_HEADER_BYTES });
    // Otherwise Node leaves later headers out of the reply's `headers`.
    request.maxHeadersCount = 0;
    return request;
  }
}
