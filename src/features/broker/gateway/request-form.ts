/** Refuses a request that passed Node's strict parser, but that the upstream might read differently. */
import type { IncomingMessage } from 'node:http';
import { pathFault } from '../../../policy/grants/request-pattern.js';
import { HttpRefusal } from './refusal.js';

export function pathOf({ url = '' }: IncomingMessage): string {
  return url.split('?', 1)[0] as string;
}

export function checkForm(request: IncomingMessage): void {
  const { url = '', headers, headersDistinct, socket } = request;
  const [host = '', another] = headersDistinct.host ?? [];
  const own = [`127.0.0.1:${socket.localPort}`, `localhost:${socket.localPort}`];
  if (another !== undefined || !own.includes(host.toLowerCase()))
    throw new HttpRefusal(400, `the Host header must be ${own[0]}; the policy chooses the upstream`);
  const path = pathOf(request);
  const fault = pathFault(path);
  if (fault) throw new HttpRefusal(400, `the path ${fault}`);
  const query = url.slice(path.length);
  if (/[^!-~]|#/.test(query))
    throw new HttpRefusal(400, 'the query has a character that must be percent-encoded');
  if (query.includes('=') && new URLSearchParams(query).has('_method'))
    throw new HttpRefusal(400, 'the query may not override the method');
  if (!/^chunked$/i.test(headers['transfer-encoding'] ?? 'chunked'))
    throw new HttpRefusal(400, 'the only transfer encoding is chunked');
}
