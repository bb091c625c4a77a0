/** A gateway and a TLS upstream on loopback. The test says who is calling, in place of the kernel. */
import { once } from 'node:events';
import { type IncomingMessage, type RequestListener, type RequestOptions, request } from 'node:http';
import { createServer } from 'node:https';
import { type AddressInfo, connect, type Server } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { newHandle } from '../../../src/base/handle.js';
import { Gateway } from '../../../src/features/broker/gateway/gateway.js';
import { GATEWAY_LIMITS, type GatewayLimits } from '../../../src/features/broker/gateway/limits.js';
import type { Credential, Use } from '../../../src/features/broker/gateway/protocol.js';
import { newAuthority } from '../../../src/features/broker/intercept/certificates.js';
import { interceptedHosts } from '../../../src/policy/grants/origins.js';
import { policyOf } from '../../policy/support.js';
import { newCertificate } from './certificate.js';

export const SECRET = 'dummy/real+key-0123456789abcdef';
export const CERTIFICATE = newCertificate('IP:127.0.0.1');
export const HOLDER = 2;

interface Setup {
  upstream?: RequestListener;
  certificate?: typeof CERTIFICATE;
  /** Keys of the secret's entry in the policy. */
  grant?: object | ((origin: string) => object);
  credential?: () => Promise<Credential>;
  /** The daemon's other answers. */
  daemon?: Record<string, (body: never) => unknown>;
  limits?: Partial<GatewayLimits>;
}

export async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

const answerOk: RequestListener = (incoming, response) =>
  incoming.resume().on('end', () => response.end('ok'));

export async function startGateway({ upstream = answerOk, certificate = CERTIFICATE, ...setup }: Setup = {}) {
  const received: IncomingMessage[] = [];
  const server = createServer(certificate, (incoming, response) => {
    received.push(incoming);
    upstream(incoming, response);
  });
  const origin = `https://127.0.0.1:${await listen(server)}`;
  const api = {
    ...{ for: 'agents', users: 'dev', upstream: origin, header: 'x-api-key', env: { key: 'KEY' } },
    allow: ['GET,POST /v1/messages*', '* /repos/*/open'],
    ...(typeof setup.grant === 'function' ? setup.grant(origin) : setup.grant),
  };
  const { secrets } = await policyOf({ rules: [], secrets: { api } });

  const caller = { lineage: [HOLDER], pid: 77 };
  const uses: Use[] = [];
  const answers = {
    credential:
      setup.credential ??
      (({ uid }) => ({ value: uid === undefined ? undefined : SECRET, authorities: certificate.cert })),
    ...setup.daemon,
  };
  const gateway = new Gateway(
    {
      identify: () => ({ ...caller }),
      daemon: { call: async (name, body) => answers[name](body) },
      programOf: async (pid) => `/usr/bin/program-${pid}`,
      record: (use) => uses.push(use),
    },
    { ...GATEWAY_LIMITS, ...setup.limits },
  );
  const handle = newHandle();
  const pass = { lease: 1, handle, secret: 'api', neighbourhood: HOLDER, uid: 1000, lifeMs: 60_000 };
  const authorities = interceptedHosts(secrets.values()).map((host) => newAuthority([host]));
  await gateway.update({ grants: [...secrets.values()], authorities, passes: [pass] });
  const [port, tlsPort] = [await listen(gateway.http.plain), await listen(gateway.http.tls)];
  onTestFinished(() => {
    gateway.http.plain.closeAllConnections();
    gateway.http.tls.closeAllConnections();
    server.closeAllConnections();
  });

  const open = (path: string, options: RequestOptions = {}) =>
    request({ host: '127.0.0.1', port, path, agent: false, headers: { 'x-api-key': handle }, ...options });
  const replyTo = async (sent: ReturnType<typeof open>) =>
    (await once(sent, 'response'))[0] as IncomingMessage;
  const call = async (path: string, options?: RequestOptions, body?: string | Buffer) => {
    const reply = await replyTo(open(path, options).end(body));
    return { status: reply.statusCode, headers: reply.headers, body: (await buffer(reply)).toString() };
  };
  /** All that comes back until the gateway closes the connection. */
  const raw = (bytes: string): Promise<string> =>
    new Promise((resolve) => {
      let reply = '';
      const socket = connect(port, '127.0.0.1').on('error', () => {});
      socket.on('data', (chunk) => {
        reply += chunk;
      });
      socket.on('close', () => resolve(reply)).write(bytes, 'latin1');
    });
  const head = `Host: 127.0.0.1:${port}\r\nx-api-key: ${handle}\r\n`;
  return {
    gateway,
    server,
    origin,
    port,
    tlsPort,
    ca: authorities.map(({ cert }) => cert).join(''),
    handle,
    pass,
    caller,
    uses,
    received,
    open,
    replyTo,
    call,
    raw,
    head,
  };
}
