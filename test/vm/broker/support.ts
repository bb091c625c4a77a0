import { randomBytes } from 'node:crypto';
import { afterAll } from 'vitest';
import { newCertificate } from '../../features/broker/certificate.js';
import type { Guest } from '../harness/guest.js';
import { hosts } from '../mocks/network.js';
import type { Actor } from '../support/actor.js';
import { type Guard, py } from '../support/guard.js';

export const UPSTREAM_PORT = 8443;
export const UPSTREAM_HOME = '/root/tls-upstream';
export const AUTHORITY = `${UPSTREAM_HOME}/authority.pem`;
export const GATEWAY_UID = 65521;
/** An upstream that has no name. */
export const CLUSTER = `https://198.51.100.41:${UPSTREAM_PORT}`;
const NAMES = [
  ...[
    'api.anthropic.com',
    'api.openai.com',
    'github.com',
    'api.github.com',
    'npm.corp.example',
    'allowed.example',
  ],
  ...['*.us-east-1.amazonaws.com', '*.s3.us-east-1.amazonaws.com'],
];
const SSHD = '/run/broker-sshd';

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
  const certificate = newCertificate(
    ...NAMES.map((name) => `DNS:${name}`),
    `IP:${new URL(CLUSTER).hostname}`,
  );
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

/** Starts an sshd as github.com and one as other.example. Both take dev's key, and only the first is granted. */
export async function useSshServers(guest: Guest) {
  const names = ['github.com', 'other.example'] as const;
  await guest.must(`rm -rf ${SSHD}; mkdir -p /run/sshd ${SSHD} /etc/ssh; cd ${SSHD}
    for key in client ${names.join(' ')}; do ssh-keygen -qt ed25519 -N '' -f $key; done
    for name in ${names.join(' ')}; do echo "$name $(cat $name.pub)"; done >/etc/ssh/ssh_known_hosts`);
  const servers = names.map((name) =>
    guest.spawn(
      `exec nsenter --net=/run/netns/mocks "$(command -v sshd)" -De -f /dev/null -h ${SSHD}/${name} \
        -o ListenAddress=${hosts[name].v4} -o PidFile=none -o AuthorizedKeysFile=${SSHD}/client.pub -o UsePAM=yes`,
    ),
  );
  afterAll(async () => {
    for (const server of servers) server.kill();
    await Promise.all(servers.map((server) => server.wait()));
    await guest.must(`rm -r ${SSHD} /etc/ssh/ssh_known_hosts`);
  });
  await guest.waitFor(() => servers.every(({ stderr }) => stderr.includes('listening')));
  return { keyFile: `${SSHD}/client`, grant: { users: ['dev'], ssh: ['dev@github.com'] } };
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
