// What the recorded programs talk to. Each peer starts when first needed, and lasts as long as the guest.
import type { Guest } from '../../test/vm/harness/guest.js';
import { createProject } from '../agents/project.js';
import { TIMEOUT_MS } from '../scenario.js';
import { softwareEnv } from './software.js';

export interface Peer {
  /** A script for root that becomes the server. */
  serve: string;
  /** A script that succeeds once it is ready. */
  ready: string;
  prepare?(guest: Guest): Promise<unknown>;
}

export const peerHost = 'allowed.example';
/** The guest's own address, for clients in the mocks' namespace. */
export const guestHost = '192.0.2.2';
export const site = `http://${peerHost}:8100`;
export const siteDir = '/srv/site';
/** What was uploaded to `${site}/inbox/NAME`. */
export const inbox = `${siteDir}/inbox`;

/** Runs the rest of a root's command line as dev, on the far side of the guest's network. */
export const remotely = 'nsenter --net=/run/netns/mocks --setuid 1000 --setgid 1000 env HOME=/home/dev';

export const listensOn = (port: number) => `ss -Hltn 'sport = ${port}' | grep -q .`;
const listensRemotelyOn = (port: number) => `${remotely} ${listensOn(port)}`;

export const webServer: Peer = {
  serve: `install -d -o dev ${siteDir}; cd ${siteDir}; exec ${remotely} node /opt/corpus/server.mjs 8100`,
  ready: listensRemotelyOn(8100),
};

export const pagesUrl = `http://${peerHost}:8101`;
export const pagesDir = '/srv/pages';
/** The browsers' site. The guest has an /etc of its own, and Chromium's launcher needs a file in it. */
export const pagesServer: Peer = {
  serve: `mkdir -p /etc/fonts /etc/chromium.d; touch /etc/chromium.d/flags
    echo '<fontconfig><dir>/usr/share/fonts/truetype/dejavu</dir><cachedir>/tmp/fonts</cachedir></fontconfig>' >/etc/fonts/fonts.conf
    install -d -o dev ${pagesDir}; cd ${pagesDir}; exec ${remotely} node /opt/corpus/server.mjs 8101`,
  ready: listensRemotelyOn(8101),
};

export const servicesDir = '/srv/services';
/** A git project for runs to copy. */
export const templateDir = '/home/dev/template';
export const serviceUrl = (tls: boolean) => (tls ? `https://${peerHost}:8243` : `http://${peerHost}:8200`);
/** fixtures/services.ts, with a new certificate that the guest's clients trust. */
export const services: Peer = {
  prepare: (guest) => createProject(guest, templateDir),
  serve: `mkdir ${servicesDir}; cd ${servicesDir}
    openssl req -config /dev/null -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \\
      -subj /CN=${peerHost} -addext subjectAltName=DNS:${peerHost} -addext basicConstraints=CA:TRUE
    exec nsenter --net=/run/netns/mocks node /opt/corpus/services.mjs 8200 8243`,
  ready: listensRemotelyOn(8200),
};

const sshDir = '/run/corpus-ssh';
export const ssh = [
  ...['ssh', '-i', `${sshDir}/user`, '-p', '2222'],
  ...['-oStrictHostKeyChecking=no', '-oUserKnownHostsFile=/dev/null', '-oLogLevel=error'],
  '-oKexAlgorithms=curve25519-sha256',
];
export const sshd = [
  ...['/opt/servers/usr/sbin/sshd', '-De', '-f', '/dev/null', '-h', `${sshDir}/host`, '-p', '2222'],
  ...['-oPidFile=none', '-oStrictModes=no', `-oAuthorizedKeysFile=${sshDir}/user.pub`],
];

/** It also makes the keys that `ssh` and `sshd` name. */
export const sshServer: Peer = {
  serve: `mkdir -p /run/sshd ${sshDir}; cd ${sshDir}
    for key in host user; do ssh-keygen -qt ed25519 -N '' -f $key; done; chown dev user
    exec nsenter --net=/run/netns/mocks ${sshd.join(' ')}`,
  ready: listensRemotelyOn(2222),
};

export const rsyncServer: Peer = {
  serve: `printf '[site]\\npath = ${siteDir}\\nread only = no\\nuse chroot = no\\n' >/run/rsyncd.conf
    exec ${remotely} rsync --daemon --no-detach --port 8730 --config /run/rsyncd.conf </dev/null`,
  ready: listensRemotelyOn(8730),
};

export const buildbotMaster: Peer = {
  serve: `cp -r /opt/corpus/buildbot /srv; chown -R dev /srv/buildbot; cd /srv/buildbot
    exec ${remotely} buildbot start --nodaemon`,
  ready: listensRemotelyOn(9989),
};

export const display = ':7';
export const xServer: Peer = {
  serve: `exec Xvfb ${display} -screen 0 800x600x24 -ac -noreset -extension GLX`,
  ready: `test -S /tmp/.X11-unix/X${display.slice(1)}`,
};

/** Waits inside the guest, which costs it far less than a new command for each try. */
export const until = (condition: string, seconds = 1) => `until ${condition}; do sleep ${seconds}; done`;

const started = new WeakMap<Guest, Map<Peer, Promise<void>>>();

export function ensureRunning(guest: Guest, peer: Peer): Promise<void> {
  const peers = started.get(guest) ?? new Map<Peer, Promise<void>>();
  const running = peers.get(peer) ?? startPeer(guest, peer);
  started.set(guest, peers.set(peer, running));
  return running;
}

async function startPeer(guest: Guest, { serve, ready, prepare }: Peer): Promise<void> {
  await prepare?.(guest);
  const server = guest.spawn(serve, { env: softwareEnv });
  const waiting = until(`${ready} || ! kill -0 ${await server.pid()}`);
  const { status } = await guest.exec(`${waiting}; ${ready}`, { timeoutMs: TIMEOUT_MS });
  if (status !== 0) throw new Error(`A peer ended at once: ${serve}\n${server.stdout}${server.stderr}`);
}
