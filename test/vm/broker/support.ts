import { randomBytes } from 'node:crypto';
import { afterAll } from 'vitest';
import { newCertificate } from '../../features/broker/certificate.js';
import type { Guest } from '../harness/guest.js';
import type { Actor } from '../support/actor.js';
import { type Guard, py } from '../support/guard.js';

export const UPSTREAM_PORT = 8443;
export const UPSTREAM_HOME = '/root/tls-upstream';
export const AUTHORITY = `${UPSTREAM_HOME}/authority.pem`;
export const GATEWAY_UID = 65521;
const NAMES = ['api.anthropic.com', 'api.openai.com', 'github.com', 'npm.corp.example'];

export interface UpstreamRequest {
  request: string;
  hasKey: boolean;
  headers: string;
}

/** Calls a function of test/vm/guest/broker_acts.py. */
export function act(actor: Actor, name: string, args: unknown[] = [], named: object = {}) {
  return actor.must(`__import__("broker_acts").${name}(*${py(args)}, **${py(named)})`);
}

/** Starts the TLS mock with a new key, and afterwards leaves no grant and no secret behind. */
export async function useTlsUpstream(guest: Guest, guard: Guard) {
  const key = `dummy${randomBytes(16).toString('hex')}`;
  const certificate = newCertificate(...NAMES.map((name) => `DNS:${name}`));
  await guest.writeFile(`${UPSTREAM_HOME}/tls.pem`, certificate.key + certificate.cert);
  await guest.writeFile(AUTHORITY, certificate.cert, { mode: 0o644 });
  await guest.writeFile(`${UPSTREAM_HOME}/requests.jsonl`, '');
  const server = guest.spawn(
    `exec nsenter --net=/run/netns/mocks python3 -BS /opt/guest/tls_upstream.py ${UPSTREAM_HOME} ${UPSTREAM_PORT}`,
  );
  server.writeLine(key);
  await server.readLine();
  afterAll(async () => {
    server.kill('SIGKILL');
    await guard.apply({ rules: [] });
    await guest.must(`rm -rf ${UPSTREAM_HOME} /var/lib/agentguard/secrets`);
  });

  let seen = 0;
  return {
    key,
    addSecret: (name: string) => guest.must(['agentguard', 'secret', 'add', name], { stdin: `${key}\n` }),
    /** Since the last call. */
    async requests(): Promise<UpstreamRequest[]> {
      const lines = (await guest.readFile(`${UPSTREAM_HOME}/requests.jsonl`)).split('\n').slice(seen, -1);
      seen += lines.length;
      return lines.map((line) => JSON.parse(line));
    },
  };
}

export const API_GRANT = {
  for: 'agents',
  users: ['dev'],
  upstream: `https://api.anthropic.com:${UPSTREAM_PORT}`,
  ca: AUTHORITY,
  header: 'x-api-key',
  env: { key: 'KEY', url: 'URL' },
  allow: ['GET /v1/echo'],
};

export interface Variables {
  KEY: string;
  URL: string;
}

export async function statusOf(
  actor: Actor,
  { KEY, URL }: Variables,
  request = 'GET /v1/echo',
): Promise<number> {
  return (await act(actor, 'call', [URL, KEY, request])).status;
}
