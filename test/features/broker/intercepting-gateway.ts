/** A gateway that intercepts real hosts' names. A proxy on loopback leads every one of them to the mock upstream. */
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { type RequestOptions, request } from 'node:https';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { newCertificate } from './certificate.js';
import { listen, startGateway } from './running-gateway.js';

const HOSTS = [
  'api.example',
  '*.github.com',
  'github.com',
  'gitlab.com',
  '*.us-east-1.amazonaws.com',
  '*.s3.us-east-1.amazonaws.com',
];
export const HOSTS_CERTIFICATE = newCertificate(...HOSTS.map((host) => `DNS:${host}`));
const NO_DEFAULTS = { upstream: undefined, header: undefined, env: undefined, allow: undefined };

export async function startProxy(portOfTarget: () => number, { status = 200 } = {}) {
  const asked: IncomingMessage[] = [];
  const server = createServer().on('connect', (incoming, client) => {
    asked.push(incoming);
    client.on('error', () => {}).write(`HTTP/1.1 ${status} Whatever\r\n\r\n`);
    if (status === 200) client.pipe(connect(portOfTarget(), '127.0.0.1').on('error', () => {})).pipe(client);
    else client.end();
  });
  return { asked, url: `http://127.0.0.1:${await listen(server)}` };
}

export async function startIntercepting(grant: object, setup: Parameters<typeof startGateway>[0] = {}) {
  const proxy = await startProxy(() => Number(new URL(running.origin).port));
  const running = await startGateway({
    certificate: HOSTS_CERTIFICATE,
    grant: { ...NO_DEFAULTS, proxy: proxy.url, ...grant },
    ...setup,
  });
  const { tlsPort: port, ca, handle } = running;

  /** `line` is as in "GET api.example/a". It is sent where the kernel would lead it. */
  async function send(line: string, { headers, ...options }: RequestOptions = {}, body?: string | Buffer) {
    const [, method, host, path] = /^(\S+) ([^/]+)(.*)$/.exec(line) ?? [];
    const all = Object.entries({ host, authorization: `Bearer ${handle}`, ...headers }).filter(
      ([, value]) => value,
    );
    const target = { host: '127.0.0.1', port, servername: host, ca, agent: false, method, path };
    const sent = request({ ...target, headers: Object.fromEntries(all), ...options });
    const [reply] = await once(sent.end(body), 'response');
    return { status: reply.statusCode, headers: reply.headers, body: (await buffer(reply)).toString() };
  }
  return { ...running, proxy, send };
}
