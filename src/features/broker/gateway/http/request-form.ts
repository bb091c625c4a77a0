/** Refuses a request that passed Node's strict parser, but that the upstream might read differently. */
import type { IncomingMessage } from 'node:http';
import { TLSSocket } from 'node:tls';
import { hostOf } from '../../../../policy/grants/origins.js';
import { pathFault } from '../../../../policy/grants/request-pattern.js';
import { HttpRefusal } from '../refusal.js';

export function pathOf({ url = '' }: IncomingMessage): string {
  return url.split('?', 1)[0] as string;
}

/** Returns the origin that an intercepted request is for, or undefined for one sent to the gateway's own URL. */
export function originOf({ headersDistinct, socket }: IncomingMessage): string | undefined {
  const [written = '', another] = headersDistinct.host ?? [];
  const host = another === undefined ? written.toLowerCase() : '';
  if (!(socket instanceof TLSSocket)) {
    const own = [`127.0.0.1:${socket.localPort}`, `localhost:${socket.localPort}`];
    if (own.includes(host)) return undefined;
    throw new HttpRefusal(400, `the Host header must be ${own[0]}; the policy chooses the upstream`);
  }
  if (!/^([\w.-]+|\[[\da-f:.]+\])(:\d+)?$/.test(host) || !URL.canParse(`https://${host}`))
    throw new HttpRefusal(400, 'the request needs one Host header, with a host in it');
  const { origin } = new URL(`https://${host}`);
  const { servername } = socket as { servername?: string | false };
  if (!servername || servername.toLowerCase() === hostOf(origin)) return origin;
  throw new HttpRefusal(421, 'the Host header is not the name that the connection asked for');
}

/** For a request that gets no secret, and so is not judged by its path. */
export function checkFraming({ url = '', headers }: IncomingMessage): void {
  if (!url.startsWith('/')) throw new HttpRefusal(400, 'the path does not start with "/"');
  if (!/^chunked$/i.test(headers['transfer-encoding'] ?? 'chunked'))
    throw new HttpRefusal(400, 'the only transfer encoding is chunked');
}

export function checkForm(request: IncomingMessage): void {
  const path = pathOf(request);
  const fault = pathFault(path);
  if (fault) throw new HttpRefusal(400, `the path ${fault}`);
  const query = request.url?.slice(path.length) ?? '';
  if (/[^!-~]|#/.test(query))
    throw new HttpRefusal(400, 'the query has a character that must be percent-encoded');
  if (query.includes('=') && new URLSearchParams(query).has('_method'))
    throw new HttpRefusal(400, 'the query may not override the method');
  checkFraming(request);
}
