/** The metrics server's process. It binds its port as root, and drops root before it reads a request. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { ListenAddress } from '../../../core/settings/settings.js';
import { leaveRoot } from '../../../sys/become-user.js';
import type { Calls } from '../../../sys/helper/channel.js';
import { serveDaemon } from '../../../sys/helper/serve.js';
import { CONTENT_TYPE } from './exposition.js';

/** Any local process can ask, so the daemon is asked only this often. */
const FRESH_MS = 1000;
const PATIENCE_MS = 10_000;
const MAX_CONNECTIONS = 64;

process.title = 'agentguard metrics';
serveDaemon<ListenAddress, Calls, { scrape(): string }>(async ({ host, port }, daemon) => {
  let latest: Promise<string> | undefined;
  const forget = (): void => {
    latest = undefined;
  };
  const timeouts = { requestTimeout: PATIENCE_MS, connectionsCheckingInterval: PATIENCE_MS };
  const server = createServer(timeouts, async ({ method, url = '' }, response) => {
    if (url.split('?')[0] !== '/metrics')
      return response.writeHead(404).end('The metrics are at /metrics.\n');
    if (method !== 'GET' && method !== 'HEAD') return response.writeHead(405, { allow: 'GET, HEAD' }).end();
    latest ??= daemon.call('scrape', undefined).finally(() => setTimeout(forget, FRESH_MS));
    const text = await latest;
    return response.writeHead(200, { 'content-type': CONTENT_TYPE }).end(text);
  });
  server.maxConnections = MAX_CONNECTIONS;
  server.timeout = PATIENCE_MS;
  // A failed accept must not end the process.
  server.on('error', () => {});
  // This await resumes before Node accepts a connection, so none is served as root.
  await once(server.listen({ host, port }), 'listening');
  leaveRoot();
  return {};
});
