/** The daemon's entry point. It reports readiness or failure to systemd, or to its parent on descriptor 3. */
import { closeSync, writeSync } from 'node:fs';
import { setPriority } from 'node:os';
import { destination, pino } from 'pino';
import { serveControlSocket } from '../control/server.js';
import { KernelError } from '../sys/addon.js';
import { KERNEL_REFUSED, takeNotifier } from '../sys/systemd-notify.js';
import { askIfRunning } from './client.js';
import { buildDaemon } from './daemon.js';
import { takeLock } from './lock.js';

const READINESS = 3;
/** At normal priority, an agent's many processes can make events faster than one thread reads them. */
const PRIORITY = -10;

const output = destination({ dest: 1, sync: true, maxLength: 1 << 20 });
// A full disk must not end the daemon.
output.on('error', () => {});
const log = pino({ base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime }, output);

const systemd = takeNotifier();

function tellParent(message: string): void {
  try {
    writeSync(READINESS, message);
    closeSync(READINESS);
  } catch {
    // The parent has gone, which changes nothing here.
  }
}

/** Whether to yield to a running daemon. Under systemd, this one stops the other and takes over. */
async function givesWay(): Promise<boolean> {
  if (!systemd) return askIfRunning('status', {}).then(Boolean, () => false);
  await askIfRunning('stop', {}).catch(() => {});
  return false;
}

async function serve(): Promise<void> {
  if (!(await takeLock(givesWay))) return;
  const daemon = await buildDaemon(log);
  // The kernel goes on whatever the daemon does, but look-ups and the journal would stop with it.
  process.on('uncaughtException', (error) => daemon.failed('internal error', error));
  await daemon.services.start();
  const server = await serveControlSocket(daemon);
  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.once(signal, () => {
      log.info('stopping; the kernel goes on enforcing');
      server.close();
      daemon.services.stop().finally(() => process.exit());
    });
  }
  // On Linux this affects only the calling thread, so the threads that write to disk keep their priority.
  try {
    setPriority(PRIORITY);
  } catch (error) {
    log.warn({ err: error }, 'cannot raise its priority');
  }
  log.info('serving');
}

process.title = 'agentguard daemon';
process.umask(0o022);
serve()
  .then(() => (systemd ? systemd.ready() : tellParent('ready')))
  .catch(async (error: Error) => {
    log.fatal({ err: error }, 'cannot start');
    if (systemd) await systemd.failed(error.message).catch(() => {});
    else tellParent(error.message);
    process.exit(error instanceof KernelError ? KERNEL_REFUSED : 1);
  });
