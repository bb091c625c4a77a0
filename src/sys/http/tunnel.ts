/** Opens a TCP stream through an HTTP proxy, with CONNECT. */
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';

/** `proxy` is a new connection to the proxy, `target` is `host:port`, and `login` is `user:password`. */
export async function tunnel(
  proxy: Socket,
  target: string,
  login: string | undefined,
  signal: AbortSignal | undefined,
): Promise<Socket> {
  const authorization = login && { 'proxy-authorization': `Basic ${Buffer.from(login).toString('base64')}` };
  const asking = request({
    method: 'CONNECT',
    path: target,
    headers: { host: target, connection: 'keep-alive', ...authorization },
    createConnection: () => proxy,
    signal,
  });
  const [{ statusCode = 0 }] = (await once(asking.end(), 'connect')) as [IncomingMessage];
  if (statusCode >= 200 && statusCode < 300) return proxy;
  proxy.destroy();
  const code = `the proxy answered ${statusCode}`;
  throw Object.assign(new Error(code), { code });
}
