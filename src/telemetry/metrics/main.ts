/** The metrics server's process. It binds its port as root, and gives that up before it reads a request. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { leaveRoot } from '../child.js';
import type { ServerMessage } from './endpoint.js';
import { CONTENT_TYPE } from './exposition.js';

/** Any local process can ask, so the daemon is asked only this often. */
const FRESH_MS = 1000;
const PATIENCE_MS = 10_000;
const MAX_CONNECTIONS = 64;

const send = (message: ServerMessage): unknown => process.send?.(message);
let latest: Promise<string> | undefined;

async function askDaemon(): Promise<string> {
  send('scrape');
  const [text] = await once(process, 'message');
  setTimeout(() => {
    latest = undefined;
  }, FRESH_MS);
  return text;
}

async function answer({ method, url = '' }: IncomingMessage, response: ServerResponse): Promise<unknown> {
  if (url.split('?')[0] !== '/metrics') return response.writeHead(404).end('The metrics are at /metrics.\n');
  if (method !== 'GET' && method !== 'HEAD') return response.writeHead(405, { allow: 'GET, HEAD' }).end();
  latest ??= askDaemon();
  const text = await latest;
  return response.writeHead(200, { 'content-type': CONTENT_TYPE }).end(text);
}

const [host, port] = process.argv.slice(2);
process.title = 'agentguard metrics';
const server = createServer(
  { requestTimeout: PATIENCE_MS, connectionsCheckingInterval: PATIENCE_MS },
  answer,
);
server.maxConnections = MAX_CONNECTIONS;
server.timeout = PATIENCE_MS;
server.on('error', ({ code }: NodeJS.ErrnoException) => server.listening || send({ cannotListen: code }));
// Node calls this before it accepts a connection.
server.listen({ host, port: Number(port) }, () => {
  leaveRoot();
  send('listening');
});
