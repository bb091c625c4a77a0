/** Starts and stops the daemon, from the command line's side. */
import { spawn } from 'node:child_process';
import { chmodSync, closeSync, mkdirSync, openSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Refusal } from '../control/protocol.js';
import { askIfRunning } from '../daemon/client.js';
import { takeLock } from '../daemon/lock.js';
import { kernelStatus } from '../kernel/caller.js';
import { DAEMON_LOG, STATE_DIRECTORY } from '../sys/locations.js';
import { releaseId } from '../sys/release.js';
import { chooseRuntime, prepareRuntime } from './runtime.js';
import { hasSystemd, runsAsService, serviceObstacle, startService, stopService } from './systemd.js';
import { NODE_FLAGS, type Runtime } from './units.js';

const STOP_TIMEOUT_MS = 60_000;

function refuseInsideNeighbourhood(): void {
  if (kernelStatus().callerTagged) {
    throw new Refusal('cannot', 'the daemon cannot be started or stopped from inside a neighbourhood');
  }
}

/** Resolves, with the daemon's lock held, to a function that releases it. The kernel goes on enforcing. */
export async function stopDaemon(): Promise<() => void> {
  refuseInsideNeighbourhood();
  await stopService();
  const deadline = performance.now() + STOP_TIMEOUT_MS;
  // Asked again and again, since a daemon that holds the lock may not be serving yet.
  const release = await takeLock(async () => {
    await askIfRunning('stop', {}).catch(() => {});
    return performance.now() > deadline;
  });
  if (!release) throw new Refusal('cannot', `the daemon does not stop; see ${DAEMON_LOG}`);
  return release;
}

async function spawnDaemon({ node, root }: Runtime): Promise<void> {
  const log = openSync(DAEMON_LOG, 'a', 0o600);
  // The caller's environment is not passed on: NODE_OPTIONS and the like would load code.
  const daemon = spawn(node, [...NODE_FLAGS, `${root}/dist/daemon/main.js`], {
    cwd: '/',
    env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' },
    detached: true,
    stdio: ['ignore', log, log, 'pipe'],
  });
  closeSync(log);
  daemon.unref();
  const said = await new Promise<string>((resolve) => {
    daemon.once('error', (error) => resolve(error.message));
    text(daemon.stdio[3] as Readable).then(resolve, () => {});
  });
  if (said !== 'ready') throw new Refusal('cannot', said || `the daemon did not start; see ${DAEMON_LOG}`);
}

export interface Launch {
  /** False if this release's daemon was already running in the right way. */
  started: boolean;
  /** The daemon runs as a systemd service. */
  isService: boolean;
  /** Why the daemon is not a service, on a machine with systemd. */
  obstacle?: string;
}

/** Replaces a daemon of another release, or one that should be a service, with no gap in enforcement. */
export async function ensureDaemon(): Promise<Launch> {
  const running = await askIfRunning('status', {});
  const runtime = hasSystemd() ? chooseRuntime() : undefined;
  const obstacle = runtime && (await serviceObstacle(runtime));
  const service = obstacle ? undefined : runtime;
  const launch = { isService: service !== undefined, obstacle };
  if (running?.release === releaseId() && (!service || (await runsAsService(service, running.daemonPid))))
    return { ...launch, started: false };

  refuseInsideNeighbourhood();
  if (running) (await stopDaemon())();
  mkdirSync(STATE_DIRECTORY, { recursive: true });
  chmodSync(STATE_DIRECTORY, 0o700);
  const chosen = runtime ?? chooseRuntime();
  prepareRuntime(chosen);
  await (service ? startService(chosen) : spawnDaemon(chosen));
  return { ...launch, started: true };
}
